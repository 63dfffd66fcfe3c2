package caddymodule_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

func TestMetricsAndTheLogCountHarvestsButNoProbe(t *testing.T) {
	s := newSite(t, numbered(30))
	s.Global = "metrics"
	s.LoadFolder("metrics /metrics", "plugin md5\npage_size 20")
	s.crates(crate.PrefixCrate)
	s.crates(crate.PrefixCrate)
	s.get("verb=ListRecords&metadataPrefix=nope&set=mime")
	got := testkit.Get(t, s.URL+"/metrics").Body
	wantIn(t, got, "sheaf_records_total 60\n", `sheaf_requests_total{code="200",request="ListRecords"} 5`, `sheaf_plugin_runs_total{plugin="md5"} 30`, `sheaf_plugin_cache_hits_total{plugin="md5"} 30`,
		`sheaf_plugin_failures_total{plugin="md5"} 0`, `sheaf_plugin_seconds_total{plugin="md5"} 0.`, `sheaf_plugin_budget_wait_seconds_total{plugin="md5"}`, `sheaf_scans_total{of="files"} 1`)
	// Beside the five, the test has waited for the endpoint with a request or two.
	if visits := regexp.MustCompile(`caddy_http_requests_total\{.*\} (\d+)`).FindAllStringSubmatch(got, -1); len(visits) != 1 || len(visits[0][1]) > 1 || !regexp.MustCompile(`sheaf_sent_bytes_total \d{5}`).MatchString(got) {
		t.Errorf("Caddy counts %q as visits, or no bytes are counted", visits)
	}
	wantIn(t, s.Log(), `"request":"ListRecords","prefix":"oai_crate","set":"","from":"","until":"","resumed":true,"status":200,"oai_error":"","complete":true,"records":10,"bytes":`,
		`"set":"mime","from":"","until":"","resumed":false,"status":200,"oai_error":"cannotDisseminateFormat"`, `"client_ip":"127.0.0.1"`)
	if lines := strings.Count(s.Log(), `"request":"ListRecords"`); lines != 5 {
		t.Errorf("%d lines for five requests", lines)
	}
}

func TestCapsHoldForHarvestsAndNotForVisitors(t *testing.T) {
	testkit.Slow(t)
	s := newSite(t, testkit.Files{"film": testkit.Noise(1, 1<<20)})
	// At this rate the list takes over twenty minutes.
	s.LoadFolder("", "max_harvests 1\nmax_bandwidth 1kB")
	const list = "/oai?verb=ListRecords&metadataPrefix=oai_didl"
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+list, nil)
	testkit.Must(t, err)
	first, err := (&http.Transport{DisableCompression: true}).RoundTrip(request)
	testkit.Must(t, err)
	defer first.Body.Close()
	go func(body io.Reader) { _, _ = io.Copy(io.Discard, body) }(first.Body)
	if second, visit := testkit.Get(t, s.URL+list), testkit.Get(t, s.URL+"/film"); second.Status != http.StatusServiceUnavailable || len(visit.Body) != 1<<20 {
		t.Errorf("beside one harvest, another gets %d and a visitor %d bytes", second.Status, len(visit.Body))
	}
	testkit.Must(t, first.Body.Close())
	testkit.Eventually(t, func() string {
		if !regexp.MustCompile(`"complete":false,"records":1,"bytes":\d{1,5},`).MatchString(s.Log()) {
			return "the harvest that was given up has not ended, or got too far"
		}
		return ""
	})
}

func TestForgetting(t *testing.T) {
	testkit.Slow(t)
	const title = "SALARIES"
	for _, running := range []bool{true, false} {
		s := newSite(t, testkit.Files{"kept.txt": "a", "deleted.html": "<title>" + title + "</title>", "still there.svg": "<svg><title>" + title + "</title></svg>"})
		s.LoadFolder("", "rescan 20ms")
		s.crates(crate.PrefixCrate)
		s.Stop() // which writes the cache out
		testkit.Must(t, os.Remove(s.path("deleted.html")))
		s.LoadFolder("", "rescan 20ms")
		s.awaitListed(changedSince(), "-deleted.html")
		cached := func() bool { return strings.Contains(fmt.Sprint(testkit.ReadFiles(t, s.State)), title) }
		if !cached() {
			t.Fatal("the title was never cached")
		}
		forget := func(name string, undo bool) string {
			if !running {
				s.Stop()
				defer s.LoadFolder("", "rescan 20ms")
			}
			done, err := caddymodule.Forgetting{URL: s.URL + "/" + name, States: []string{s.State}, Undo: undo}.Apply(t.Context())
			return fmt.Sprint(done.Withheld > 0, err)
		}
		if got := forget("deleted.html", false) + forget("still there.svg", false) + forget("never", false); got != "false <nil>true <nil>false no record" || cached() {
			t.Errorf("running: %t; got %s, and the title is cached: %t", running, got, cached())
		}
		s.writeOld(testkit.Files{"still there.svg": "other bytes", "later.txt": "b"})
		s.awaitListed(oaipmh.Query{}, "kept.txt later.txt")
		s.wantNowhere("deleted.html", "still", "svg_xml", "text:html", title)
		if link := testkit.Get(t, s.URL+"/still%20there.svg").Header.Get("Link"); link != "" {
			t.Errorf("it still links to its record: %s", link)
		}
		s.writeOld(testkit.Files{"deleted.html": "meant for the public"})
		forget("still%20there.svg", true)
		s.awaitListed(changedSince(), "deleted.html later.txt still there.svg")
		if _, err := (caddymodule.Forgetting{URL: "http://other.test/kept.txt", States: []string{s.State}}).Apply(t.Context()); !errors.Is(err, caddymodule.ErrNoState) {
			t.Errorf("another site's URL: %v", err)
		}
		s.Stop()
	}
}

func TestADamagedStateLeavesTheWebsiteUp(t *testing.T) {
	testkit.Slow(t)
	noise := func(from int) func(string) string {
		return func(db string) string { return db[:from] + testkit.Noise(1, len(db)-from) }
	}
	page := os.Getpagesize()
	for name, tt := range map[string]struct {
		damage       func(string) string
		whileRunning bool
	}{
		"not a database":            {noise(0), false},
		"all but its head":          {noise(2 * page), false},
		"cut short":                 {func(db string) string { return db[:3*page] }, false},
		"cut to a stub":             {func(db string) string { return db[:100] }, false},
		"overwritten while running": {noise(2 * page), true},
		"cut short while running":   {func(db string) string { return db[:2*page] }, true},
		"emptied while running":     {func(string) string { return "" }, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, numbered(300))
			if s.LoadFolder("", ""); !tt.whileRunning {
				s.Stop()
			}
			testkit.Files{"inventory.db": tt.damage(testkit.ReadFile(t, s.State, "inventory.db"))}.Write(t, s.State)
			if !tt.whileRunning {
				s.Load("$URL {\nroot * $ROOT\nfile_server\noai_pmh {\nlist all\nstate $STATE\n}\n}")
			} else {
				// Only a request in a new second writes the clock.
				time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
			}
			for path, want := range map[string]int{"/1.txt": 200, "/oai?verb=ListRecords&metadataPrefix=oai_dc": 503, "/oai/status": 503, "/oai/sitemap.xml": 503} {
				if got := testkit.Get(t, s.URL+path); got.Status != want {
					t.Errorf("%s: %d, want %d", path, got.Status, want)
				}
			}
			wantIn(t, s.Log(), "restore its state folder from a backup, or delete")
			s.Stop()
			testkit.Must(t, os.RemoveAll(s.State))
			s.LoadFolder("", "")
			wantIn(t, s.listed(oaipmh.Query{}), "299.txt")
		})
	}
}
