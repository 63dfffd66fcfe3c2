package cluster

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/enginetest"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// The texts are as the first release wrote them.
func TestMessagesKeepTheirStoredForm(t *testing.T) {
	u := enginetest.URL(t, "http://a.test/")
	via := enginetest.URL(t, "http://b.test/")
	entry := job.Entry{Via: via.String(), Trail: scope.Trail{Hops: "L"}}
	const storedEntry = `"e":{"u":"","v":"http://b.test/","r":"","h":"L"}`
	tests := []struct {
		message route.Message
		stored  string
	}{
		{route.Seed{URL: u, IsBare: true, Rank: frontier.High}, `{"d":"a.test","k":"seed","u":"http://a.test/","e":{"u":"","r":"","bare":true},"rank":-1}`},
		{route.InvalidSeed{Line: "%", Reason: "no URL"}, `{"d":"","k":"rejected","u":"%","t":"no URL"}`},
		{route.SeedMoved{From: via, To: u}, `{"d":"a.test","k":"moved","u":"http://a.test/","t":"http://b.test/"}`},
		{
			&route.Link{URL: u, Entry: entry, From: scope.Source{URL: via}, NoFollow: true, ObeysNoFollow: true},
			`{"d":"a.test","k":"offer","u":"http://a.test/",` + storedEntry + `,"nofollow":true,"refused":true}`,
		},
		{route.Enqueue{URL: u, Entry: entry}, `{"d":"a.test","k":"queue","u":"http://a.test/",` + storedEntry + `}`},
		{route.InboundLinks{URL: u, Count: 2}, `{"d":"a.test","k":"links","u":"http://a.test/","n":2}`},
		{route.EmbedCharge{Page: u, Bytes: 3}, `{"d":"a.test","k":"borrowed","u":"http://a.test/","bytes":3}`},
		{route.FormerSeed{URL: u, FrontDigest: "sha256:0"}, `{"d":"a.test","k":"root","u":"http://a.test/","t":"sha256:0"}`},
		{route.NationalHost{URL: u}, `{"d":"a.test","k":"national","u":"http://a.test/"}`},
		{route.FormerUsage{Name: "a.test", URLs: 2, Bytes: 3}, `{"d":"a.test","k":"spent","n":2,"bytes":3}`},
		{route.Missed{URL: u, Entry: entry}, `{"d":"a.test","k":"missed","u":"http://a.test/",` + storedEntry + `}`},
	}
	for _, tt := range tests {
		var box outbox
		box.add(tt.message)
		if got := string(box.lines[box.order[0]]); got != tt.stored+"\n" {
			t.Errorf("%T is stored as %s, want %s", tt.message, got, tt.stored)
		}
		var stored wireMessage
		testkit.Must(t, json.Unmarshal([]byte(tt.stored), &stored))
		if got := stored.message(); !reflect.DeepEqual(got, tt.message) {
			t.Errorf("%s is read as %+v, want %+v", tt.stored, got, tt.message)
		}
	}
}
