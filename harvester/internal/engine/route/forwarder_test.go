package route_test

import (
	"reflect"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/enginetest"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
)

func TestAForwarderKeepsItsOwnDomainsAndSendsTheRestOnce(t *testing.T) {
	local, sent := &enginetest.Router{}, &enginetest.Router{}
	forwarder := &route.Forwarder{Local: local, Send: sent.Route, Facts: enginetest.Frontier(t).Seen}
	own := enginetest.URL(t, "http://www.own.test/a")
	other := enginetest.URL(t, "http://other.test/a")
	seed := route.Seed{URL: enginetest.URL(t, "http://own.test/")}
	embed := &route.Link{URL: other, Entry: job.Entry{Trail: scope.Trail{Part: true}}}

	forwarder.Receive(seed)
	for range 2 {
		forwarder.Route(&route.Link{URL: own})
		forwarder.Route(&route.Link{URL: other})
		forwarder.Route(embed)
		forwarder.Route(route.InboundLinks{URL: other, Count: 1})
	}
	forwarder.Flush()
	forwarder.Flush()

	if want := []route.Message{seed, &route.Link{URL: own}, &route.Link{URL: own}}; !reflect.DeepEqual(local.Messages, want) {
		t.Errorf("kept %v, want %v", local.Messages, want)
	}
	if want := []route.Message{&route.Link{URL: other}, embed, route.InboundLinks{URL: other, Count: 2}}; !reflect.DeepEqual(sent.Messages, want) {
		t.Errorf("sent %v, want %v", sent.Messages, want)
	}
}
