//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/services"
	"github.com/sheaf-archive/sheaf/loadtest/simweb"
)

func (c *testCluster) awaitCampaign(t *testing.T, state control.CampaignState) {
	t.Helper()
	testkit.Eventually(t, func() string {
		var got control.Campaign
		if said := finish(t, c.command(t, "campaign", "status", "--json")); json.Unmarshal([]byte(said.stdout), &got) != nil || got.State != state {
			return fmt.Sprintf("want a campaign that is %s, got %.500v", state, said)
		}
		return ""
	})
}

func (r *stage) obeysOrdersAndLimits(t *testing.T) {
	const blocked, limit = "sheaf-sim-5.dk", 40
	c := newCluster(t, r.postgres, "--archive", t.TempDir(), "--batches", "6")
	web, args := startClusterNation(t, clusterNation(), strings.NewReplacer("unlimited", fmt.Sprint(limit), "|sim-also-", "").Replace(clusterCampaign))
	planner := c.start(t, args...)
	c.awaitCampaign(t, control.CampaignRunning)
	c.worker(t)
	c.worker(t)
	c.await(t, "EXISTS (SELECT FROM warcs)")
	c.succeed(t, "campaign", "pause")
	c.awaitCampaign(t, control.CampaignPaused)
	c.await(t, "NOT EXISTS (SELECT FROM batches WHERE job IS NOT NULL)")
	web.Requests()
	c.succeed(t, "campaign", "block", blocked, "--reason", "their mail")
	if time.Sleep(time.Second); len(web.Requests()) > 0 {
		t.Error("a paused campaign makes requests")
	}
	c.succeed(t, "campaign", "stop")
	planner.succeeds(t)
	c.succeed(t, "campaign", "resume")
	c.start(t, args...).succeeds(t)

	later := web.Requests()
	if len(later) == 0 || slices.ContainsFunc(later, func(r simweb.Request) bool { return strings.HasSuffix(r.Host, blocked) }) {
		t.Errorf("of %d requests after the block, want some and none to %s", len(later), blocked)
	}
	if aliases := c.succeed(t, "report", "aliases"); !strings.Contains(aliases, "sim-also-11") {
		t.Errorf("a site's second domain is not among the aliases:\n%s", aliases)
	}
	// A page's embeds, and robots.txt, may pass the limit a little.
	if most := services.Query[int](t, c.bare, "SELECT count(*) FROM log WHERE fate = 'new' GROUP BY host ORDER BY 1 DESC")[0]; most < limit || most > limit+5 {
		t.Errorf("the largest host has %d captures, under a limit of %d", most, limit)
	}
	testkit.Files{"campaign.yaml": clusterCampaign}.Write(t, filepath.Dir(args[2]))
	args[1] = "patch"
	c.start(t, args...).succeeds(t)
	if most := services.Query[int](t, c.bare, "SELECT count(*) FROM log WHERE fate = 'new' GROUP BY host ORDER BY 1 DESC")[0]; most < 2*limit {
		t.Errorf("after a patch with the limit lifted, the largest host has %d captures", most)
	}
	if web.Tally().Breaches > 0 {
		t.Errorf("breaches of politeness: %q", web.Breaches())
	}
}

// One turn lasts for the whole of a round, so the orders must reach it while it runs.
func (r *stage) keepsSchedulesAndLiveOrders(t *testing.T) {
	c := newCluster(t, r.postgres, "--archive", t.TempDir(), "--batches", "2")
	var ordered atomic.Bool
	var asked sync.Map
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/first" && !ordered.Swap(true) {
			c.succeed(t, "campaign", "trap", "/calendar", "--reason", "it has no end")
			c.succeed(t, "campaign", "add", "news", "http://added.test/")
			time.Sleep(3 * time.Second)
		}
		asked.Store(r.Host+r.URL.Path, true)
		if w.Header().Set("Content-Type", "text/html"); r.Host+r.URL.Path == "news.test/" {
			fmt.Fprint(w, `<a href="/first">First</a>`)
		} else if r.URL.Path == "/first" {
			fmt.Fprint(w, `<a href="/calendar">Calendar</a> <a href="/second">Second</a>`)
		}
	}))
	defer site.Close()
	dir := testkit.Files{"news.yaml": "name: news\nstrategy: selective\nseeds: http://news.test/\nschedule: every 2s\nmode: crawl"}.Write(t, t.TempDir())
	c.worker(t, "--turn", "1m")
	planner := c.start(t, "campaign", "run", dir+"/news.yaml", "--delay", "0", "--connect-to", "*="+site.Listener.Addr().String())
	c.await(t, "count(*) >= 2 FROM log WHERE url = 'http://news.test/second' AND fate = 'unchanged'")
	c.succeed(t, "campaign", "stop")
	planner.succeeds(t)
	_, isTrapped := asked.Load("news.test/calendar")
	if _, isAdded := asked.Load("added.test/"); isTrapped || !isAdded {
		t.Errorf("the trap was entered: %t; the added seed was fetched: %t", isTrapped, isAdded)
	}
}

// The list has only metadata, outlasts a turn, and breaks on its last page.
func (r *stage) pullsAcrossTurns(t *testing.T) {
	c, pages := newCluster(t, r.postgres, "--archive", t.TempDir(), "--batches", "1"), 12
	var identified atomic.Int64
	repository := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var inside string
		verb := r.FormValue("verb")
		switch page := len(r.FormValue("resumptionToken")); {
		case verb == "Identify":
			identified.Add(1)
			inside = "<repositoryName>a</repositoryName><protocolVersion>2.0</protocolVersion><granularity>YYYY-MM-DD</granularity>"
		case verb == "ListMetadataFormats":
			inside = "<metadataFormat><metadataPrefix>oai_dc</metadataPrefix></metadataFormat>"
		case verb != "ListRecords" || page == pages:
			http.NotFound(w, r)
			return
		default:
			time.Sleep(300 * time.Millisecond)
			inside = fmt.Sprintf(`<record><header><identifier>oai:a:%d</identifier><datestamp>2020-01-01</datestamp></header><metadata><dc xmlns="urn:dc"/></metadata></record>`+
				"<resumptionToken>%s</resumptionToken>", page, strings.Repeat("x", page+1))
		}
		fmt.Fprintf(w, `<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/"><responseDate>2020-01-02T00:00:00Z</responseDate><request/><%s>%s</%[1]s></OAI-PMH>`, verb, inside)
	}))
	defer repository.Close()
	c.worker(t)
	said := finish(t, c.command(t, "harvest", repository.URL+"/oai", "--mode", "oai", "--delay", "0"))
	if said.status != 1 || !strings.Contains(said.stdout, fmt.Sprint(pages, " new")) || identified.Load() < 2 {
		t.Errorf("in %d turns: %+v", identified.Load(), said)
	}
}

// Two harvests of the same sites have different batches, so only the leases keep them apart.
func (r *stage) sharesServersBetweenHarvests(t *testing.T) {
	c := newCluster(t, r.postgres, "--archive", t.TempDir(), "--batches", "2")
	web, args := startClusterNation(t, clusterNation(), strings.Replace(clusterCampaign, ", unlimited", "", 1))
	for range 4 {
		c.worker(t, "--jobs", "1")
	}
	c.await(t, "count(*) = 4 FROM workers")
	other := slices.Clone(args)
	other[2] = filepath.Join(filepath.Dir(args[2]), "other.yaml")
	testkit.Files{"other.yaml": "name: other\nstrategy: snapshot\nscope: tld:dk\nseeds: dk.zone\nsteps: [10]"}.Write(t, filepath.Dir(args[2]))
	first, second := c.start(t, args...), c.start(t, other...)
	first.succeeds(t)
	second.succeeds(t)
	if tally := web.Tally(); tally.Breaches > 0 || tally.Repeats == 0 {
		t.Errorf("%+v: %q", tally, web.Breaches())
	}
}

// The same files are imported on one machine and into PostgreSQL, and every reader is asked about them.
func (r *stage) hasAConformingIndex(t *testing.T) {
	files, err := filepath.Glob(r.local + "/warcs/*/*.warc.gz")
	testkit.Must(t, err)
	c, local := newCluster(t, r.postgres, "--archive", "s3://sheaf/"+r.s3.Name(), "--s3-endpoint", r.s3.URL()), t.TempDir()
	for range 2 { // the second adds nothing
		args := append([]string{"import", "--collection", "old", "--json"}, files...)
		if got, want := c.succeed(t, args...), onDisk(t, local)(args...); got != want {
			t.Errorf("imported %s, want %s", got, want)
		}
	}
	c.succeed(t, "verify")
	address := testkit.FreeAddress(t)
	background(t, c.command(t, "browse", "--listen", address), "tcp", address)
	hit, reference := searchArchive(t, local, "type:html url:pages").Hits[0], browseArchive(t, local)
	const fields = "&fl=urlkey,timestamp,original,mimetype,statuscode,digest"
	for _, path := range []string{
		"/cdx?url=dk&matchType=domain" + fields, "/cdx?url=" + hit.Site + "/pages/*" + fields, "/cdx?url=" + hit.URL + "&closest=2000&sort=closest" + fields,
		"/web/" + hit.Timestamp + "id_/" + hit.URL, "/web/timemap/link/" + hit.URL,
	} {
		got, want := testkit.Get(t, "http://"+address+path), testkit.Get(t, reference+path)
		if got.Status != 200 || got.Body == "" || strings.ReplaceAll(got.Body, "http://"+address, reference) != want.Body {
			t.Errorf("%s: %d %.300s, want %.300s", path, got.Status, got.Body, want.Body)
		}
	}
	exported := filepath.Join(t.TempDir(), "all.wacz")
	c.succeed(t, "export", exported)
	again := t.TempDir()
	onDisk(t, again)("import", exported)
	listed := func(dir string) []string {
		cdxj := onDisk(t, dir)("export", "-", "--format", "cdxj")
		return regexp.MustCompile(`(?m)^.*"digest":"[^"]*"`).FindAllString(cdxj, -1)
	}
	wantSameLines(t, listed(again), listed(local))
}

func (r *stage) followsItsManual(t *testing.T) {
	lines := commandsIn(t, "docs/cluster.md")
	moving := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "move-in") })
	for _, part := range [][]string{lines[:moving], lines[moving:]} { // moving in needs an empty cluster
		desk := newReader(t, "$CLUSTER", r.postgres.Database(t), "s3://archive/web", "s3://sheaf/"+r.s3.Name(), "https://search.example:9200/sheaf", r.openSearch.URL()+"/"+r.openSearch.Name())
		desk.follow(t, append([]string{"sheaf harvest http://example.org/ --archive archive"}, part...)...)
	}
}
