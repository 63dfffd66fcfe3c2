package campaign_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive/report"
	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/operator"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
	"github.com/sheaf-archive/sheaf/loadtest/simweb"
)

// shops returns sites that have no end, so a campaign of them runs until it is stopped.
func (n *nation) shops() (homes []string) {
	for s := range n.Sites() {
		if s.Trap == simweb.Shop {
			homes = append(homes, s.Home)
		}
	}
	return homes
}

func front(host string) string { return "http://" + host + "/" }

// awaitRequests returns the next requests, once so many of them fit.
func (n *nation) awaitRequests(count int, fits func(simweb.Request) bool) (all []simweb.Request) {
	n.t.Helper()
	testkit.Eventually(n.t, func() string {
		all = append(all, n.Requests()...)
		if found := len(slices.DeleteFunc(slices.Clone(all), func(r simweb.Request) bool { return !fits(r) })); found < count {
			return fmt.Sprintf("%d requests of the wanted kind came, want %d", found, count)
		}
		return ""
	})
	return all
}

func to(host string) func(simweb.Request) bool {
	return func(r simweb.Request) bool { return r.Host == host }
}

func (n *nation) status(name string) control.Campaign {
	n.t.Helper()
	a, err := archivestore.OpenToRead(n.t.Context(), n.archive)
	testkit.Must(n.t, err)
	defer a.Close()
	all, err := a.Campaigns.All(n.t.Context())
	testkit.Must(n.t, err)
	c, err := operator.FindCampaign(all, name)
	testkit.Must(n.t, err)
	return c
}

// enforce gives an order, and returns once the round has read it. Orders are read in
// turn, so a seed behind it shows that.
func (n *nation) enforce(o control.Order) {
	n.t.Helper()
	given, marker := n.order(o), n.order(control.Order{Kind: control.OrderSeed, Value: "http://sheaf-sim-marker.nz/"})
	testkit.Eventually(n.t, func() string {
		if n.status("").Rounds[0].SeedsThrough < marker.ID {
			return "the round has not read " + given.String()
		}
		return ""
	})
	time.Sleep(100 * time.Millisecond) // for a request that was under way
	n.Requests()
}

func TestOrdersTakeEffectWithoutARestartAndHoldInLaterRuns(t *testing.T) {
	testkit.Slow(t)
	n := startNation(t, 260, simweb.Nation{TLD: "nz", Largest: 40, IgnoredRobots: true})
	shops := n.shops()
	free, blocked, slowed, trapped := shops[0], shops[1], shops[2], shops[3]
	text := "name: shops\nstrategy: event\nrobots: ignore\nseeds: [" + front(free) + ", " + front(blocked) + ", " + front(slowed) + ", " + front(trapped) + "]"
	end := n.start(n.load(text, "delay=10ms"))
	n.awaitRequests(5, to(blocked))

	const pause = 300 * time.Millisecond
	block := n.order(control.Order{Kind: control.OrderBlock, Site: front(blocked)})
	n.order(control.Order{Kind: control.OrderSlow, Site: weburl.Domain(slowed), Value: pause.String()})
	n.order(control.Order{Kind: control.OrderTrap, Site: trapped, Value: front(trapped) + "shop/{n}"})
	guarded := n.site(func(s simweb.Site) bool {
		return s.Home == "www.sheaf-sim-0.govt.nz" || s.Home == "sheaf-sim-0.govt.nz"
	})
	n.enforce(control.Order{Kind: control.OrderObey, Site: "govt.nz"})
	n.order(control.Order{Kind: control.OrderSeed, Value: guarded.Home})
	wantObeyed := func() {
		t.Helper()
		requests := append(n.awaitRequests(4, to(slowed)), n.awaitRequests(60, to(free))...)
		var last time.Time
		for _, r := range requests {
			switch {
			case r.Host == blocked || r.Host == trapped && strings.HasPrefix(r.Target, "/shop/") || r.Host == guarded.Home && r.Disallowed:
				t.Fatalf("%s%s was asked for against an order", r.Host, r.Target)
			case r.Host == slowed && r.Time.Sub(last) < pause-50*time.Millisecond:
				t.Fatalf("%s was asked again after %s, want %s", slowed, r.Time.Sub(last), pause)
			case r.Host == slowed:
				last = r.Time
			}
		}
	}
	wantObeyed()
	testkit.Eventually(t, func() string {
		if !slices.Contains(n.table("robots", "url fate"), front(guarded.Home)+"private/0 left-out") {
			return "the added site's private page is not yet left out"
		}
		return ""
	})

	n.enforce(control.Order{Kind: control.OrderPause})
	if time.Sleep(time.Second); len(n.Requests()) > 0 || n.status("").State != control.CampaignPaused {
		t.Errorf("a paused campaign made requests, or its state is %s", n.status("").State)
	}
	n.order(control.Order{Kind: control.OrderResume})
	n.awaitRequests(5, to(free))
	n.order(control.Order{Kind: control.OrderStop})
	if err := end(false); err != nil || n.status("").State != control.CampaignStopped {
		t.Fatalf("after a stop: %v, and the state %s", err, n.status("").State)
	}

	n.Requests()
	end = n.start(n.load(text, "delay=10ms", "restart=true"))
	wantObeyed()
	n.enforce(control.Order{Kind: control.OrderUndo, Value: fmt.Sprint(block.ID)})
	n.order(control.Order{Kind: control.OrderSeed, Value: front(blocked) + "shop/99"})
	n.awaitRequests(5, to(blocked))
	if err := end(true); err == nil {
		t.Error("an interrupted round is no error")
	}
	if first := n.report(report.Request{Name: "orders"})[0]; first["change"] != cell("block "+weburl.Domain(blocked)) || first["reason"] != "a test" || first["time"] == "" {
		t.Errorf("the log of orders begins with %v", first)
	}

	// They bind a plain harvest too.
	n.Requests()
	_, err := harvester.Run(t.Context(), harvester.Options{
		URLs: []string{front(trapped)}, Archive: n.archive, DNS: n.NameServer(), ConnectTo: []string{fmt.Sprint("*=:", n.Port())}, AllowPrivate: true, Delay: delay, MaxTime: 20 * time.Second,
	})
	if requests := n.Requests(); err != nil || len(requests) == 0 || slices.ContainsFunc(requests, func(r simweb.Request) bool { return strings.HasPrefix(r.Target, "/shop/") }) {
		t.Errorf("a harvest went into a known trap, or failed: %v", err)
	}
}

func TestSelectiveRoundsGoOnBesideASnapshotAndNeitherOverlapNorPileUp(t *testing.T) {
	testkit.Slow(t)
	n := startNation(t, 70, simweb.Nation{TLD: "nz", Largest: 40})
	shop := front(n.shops()[0])
	// Both are on one server, and the selective rounds take longer than their schedule.
	snapshot := "name: long\nstrategy: snapshot\nseeds: " + shop
	selective := "name: news\nstrategy: selective\nseeds:\n  - {url: '" + shop + "', depth: 5, schedule: every 50ms}"
	end := n.start(n.load(snapshot), n.load(selective))
	n.awaitRounds("news", shop, 3)
	if state := n.status("long").State; state != control.CampaignRunning {
		t.Errorf("the snapshot is %s", state)
	}
	if err := n.tryRun(t.Context(), n.load(snapshot)); !errors.Is(err, control.ErrCampaignRuns) {
		t.Errorf("running it a second time: %v", err)
	}
	_ = end(true) // it was interrupted
	runs, err := n.open().Runs.All(t.Context())
	testkit.Must(t, err)
	runs = slices.DeleteFunc(runs, func(r crawllog.Run) bool { return r.Collection != "news" })
	for i, run := range runs[1:] {
		if run.Started.Before(runs[i].Ended) {
			t.Errorf("run %d began before run %d had ended", run.ID, runs[i].ID)
		}
	}

	// A day of hourly rounds is missed.
	hourly := n.load(strings.Replace(selective, "every 50ms", "hourly", 1))
	past := n.status("news")
	round := &past.Rounds[1]
	round.Schedule, round.Unfinished, round.Began, round.Next = "hourly", false, time.Now().Add(-25*time.Hour), time.Now().Add(-24*time.Hour)
	testkit.Must(t, n.open().Campaigns.Save(t.Context(), past))
	before := len(n.rounds("news", shop))
	end = n.start(hourly)
	n.awaitRounds("news", shop, before+1)
	time.Sleep(time.Second)
	testkit.Must(t, end(true))
	if after := n.status("news").Rounds[1]; after.Number != round.Number+1 || time.Until(after.Next) < 50*time.Minute {
		t.Errorf("after downtime came %d rounds, and the next is due at %s; want one, and the next in an hour", after.Number-round.Number, after.Next)
	}
}

func TestAPatchFetchesWhatWasMissedAndNothingElse(t *testing.T) {
	n := startNation(t, 75, simweb.Nation{TLD: "dk", Largest: 120, Film: 2_000_000, Faults: true})
	n.order(shopTrap)
	text := "name: dk\nstrategy: snapshot\nscope: tld:dk\ngeoip: countries.mmdb\nseeds: domains.txt\nmax-file-size: 1MB\nsteps: [50]\n"
	first := n.run(n.load(text))
	before := n.stored()
	patch := func(text string) (requests []simweb.Request) {
		n.Requests()
		c := n.load(text)
		testkit.Must(t, c.Patch(t.Context(), 0))
		n.run(c)
		requests = n.Requests()
		for _, r := range requests {
			if before["http://"+r.Host+r.Target] && r.Target != "/robots.txt" {
				t.Errorf("%s%s was fetched again", r.Host, r.Target)
			}
		}
		before = n.stored()
		return requests
	}
	faulty, filmed := n.site(func(s simweb.Site) bool { return strings.Contains(s.Home, "sim-13.") }), n.site(func(s simweb.Site) bool { return s.HasFilm })
	limited := n.table("review", "domain")
	if first.Failed == 0 || before[front(filmed.Home)+"film.bin"] || len(limited) == 0 {
		t.Fatalf("the first harvest missed too little: %+v", first)
	}

	n.FixFaults()
	embeds := 0
	for _, r := range patch(text) {
		if slices.Contains(limited, weburl.Domain(r.Host)) && strings.HasPrefix(r.Target, "/images/") {
			embeds++
		} else if strings.Contains(r.Host, "sim-0.") && strings.HasPrefix(r.Target, "/pages/") {
			t.Errorf("%s%s is past its domain's limit", r.Host, r.Target)
		}
	}
	if hasFilm := slices.ContainsFunc(filmed.Names, func(name string) bool { return before[front(name)+"film.bin"] }); !hasFilm || embeds == 0 || heldOf(before, faulty) != len(faulty.Resources) {
		t.Errorf("after a patch: the film %t, %d embeds of limited domains, %d of %d URLs of a site that had failed", hasFilm, embeds, heldOf(before, faulty), len(faulty.Resources))
	}
	n.wantTable("harvests", "of", "dk", "dk-patch, patch of harvest 1")

	patch(strings.Replace(text, "[50]", "[unlimited]", 1))
	n.wantWhole(isNational)
}

func TestADryRunCountsWhatAHarvestWouldStore(t *testing.T) {
	testkit.Slow(t)
	n := startNation(t, 30, simweb.Nation{TLD: "dk", Largest: 40, Cooperating: 0.2})
	n.order(shopTrap)
	text := "name: dk\nstrategy: snapshot\nscope: tld:dk\nseeds: [domains.txt]\n"
	dry := n.run(n.load(text+"schedule: daily", "dry-run=true"))
	counted := n.table("crawl", "counted")
	if files := testkit.WARCFiles(t, n.archive); len(files) > 0 || dry.New > 0 || counted[0] != fmt.Sprint(dry.Counted) {
		t.Errorf("a dry run wrote %q, or its figures differ: %+v and %s", files, dry, counted)
	}
	// Which of two aliases is found out, and after how many pages, depends on timing.
	if stored := n.run(n.load(text)); stored.Unchanged > 0 || math.Abs(float64(stored.New-dry.Counted)) > 10 || dry.Counted < 200 {
		t.Errorf("a dry run counted %d URLs, and the harvest after it did %+v", dry.Counted, stored)
	}
}

func TestLimitsOfTimeAndRoom(t *testing.T) {
	testkit.Slow(t)
	n := startNation(t, 20, simweb.Nation{TLD: "nz", Largest: 20})
	text := "name: shop\nstrategy: snapshot\nseeds: " + front(n.shops()[0]) + "\n"
	if err := n.tryRun(t.Context(), n.load(text, "min-free-space=4EB")); !errors.Is(err, harvester.ErrDiskLow) || len(n.Requests()) > 0 {
		t.Errorf("with too little room: %v", err)
	}
	first := n.run(n.load(text, "max-time=1500ms"))
	if state := n.status("shop").State; !first.Unfinished || first.Outstanding == 0 || state != control.CampaignStopped {
		t.Errorf("after max-time it is %s: %+v", state, first)
	}
	n.Requests()
	if n.run(n.load(text + "time-limit: 1s")); len(n.Requests()) > 0 || !n.said("its time limit of 1s has passed; raise time-limit") {
		t.Errorf("it went on after its time limit, or did not say why not: %q", n.notices)
	}
	limit := time.Since(n.status("shop").Rounds[0].Began) + 2*time.Second
	if more := n.run(n.load(text + "time-limit: " + limit.String())); more.Harvest != first.Harvest || more.New == 0 || n.status("shop").Rounds[0].Outcome != "out of time" {
		t.Errorf("with a longer limit it did %+v, after %+v", more, first)
	}
}

func TestBadOrdersAreRefused(t *testing.T) {
	n := startNation(t, 10, simweb.Nation{TLD: "nz", Largest: 10})
	n.run(n.load("name: elections\nstrategy: event"))
	pause := n.order(control.Order{Kind: control.OrderPause})
	for want, o := range map[string]control.Order{
		`did you mean "elections"`:   {Kind: control.OrderPause, Campaign: "election"},
		"is not running":             {Kind: control.OrderStop},
		"is not a web address":       {Kind: control.OrderSeed, Value: "not a seed"},
		"say why with --reason":      {Kind: control.OrderBlock, Site: "example.org"},
		"write example.org for all":  {Kind: control.OrderBlock, Site: "example.org/news", Reason: "r"},
		"is not a site":              {Kind: control.OrderBlock, Site: "*", Reason: "r"},
		"write it with a unit":       {Kind: control.OrderSlow, Site: "example.org", Value: "10", Reason: "r"},
		"it matches every URL":       {Kind: control.OrderTrap, Value: ".", Reason: "r"},
		"missing closing )":          {Kind: control.OrderTrap, Value: "(", Reason: "r"},
		"there is no order":          {Kind: control.OrderUndo, Value: "77"},
		"only trap, slow, block and": {Kind: control.OrderUndo, Value: fmt.Sprint(pause.ID)},
	} {
		if _, err := operator.Give(t.Context(), n.open(), o); !errors.Is(err, operator.ErrBadOrder) || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", o, err, want)
		}
	}
}
