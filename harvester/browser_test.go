package harvester_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// prose is enough text for a page not to count as a shell.
var prose = strings.Repeat("The tide table is printed each spring. ", 10)

// running is a page that runs some code. In it, at(...) joins the parts of a path, so
// that plain extraction cannot guess it.
func running(code string) string {
	return `<!doctype html><body><script>const at = (...parts) => String.fromCharCode(47) + parts.join(String.fromCharCode(47));` +
		`const on = (host, ...parts) => location.protocol + at("", host + ".test", ...parts);` + code + `</script>`
}

func data(text string) http.HandlerFunc {
	return serve(http.StatusOK, text, "Content-Type", "application/json", "Access-Control-Allow-Origin", "*")
}

func withBrowser(t *testing.T, o harvester.Options) harvester.Options {
	t.Helper()
	testkit.Slow(t)
	testkit.Program(t, "chromium", "Debian's chromium")
	if o.Browser == "" {
		o.Browser = harvester.BrowserAuto
	}
	return o
}

// browserNotes returns what the log says about a URL and the browser.
func (w *web) browserNotes(url string) string {
	var notes []string
	for _, e := range w.log(crawllog.ViewAll) {
		if e.Cause == crawllog.CauseBrowser && short(e.URL) == url {
			notes = append(notes, e.Reason)
		}
	}
	return strings.Join(notes, "\n")
}

func (w *web) wantBrowserNote(url, text string) {
	w.t.Helper()
	if notes := w.browserNotes(url); !strings.Contains(notes, text) {
		w.t.Errorf("the notes on %s are %q, want %q", url, notes, text)
	}
}

func (w *web) requestsFor(method, url string) (found []*http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range w.requests {
		if r.Method == method && addressOf(r) == url {
			found = append(found, r)
		}
	}
	return found
}

func TestABrowserCapturesWhatScriptsLoadAndFetchesNothingTwice(t *testing.T) {
	shared := serve(http.StatusOK, `fetch(at("menu"))`, "Content-Type", "text/javascript")
	w := newWeb(t, pages{
		"/": html(running(`fetch(at("news"), {headers: {"X-Key": "k"}}).then(r => r.json()).then(news => {
			document.body.innerHTML += "<p>" + news.text + "<a href=" + at("story") + ">on</a><a href=#" + at("map") + ">map</a>";
			new Image().src = "https:" + at("", "cdn.test", news.image);
			if (location.hash) fetch(at("tiles"));
		})`) + `<script src=/shared.js></script>` + linksTo("/plain")),
		"/news": data(`{"text": "Pilots board at the outer buoy", "image": "buoy"}`), "/menu": data("[]"), "/tiles": data("[1]"),
		"/story": html(running("") + `<script src=/shared.js></script>`), "/shared.js": shared, "/plain": html(prose),
		"https://cdn.test/buoy": echo,
	})
	w.crawl(withBrowser(t, harvester.Options{ConnectTo: []string{"cdn.test=" + w.secure()}}))

	w.wantAsked("/ /shared.js /plain /news /menu /story /tiles https://cdn.test/buoy")
	for _, url := range []string{"/", "/shared.js", "/news", "/story", "https://cdn.test/buoy"} {
		w.wantFate(url, crawllog.FateNew)
	}
	w.wantFate("/plain", crawllog.FateNew, "not opened in a browser: it has no script")
	w.wantBrowserNote("/", "it found more")
	w.wantBrowserNote("/#/map", "it found more")
	if sent := w.record("request", "/news").Block; !strings.Contains(sent, "X-Key: k\r\n") || !strings.Contains(sent, "User-Agent: "+w.request("/").UserAgent()) {
		t.Errorf("the request for /news was recorded as %q", sent)
	}
	if text := w.record("resource", "urn:text:"+base+"/").Block; !strings.Contains(text, "Pilots board at the outer buoy") {
		t.Errorf("the rendered text is %q", text)
	}
	if picture := w.record("resource", "urn:view:"+base+"/").Block; !strings.HasPrefix(picture, "\x89PNG") {
		t.Errorf("the screenshot begins %.8q", picture)
	}
	if w.summary.Rendered != 3 {
		t.Errorf("%d pages were opened, want 3", w.summary.Rendered)
	}
}

func TestABrowsersRequestsPassAdmission(t *testing.T) {
	w := newWeb(t, pages{
		"/": html(running(`(async () => {
			for (const url of [at("private"), at("excluded"), on("closed", "a"), on("few", "1"), on("few", "2"), on("few", "3"), on("few", "4"), on("few", "5")]) {
				await fetch(url).catch(() => {});
			}
			await fetch(at("private"), {method: "POST", body: "1"});
			await fetch(at("excluded"), {method: "POST", body: "1"});
		})()`)),
		"/robots.txt":                   serve(http.StatusOK, "User-agent: *\nDisallow: /private"),
		"http://closed.test/robots.txt": serve(http.StatusOK, "User-agent: *\nDisallow: /"),
		"http://few.test/*":             data("1"),
	})
	w.crawl(withBrowser(t, harvester.Options{ExcludeRegex: []string{"excluded"}, MaxURLsPerHost: 4}))

	w.wantAsked("/ http://few.test/1 http://few.test/2 http://few.test/3 http://few.test/4")
	w.wantFate("/private", crawllog.FateLeftOut, "robots.txt says")
	w.wantFate("http://closed.test/a", crawllog.FateLeftOut, "robots.txt says")
	w.wantFate("/excluded", crawllog.FateLeftOut, "it matches excluded")
	w.wantFate("http://few.test/5", crawllog.FateLeftOut, "--max-urls-per-host")
	w.wantBrowserNote("/private", "POST by a page in the browser: not sent: robots.txt says")
	w.wantBrowserNote("/excluded", "POST by a page in the browser: not sent: it matches excluded")
}

func TestAPagesPOSTIsRecordedOnceAndNothingElseChangesTheServer(t *testing.T) {
	page := html(running(`(async () => {
		const post = (path, body) => fetch(at(path), {method: "POST", body}).then(r => r.text()).catch(() => "");
		document.body.append(await post("query", "ward=north"), await post("query", "ward=south"));
		for (const attempt of [1, 2]) await post("busy", "x"), await post("broken", "x");
		for (const method of ["PUT", "PATCH", "DELETE"]) await fetch(at("item"), {method});
		new WebSocket("ws:" + at("", location.host, "socket"));
	})()`) + linksTo("/second"))
	w := newWeb(t, pages{
		"/": page, "/second": page, "/busy": serve(http.StatusServiceUnavailable, ""), "/broken": raw(""), "/item": echo, "/socket": echo,
		"/query": func(reply http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(reply, "members of %s ", strings.TrimPrefix(string(body), "ward="))
		},
	})
	w.crawl(withBrowser(t, harvester.Options{Browser: harvester.BrowserAlways}))

	w.wantAsked("/ /second /query /query /busy /broken")
	if sent := w.record("request", "/query").Block; !strings.HasPrefix(sent, "POST /query ") || !strings.HasSuffix(sent, "ward=south") {
		t.Errorf("recorded %q", sent)
	}
	for _, url := range []string{"/", "/second"} {
		if text := w.record("resource", "urn:text:"+base+url).Block; !strings.Contains(text, "members of north members of south") {
			t.Errorf("%s showed %q", url, text)
		}
	}
	w.wantBrowserNote("/busy", "HTTP 503")
	w.wantBrowserNote("/item", "DELETE by a page in the browser: refused")
	w.wantBrowserNote("/socket", "WebSocket")
}

func TestALoginGoesOnlyWithItsSitesOwnRequests(t *testing.T) {
	site := pages{
		"/":                       html(running(`fetch(at("own")); fetch(at("own"), {method: "POST"})`)+"<iframe src=//other.test/frame></iframe>", "Set-Cookie", "session=SECRET-session"),
		"http://other.test/frame": html(running(`document.body.appendChild(new Image).src = on("site", "framed")`)),
		"http://other.test/": html(running(`fetch(on("site", "foreign"), {credentials: "include"}); new Image().src = on("site", "image");` +
			`fetch(on("site", "foreign"), {method: "POST", mode: "no-cors", credentials: "include"})`)),
		"/own": data("1"), "/framed": data("2"), "/foreign": data("3"), "/image": echo,
	}
	for _, allowsPOST := range []bool{false, true} {
		t.Run(fmt.Sprint("--login-post=", allowsPOST), func(t *testing.T) {
			w := newWeb(t, site)
			seeds := []string{base + "/", "http://other.test/"}
			w.crawl(withBrowser(t, harvester.Options{URLs: seeds, Logins: []string{"site.test=me:SECRET"}, LoginPOST: allowsPOST}))
			for _, want := range []struct {
				method, url string
				hasLogin    bool
			}{
				{"GET", "/own", true}, {"POST", "/own", allowsPOST},
				{"GET", "/framed", false}, {"GET", "/foreign", false}, {"POST", "/foreign", false}, {"GET", "/image", false},
			} {
				sent := w.requestsFor(want.method, want.url)
				if len(sent) != 1 {
					t.Fatalf("%s %s was sent %d times", want.method, want.url, len(sent))
				}
				header := sent[0].Header
				if (header.Get("Authorization") != "") != want.hasLogin || (header.Get("Cookie") != "") != want.hasLogin {
					t.Errorf("%s %s was sent with %v; want the login: %t", want.method, want.url, header, want.hasLogin)
				}
			}
			w.wantNoTrace("SECRET")
		})
	}
}

func TestABrowserKeepsThePaceAndItsPagesTimeStandsStill(t *testing.T) {
	const delay, embeds = 200 * time.Millisecond, 50
	var mu sync.Mutex
	var arrivals []time.Time
	w := newWeb(t, pages{
		"/": html(running(fmt.Sprintf(`Promise.all(Array.from({length: %d}, (_, n) => fetch(at("part", n)))).then(() => fetch(at("part", "last")))`, embeds))),
		"/part/*": func(reply http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			arrivals = append(arrivals, time.Now())
			echo(reply, r)
		},
	})
	w.crawl(withBrowser(t, harvester.Options{Delay: delay, MaxPageTime: delay * embeds * 4 / 5}))

	w.wantFate("/part/last", crawllog.FateNew)
	if len(arrivals) != embeds+1 {
		t.Errorf("%d parts were asked for, want %d", len(arrivals), embeds+1)
	}
	for i := 1; i < len(arrivals); i++ {
		if pause := arrivals[i].Sub(arrivals[i-1]); pause < delay {
			t.Errorf("request %d came %s after the one before, want at least %s", i, pause, delay)
		}
	}
}

func TestABadPageKeepsItsPlainCapture(t *testing.T) {
	w := newWeb(t, pages{
		"/":      html(linksTo("/loops", "/polls", "/waits", "/works")),
		"/loops": html(running(`for (;;) {}`)),
		"/polls": html(running(`setInterval(() => fetch(at("poll") + "?_=" + Date.now()), 20)`)),
		"/waits": html(running(`fetch(on("slow", "never"))`)),
		"/works": html(running(`fetch(at("found"))`)),
		"/poll*": data("0"), "/found": data("1"),
		"http://slow.test/never": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	})
	w.crawl(withBrowser(t, harvester.Options{MaxPageTime: 5 * time.Second, Connections: 2}))

	for _, url := range []string{"/loops", "/polls", "/waits", "/found"} {
		w.wantFate(url, crawllog.FateNew)
	}
	w.wantBrowserNote("/loops", "only the capture without a browser is kept, because the page reached its time limit")
	w.wantFate("http://slow.test/never", crawllog.FateLeftOut, "--max-page-time")
	polls := slices.DeleteFunc(w.asked(), func(url string) bool { return !strings.HasPrefix(url, "/poll?") })
	if len(polls) == 0 || len(polls) > 3 {
		t.Errorf("the page polled %d times, want 1 to 3", len(polls))
	}
}

func TestARepeatHarvestOpensOnlyThePagesThatNeededABrowser(t *testing.T) {
	site := pages{
		"/app":  html(running(`fetch(at("feed")).then(r => r.json()).then(feed => fetch(at(feed.item)))`), "Etag", `"1"`),
		"/feed": data(`{"item": "old"}`), "/old": data("1"), "/new": data("2"),
	}
	urls := []string{"/app"}
	for n := range 12 {
		urls = append(urls, fmt.Sprint("/article/", n))
		site[urls[n+1]] = html(running(fmt.Sprintf(`document.title = "article %d"`, n)) + prose)
	}
	site["/"] = html(linksTo(urls...))
	w := newWeb(t, site)
	options := withBrowser(t, harvester.Options{})
	w.crawl(options)
	if w.summary.Rendered != 4 {
		t.Errorf("%d pages were opened, want the application and 3 samples", w.summary.Rendered)
	}
	for _, url := range urls {
		w.wantBrowserNote(url, "opened in a browser")
	}

	w.set(pages{"/feed": data(`{"item": "new"}`)})
	w.crawl(options)
	w.wantFate("/app", crawllog.FateUnchanged)
	w.wantFate("/feed", crawllog.FateChanged)
	w.wantFate("/new", crawllog.FateNew)
	w.wantBrowserNote("/app", "it needed one in an earlier harvest")
	w.wantBrowserNote("/article/0", "it is unchanged since an earlier harvest")
	if w.summary.Rendered != 1 {
		t.Errorf("%d pages were opened again, want only the application", w.summary.Rendered)
	}
}

func TestAnApplicationIsTakenToEveryRouteOfALongMenuButAnExcludedOne(t *testing.T) {
	routes := []string{"/page/logout"}
	for n := range 28 {
		routes = append(routes, fmt.Sprint("/page/", n))
	}
	// As with many frameworks, a route's data is asked for only when it is reached from within.
	page := html(running(`onpopstate = () => fetch(at("data", location.pathname.slice(6).replace("logout", "end")))`) + prose + linksTo(routes...))
	w := newWeb(t, pages{"/": page, "/page/*": page, "/data/*": data("1")})
	w.crawl(withBrowser(t, harvester.Options{ExcludeRegex: []string{"logout"}}))

	for _, route := range routes[1:] {
		w.wantFate(strings.Replace(route, "page", "data", 1), crawllog.FateNew)
	}
	if slices.Contains(w.asked(), "/data/end") || w.summary.Rendered > 15 {
		t.Errorf("%d pages were opened, and asked for %q", w.summary.Rendered, w.asked())
	}
}
