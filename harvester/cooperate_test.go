package harvester_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// cooperating returns a web whose site.test has an endpoint, and dynamic pages beside it.
func cooperating(t *testing.T) (*web, *origin) {
	t.Helper()
	o := newOrigin(t)
	o.set(func() {
		o.put("page.html", "<img src=//cdn.test/i><img src=/b>"+linksTo("/search?q=1", "/%61"))
		o.put("shy.html", "<meta name=robots content=noarchive>")
	})
	w := newWeb(t, pages{"/": html(linksTo("/a")), "/robots.txt": http.NotFound, "/search?q=1": echo, "http*": echo, "/*": o.ServeHTTP})
	return w, o
}

// crawled lists the requests that were not to an endpoint.
func (w *web) crawled() string {
	return strings.Join(slices.Sorted(slices.Values(slices.DeleteFunc(w.asked(), func(url string) bool { return strings.Contains(url, "/oai?") }))), " ")
}

func TestAutoPullsWhatItCanAndCrawlsTheRest(t *testing.T) {
	w, o := cooperating(t)
	auto := harvester.Options{Mode: harvester.ModeAuto, URLs: []string{base, "http://plain.test/"}, Connections: 4}
	const rest = "/ /search?q=1 http://cdn.test/i http://plain.test/ http://plain.test/.well-known/resourcesync"
	if w.crawl(auto); w.crawled() != rest {
		t.Errorf("crawled %s, want %s", w.crawled(), rest)
	}
	w.wantFate("/e", crawllog.FateNew, "Via:"+base+"/oai Hops:O Rule:host Robots:allowed")
	w.wantFate("/search?q=1", crawllog.FateNew, "Via:"+base+"/page.html Hops:OL")
	w.wantFate("/shy.html", crawllog.FateLeftOut, "noarchive")

	o.set(func() { o.put("c", "changed") })
	if w.crawl(auto); w.crawled() != rest {
		t.Errorf("later, crawled %s, want %s", w.crawled(), rest)
	}
	w.wantFate("/page.html", crawllog.FateUnchanged, "its endpoint reports no change")
	w.wantFate("/c", crawllog.FateChanged)
}

func TestScopeRobotsAndLimitsApplyToPulledResources(t *testing.T) {
	for _, mode := range []harvester.Mode{harvester.ModeAuto, harvester.ModeOAI} {
		for _, byReference := range []bool{false, true} {
			w, _ := cooperating(t)
			w.set(pages{"/robots.txt": serve(http.StatusOK, "User-agent: *\nDisallow: /b")})
			options := harvester.Options{Mode: mode, ByReference: byReference, ExcludeRegex: []string{"/c$"}, MaxURLsPerHost: 2}
			if mode == harvester.ModeAuto {
				options.MaxURLsPerHost++ // the front page
			}
			w.crawl(options)
			w.wantFate("/b", crawllog.FateLeftOut, "Disallow: /b")
			w.wantFate("/c", crawllog.FateLeftOut, "exclude-regex")
			w.wantFate("/d", crawllog.FateNew)
			w.wantFate("/oai?verb=ListRecords", crawllog.FateLeftOut, "Cause:quota")
			if asked := strings.Join(w.asked(), " "); strings.Contains(asked, "GetRecord") || strings.Contains(asked, " /b") || strings.Count(asked, "ListRecords") != 2 {
				t.Errorf("what was left out was asked for: %s", asked)
			}
			// They are remembered, although the endpoint will not list them again.
			w.crawl(harvester.Options{Mode: mode, ByReference: byReference, Robots: "ignore"})
			for _, url := range []string{"/b", "/c", "/e"} {
				w.wantFate(url, crawllog.FateNew)
			}
		}
	}
}

func TestUnderAPrefixOnlyWhatIsWantedIsTransferred(t *testing.T) {
	w, o := cooperating(t)
	o.set(func() { o.put("docs/x", "wanted") })
	w.crawl(harvester.Options{Mode: harvester.ModeAuto, URLs: []string{base + "/docs/"}, Scope: []string{"prefix"}})
	w.wantFate("/a", crawllog.FateLeftOut, "Rule:outside")
	if w.request("/oai?verb=ListRecords&metadataPrefix=oai_crate_ref"); w.crawled() != "/docs/ /docs/x" {
		t.Errorf("fetched %s", w.crawled())
	}
}

func TestWhatDripsInPlaceOfAnEndpointEnds(t *testing.T) {
	w := newWeb(t, pages{"/": html(linksTo("/a")), "/a": echo, "/oai*": func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "<OAI-PMH>")
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}})
	w.crawl(harvester.Options{Mode: harvester.ModeAuto, MaxFetchTime: time.Second})
	w.wantAsked("/ /oai?verb=Identify /.well-known/resourcesync /a")
}

func TestABrokenEndpointIsCrawledAround(t *testing.T) {
	w, o := cooperating(t)
	w.set(pages{"/": html(linksTo("/a", "/e"))})
	o.spoil(encoded("content of c"), -1, func(r *httptest.ResponseRecorder) { r.Code = http.StatusInternalServerError })
	w.crawl(harvester.Options{Mode: harvester.ModeAuto})
	if w.wantNotice("has failed, so the site is crawled"); w.crawled() != "/ /e" {
		t.Errorf("crawled %s, want only what the first page lacked", w.crawled())
	}
}

func TestAnEndpointOrASelectionIsOnlyPulled(t *testing.T) {
	for _, options := range []harvester.Options{{URLs: []string{base + "/repository"}}, {Set: "name:l"}} {
		w, o := cooperating(t)
		if options.Mode = harvester.ModeAuto; options.Set == "" {
			o.set(func() { o.endpoint = "/repository" })
		}
		w.crawl(options)
		if w.wantFate("/page.html", crawllog.FateNew); slices.Contains(w.asked(), "/search?q=1") {
			t.Errorf("asked for %q", w.asked())
		}
		if held := testkit.Archived(t, w.archive, base); held["repository"] != "" {
			t.Errorf("an OAI-PMH reply was stored: %q", held)
		}
	}
}
