package admission_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/enginetest"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/robots"
)

type noOrders struct{}

func (noOrders) MustObey(string) bool { return false }

func describe(v admission.LinkVerdict) string {
	switch {
	case v.Accepted != nil && v.WasLeftOut:
		return "reconsidered"
	case v.Accepted != nil:
		return "accepted"
	case v.Rejection != nil:
		return "rejected for " + string(v.Rejection.Cause)
	}
	return "nothing"
}

func TestEachURLIsAcceptedOrRejectedOnce(t *testing.T) {
	f := enginetest.Frontier(t)
	filter := &admission.LinkFilter{
		Scope:  enginetest.HostScope(t, f, "http://site.test/"),
		Marks:  f.Seen,
		Facts:  f.Seen,
		Robots: admission.Robots{Policy: admission.Obey},
	}
	const session = "http://site.test/cart?PHPSESSID="
	for _, tt := range []struct {
		url      string
		kind     links.Kind
		noFollow bool
		want     string
	}{
		{"http://site.test/a", links.Navigation, false, "accepted"},
		{"http://site.test/%61", links.Navigation, false, "nothing"},
		{"http://cdn.test/logo.png", links.Navigation, false, "rejected for scope"},
		{"http://cdn.test/logo.png", links.Navigation, false, "nothing"},
		{"http://cdn.test/logo.png", links.Embed, false, "reconsidered"},
		{"http://site.test/b", links.Navigation, true, "rejected for robots"},
		{"http://site.test/b", links.Navigation, false, "reconsidered"},
		{session + "1", links.Navigation, false, "accepted"},
		{session + "1", links.Navigation, false, "nothing"},
		{session + "2", links.Navigation, false, "rejected for trap"},
		{session + "2", links.Navigation, false, "nothing"},
	} {
		u := enginetest.URL(t, tt.url)
		link := &route.Link{URL: u, Entry: job.Entry{Trail: scope.Trail{}.Follow(links.Link{URL: u, Kind: tt.kind})}, ObeysNoFollow: tt.noFollow}
		if got := describe(filter.Judge(link)); got != tt.want {
			t.Errorf("%s by %c: %s, want %s", tt.url, tt.kind, got, tt.want)
		}
	}
}

func TestRobotsPolicies(t *testing.T) {
	const forAll = "User-agent: *\nDisallow: /\n"
	const exceptOne = forAll + "\nUser-agent: other\nAllow: /\n"
	const named = "User-agent: sheaf\nDisallow: /\n"
	for _, tt := range []struct {
		policy admission.Policy
		text   string
		mark   frontier.Mark
		admits bool
	}{
		{admission.Obey, "", 0, true},
		{admission.Obey, forAll, frontier.Embedded, false},
		{admission.ObeyExceptEmbeds, forAll, frontier.Embedded, true},
		{admission.ObeyExceptEmbeds, forAll, 0, false},
		{admission.MostGenerous, exceptOne, 0, true},
		{admission.MostGenerous, forAll, 0, false},
		{admission.NamedOnly, forAll, 0, true},
		{admission.NamedOnly, named, 0, false},
		{admission.Ignore, named, 0, true},
	} {
		chain := admission.Chain{admission.RejectDisallowed(admission.Robots{Policy: tt.policy, Orders: noOrders{}}, enginetest.Frontier(t).Seen)}
		h := &host.Host{State: host.State{Robots: robots.Parse([]byte(tt.text)), RobotsTime: time.Now()}}
		j := enginetest.Job(job.Entry{URL: "http://site.test/a"}, tt.mark|frontier.Endorsed)
		if got := chain.Admits(j, h); got != tt.admits {
			t.Errorf("%s with %q: admitted is %t, want %t", tt.policy, tt.text, got, tt.admits)
		}
		if isNoted := j.Log.Robots != crawllog.RobotsAllowed; isNoted != (tt.text != "") {
			t.Errorf("%s with %q: the log's note is %q, want what strict obedience would do", tt.policy, tt.text, j.Log.Robots)
		}
	}
}

func TestTheFirstRuleToRejectDecides(t *testing.T) {
	chain := admission.Chain{admission.RejectDamaged, admission.RejectGivenUpHost}
	h := &host.Host{State: host.State{GivenUp: "it is down"}}
	for _, tt := range []struct {
		url  string
		mark frontier.Mark
		want string
	}{
		{"", 0, "its entry in the queue is damaged"},
		{"http://site.test/", 0, "it is down"},
		{"http://site.test/", frontier.Listed, ""},
	} {
		j := enginetest.Job(job.Entry{URL: tt.url}, tt.mark)
		if admits := chain.Admits(j, h); j.Log.Reason != tt.want || admits != (tt.want == "") {
			t.Errorf("%q: admitted is %t for the reason %q, want the reason %q", tt.url, admits, j.Log.Reason, tt.want)
		}
	}
}

func TestADomainWaitsAtEachStepAndEndsAtTheLast(t *testing.T) {
	f := enginetest.Frontier(t)
	var reported int
	quotas := &admission.Quotas{
		Limits:  admission.Limits{Steps: []admission.Limit{{URLs: 2}, {URLs: 4}}, BySuffix: map[string]admission.Limit{"small.test": {URLs: 1}}},
		Usage:   f.Counters,
		Facts:   f.Seen,
		Stopped: func(crawllog.Stop) { reported++ },
	}
	for _, tt := range []struct {
		url    string
		step   int
		charge int64
		want   string
	}{
		{"http://a.test/", 1, 1, "none"},
		{"http://www.a.test/", 1, 1, "2 URLs, final: false"},
		{"http://a.test/", 1, 0, "2 URLs, final: false"},
		{"http://a.test/", 2, 1, "none"},
		{"http://a.test/", 2, 1, "4 URLs, final: true"},
		{"http://small.test/", 1, 1, "1 URLs, final: true"},
	} {
		j := enginetest.Job(job.Entry{URL: tt.url}, 0)
		quotas.Step = tt.step
		quotas.Charge(j.Target, tt.charge, 0)
		got := "none"
		if stop := quotas.StopFor(j); stop != nil {
			got = fmt.Sprintf("%s, final: %t", stop.Limit, stop.Final)
			quotas.ReportStop(stop)
		}
		if got != tt.want {
			t.Errorf("%s in step %d: the stop is %s, want %s", tt.url, tt.step, got, tt.want)
		}
	}
	if reported != 3 {
		t.Errorf("%d stops were reported, want each of the 3 once", reported)
	}
	embed := enginetest.Job(job.Entry{URL: "http://small.test/logo.png", Trail: scope.Trail{Part: true, Outside: 1}}, 0)
	if quotas.StopFor(embed) != nil {
		t.Error("an embed of another site's page is stopped by its own domain's limit")
	}
}
