package harvester_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func gzipped(text string) string {
	var out bytes.Buffer
	z, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	_, _ = io.WriteString(z, text)
	_ = z.Close()
	return out.String()
}

func TestLinksOfEveryKindAreFollowedAndLogged(t *testing.T) {
	w := newWeb(t, pages{
		"/robots.txt": serve(http.StatusOK, "Sitemap: http://maps.test/index.xml"),
		"/": serve(http.StatusOK, gzipped("<a href='/\xE9?q=\xE9'></a><link rel=stylesheet href=/s.css><script src=/js/a.js></script>"+linksTo("/moved")),
			"Content-Type", "text/html; charset=windows-1252", "Content-Encoding", "gzip", "Link", "</feed>; rel=alternate"),
		"/s.css":                     serve(http.StatusOK, `#a{background:url()}#b{background:url("z.jpg")}`, "Content-Type", "text/css"),
		"/js/a.js":                   serve(http.StatusOK, `load("/data.json")`, "Content-Type", "text/javascript"),
		"/moved":                     redirect("/here"),
		"/feed":                      serve(http.StatusOK, "<rss><item><link>/post</link></item></rss>", "Content-Type", "application/rss+xml"),
		"http://maps.test/index.xml": serve(http.StatusOK, "<sitemapindex><sitemap><loc>"+base+"/1.gz</loc></sitemap><sitemap><loc>"+base+"/2</loc></sitemap></sitemapindex>"),
		"/1.gz":                      serve(http.StatusOK, gzipped("<urlset><url><loc>"+base+"/orphan</loc></url><url><loc>http://other.test/</loc></url></urlset>")),
		"/2":                         serve(http.StatusOK, base+"/listed"),
		"/*":                         echo,
	})
	w.crawl(harvester.Options{Contact: "https://library.test/why"})
	w.wantAsked("/ /%C3%A9?q=%E9 /s.css /z.jpg /js/a.js /data.json /moved /here /feed /post http://maps.test/index.xml /1.gz /2 /orphan /listed")
	w.wantFate("/z.jpg", crawllog.FateNew, "Status:200 MIME:text/plain Size:14 Digest:sha256:", "Via:"+base+"/s.css Hops:EE Rule:host Robots:allowed")
	w.wantFate("/moved", crawllog.FateNew, "Status:302", "Redirect:"+base+"/here")
	w.wantFate("/here", crawllog.FateNew, "Hops:LR")
	w.wantFate("/orphan", crawllog.FateNew, "Hops:PMML")
	w.wantFate("http://other.test/", crawllog.FateLeftOut, "Cause:scope")
	if asked := w.asked(); slices.Index(asked, "/z.jpg") > slices.Index(asked, "/moved") {
		t.Errorf("an embed came after a link: %q", asked)
	}
	request, response := w.record("request", "/s.css"), w.record("response", "/")
	if !strings.Contains(request.Block, "(+https://library.test/why)\r\n") || !strings.Contains(request.Block, "Referer: "+base+"/\r\n") ||
		request.Get("WARC-IP-Address") != "127.0.0.1" || response.Get("WARC-IP-Address") != "127.0.0.1" || !strings.Contains(response.Block, "\r\n\r\n\x1F\x8B") {
		t.Errorf("recorded %q and %v", request.Block, response)
	}
}

func TestAGuessedSitemapIsUsedButNeverMissed(t *testing.T) {
	w := newWeb(t, pages{"/": echo, "/robots.txt": echo, "/orphan": echo})
	if w.crawl(harvester.Options{}); w.summary.Missing+w.summary.Failed > 0 {
		t.Errorf("got %+v", w.summary)
	}
	w.set(pages{"/sitemap.xml": serve(http.StatusOK, "<urlset><url><loc>/orphan</loc></url></urlset>")})
	w.crawl(harvester.Options{})
	w.wantAsked("/ /orphan")
}

func TestScopes(t *testing.T) {
	const seed, always = "http://a.site.test/docs/", " http://a.site.test/docs/ http://a.site.test/docs/in http://cdn.example/frame http://cdn.example/moved http://img.example/i "
	const host = always + "http://a.site.test/out http://www.a.site.test/ "
	for scope, want := range map[string]string{
		"prefix": always, "host": host, "domain": host + "http://b.site.test/", "tld:test": host + "http://b.site.test/ http://far.test/",
	} {
		w := newWeb(t, pages{
			seed:                         html(linksTo("in", "/out", "//www.a.site.test/", "//b.site.test/", "//far.test/", "//nottest/", "//img.example/i", "skip.iso") + "<iframe src=//cdn.example/frame></iframe>"),
			"http://cdn.example/frame":   html("<img src=/moved>" + linksTo("/more")),
			"http://cdn.example/moved":   redirect("http://img.example/i"),
			"http://a.site.test/docs/in": redirect("http://away.example/"),
			"http*":                      echo,
		})
		w.crawl(harvester.Options{URLs: []string{seed}, Scope: []string{scope}, ExcludeRegex: []string{`\.iso$`}})
		w.wantAsked(want)
		w.wantFate(seed+"in", crawllog.FateNew, "Rule:"+scope)
		w.wantFate(seed+"skip.iso", crawllog.FateLeftOut, "Rule:exclude-regex")
		w.wantFate("http://away.example/", crawllog.FateLeftOut, "Rule:outside")
		// It was first met as a link, and left out.
		w.wantFate("http://img.example/i", crawllog.FateNew, "Hops:EER Rule:embed")
		if got := w.request("http://cdn.example/frame").Referer(); got != "http://a.site.test/" {
			t.Errorf("another site was told the referrer %s", got)
		}
	}
}

func TestASeedThatHasMoved(t *testing.T) {
	for _, tt := range []struct{ scope, to, want string }{
		{"host", "http://new.example/", "http://new.example/ http://new.example/a http://new.example/us/b"},
		{"host", "http://new.example/us", "http://new.example/us http://new.example/us/b"},
		{"tld:test", "http://new.example/", "http://new.example/"},
	} {
		w := newWeb(t, pages{"/": redirect(tt.to), tt.to: html(linksTo("/a", "/us/b")), "http*": echo})
		w.crawl(harvester.Options{Scope: []string{tt.scope}})
		w.wantAsked("/ " + tt.want)
	}
}

func TestLimits(t *testing.T) {
	site := pages{
		"/":  html(linksTo("/1", "/2") + "<img src=/0.png>"),
		"/1": html(linksTo("/3") + strings.Repeat(" ", 1000)), "/robots.txt": echo, "/sitemap.xml": http.NotFound, "/*": echo,
	}
	for _, tt := range []struct {
		options        harvester.Options
		want, left, by string
	}{
		{harvester.Options{MaxHops: new(0)}, "/ /0.png", "/1", "Rule:max-hops"},
		{harvester.Options{MaxHops: new(1)}, "/ /0.png /1 /2", "/3", "Rule:max-hops"},
		{harvester.Options{MaxURLsPerHost: 3, Connections: 4}, "/ /0.png /1", "/2", "--max-urls-per-host"},
		{harvester.Options{MaxBytesPerDomain: 1000}, "/ /0.png /1", "/3", "--max-bytes-per-domain"},
	} {
		w := newWeb(t, site)
		w.crawl(tt.options)
		w.wantAsked(tt.want)
		w.wantFate(tt.left, crawllog.FateLeftOut, tt.by)
	}
}

func TestAStoppedCrawlSaysWhatIsOutstandingAndGoesOn(t *testing.T) {
	for name, options := range map[string]harvester.Options{"interrupted": {}, "out of time": {MaxTime: time.Second}} {
		t.Run(name, func(t *testing.T) {
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			w := newWeb(t, pages{"/": html(linksTo("/1", "/2", "/3", "/4")), "/*": echo, "/2": func(_ http.ResponseWriter, r *http.Request) {
				if options.MaxTime == 0 {
					interrupt()
				}
				<-r.Context().Done()
			}})
			if err := w.try(ctx, options); (err == nil) != (options.MaxTime > 0) || w.summary.Outstanding != 3 {
				t.Fatalf("got %v and %+v", err, w.summary)
			}
			w.wantFate("/3", crawllog.FateOutstanding)

			w.set(pages{"/2": echo})
			w.crawl(harvester.Options{ExcludeRegex: []string{"/4"}})
			w.wantNotice("resuming harvest 1 of ")
			w.wantNotice("from " + base + "/2")
			w.wantAsked("/2 /3")
			w.wantFate("/1", crawllog.FateNew)
			w.wantFate("/3", crawllog.FateNew)
			if w.wantFate("/4", crawllog.FateLeftOut); w.log(crawllog.ViewOutstanding) != nil {
				t.Errorf("still outstanding: %+v", w.log(crawllog.ViewOutstanding))
			}
			if w.crawl(harvester.Options{}); w.summary.Harvest != 3 || len(w.notices) > 0 {
				t.Errorf("after a finished crawl: %+v, %q", w.summary, w.notices)
			}
		})
	}
}

func TestRestartDropsTheQueue(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	w := newWeb(t, pages{"/": html(linksTo("/1")), "/1": func(_ http.ResponseWriter, r *http.Request) { interrupt(); <-r.Context().Done() }})
	if w.try(ctx, harvester.Options{}) == nil {
		t.Fatal("the crawl was not interrupted")
	}
	w.set(pages{"/1": echo})
	w.crawl(harvester.Options{Restart: true})
	w.wantAsked("/ /1")
}

// tagged answers 304 to its own tag.
func tagged(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		w.Header().Set("ETag", fmt.Sprintf(`"%d"`, len(body)))
		http.ServeContent(w, r, "", day(1), strings.NewReader(body))
	}
}

func TestALaterHarvestRevisits(t *testing.T) {
	const twin = `<img src="own.png">`
	w := newWeb(t, pages{
		"/": tagged(linksTo("/a/", "/b/", "/plain", "/edited", "/gone", "/moved")), "/a/": tagged(twin), "/b/": tagged(twin),
		"/edited": tagged("one"), "/moved": redirect("/plain"), "/*": echo,
	})
	w.crawl(harvester.Options{})
	w.wantFate("/b/", crawllog.FateNew, "Original:"+base+"/a/")
	w.set(pages{"/edited": tagged("two" + linksTo("/added")), "/gone": http.NotFound, "/moved": redirect("/a/")})
	w.crawl(harvester.Options{})
	w.wantFate("/edited", crawllog.FateChanged)
	w.wantFate("/moved", crawllog.FateChanged)
	w.wantFate("/added", crawllog.FateNew)
	w.wantFate("/gone", crawllog.FateDeleted)
	w.wantFate("/plain", crawllog.FateUnchanged, "Status:200")

	// A third time, the validators and links come from behind a 304.
	w.crawl(harvester.Options{})
	w.wantAsked("/ /a/ /a/own.png /b/ /b/own.png /plain /edited /added /gone /moved")
	w.wantFate("/b/", crawllog.FateUnchanged, "Status:304 MIME:text/html")
	w.wantFate("/gone", crawllog.FateMissing)
	revisit, original := w.record("revisit", "/b/"), w.record("response", "/a/")
	if revisit.Get("WARC-Refers-To-Target-URI") != base+"/a/" || revisit.Get("WARC-Refers-To-Date") != original.Get("WARC-Date") ||
		revisit.Get("WARC-Payload-Digest") != original.Get("WARC-Payload-Digest") || !strings.HasSuffix(revisit.Get("WARC-Profile"), "/server-not-modified") {
		t.Errorf("the revisit %v does not lead to %v", revisit, original)
	}
	if got := w.request("/").Header; got.Get("If-None-Match") == "" || got.Get("If-Modified-Since") == "" {
		t.Errorf("sent %v", got)
	}
	w.crawl(harvester.Options{Full: true})
	w.wantFate("/", crawllog.FateUnchanged, "Status:200")
}

func TestOneBodyChunkedInTwoWaysHasOneDigest(t *testing.T) {
	body := gzipped("the body")
	chunked := func(at int) http.HandlerFunc {
		return raw(fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\nTransfer-Encoding: chunked\r\nConnection: close\r\n\r\n%x\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n", at, body[:at], len(body)-at, body[at:]))
	}
	w := newWeb(t, pages{"/": html(linksTo("/1", "/2", "/3")), "/1": chunked(1), "/2": chunked(9), "/3": serve(http.StatusOK, "the body")})
	w.crawl(harvester.Options{})
	if first := w.record("response", "/1").Get("WARC-Payload-Digest"); first != w.record("revisit", "/2").Get("WARC-Payload-Digest") || first == w.record("response", "/3").Get("WARC-Payload-Digest") {
		t.Errorf("the digests: %v", testkit.Records(t, w.archive))
	}
}

func TestSeedLists(t *testing.T) {
	w := newWeb(t, pages{"http://library.example/": html(linksTo("/a")), "http*": echo, "/": echo})
	list := testkit.Files{"seeds.txt": "# ours\nnot a URL\nlibrary.example\nmailto:a@b.test\n" + base + "\n" + base + "/#again"}.Write(t, t.TempDir()) + "/seeds.txt"
	w.crawl(harvester.Options{SeedFiles: []string{list}})
	w.wantAsked("/ http://library.example/ http://library.example/a")
	w.wantNotice(list + `:2: "not a URL" is not a web address`)
	w.wantNotice(list + ":4: ")
	if seeds := w.log(crawllog.ViewSeeds); len(seeds) != 4 || w.summary.Failed != 2 {
		t.Errorf("seeds: %+v, with %+v", seeds, w.summary)
	}
}

func TestASlowHostHoldsUpNoOther(t *testing.T) {
	released := make(chan struct{})
	slow := newWeb(t, pages{"http://slow.test/": func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-released:
		case <-r.Context().Done():
		}
	}})
	w := newWeb(t, pages{"/": html(linksTo("/last")), "/last": func(http.ResponseWriter, *http.Request) { close(released) }})
	w.crawl(harvester.Options{URLs: []string{"http://slow.test/", base}, ConnectTo: []string{"slow.test=" + slow.server.Listener.Addr().String()}, MaxFetchTime: time.Minute})
	w.wantFate("http://slow.test/", crawllog.FateNew)
}

func TestHostsTakeTurns(t *testing.T) {
	var many []string
	for i := range 200 {
		many = append(many, fmt.Sprint("/", i))
	}
	for _, options := range []harvester.Options{{HostsAtOnce: 1, Connections: 2}, {}} {
		w := newWeb(t, pages{"/": html(linksTo(many...)), "/*": echo, "http://small.test/": html(linksTo("/last")), "http*": echo})
		options.URLs = []string{base, "http://small.test/"}
		if w.crawl(options); slices.Index(w.asked(), "http://small.test/last") > 100 || len(w.asked()) != 203 {
			t.Errorf("the small host waited for the large: %q", w.asked())
		}
	}
}
