package chromium

import (
	"bytes"
	"image/color"
	"image/png"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func TestAPageIsReadAsRendered(t *testing.T) {
	t.Parallel()
	s := &site{files: testkit.Files{
		"/": `<title>Before</title><body style="margin: 0"><div style="height: 900px; background: #f00"></div>
			<p>One <b>bold</b>word<p hidden>Hidden<table><tr><td>left<td>right</table>
			<div id=host><i>slotted</i></div><iframe src="/frame"></iframe><iframe src="//other.test/foreign"></iframe>
			<a href="#part">anchor</a> <a href="#/tides">route</a><a href="#/tides?at=host"></a> <a href="/else#!/x">foreign route</a> <a href="mailto:a@b.test">mail</a>
			<picture><source media="(max-width: 9px)" srcset="/a,b.png 1x, /c.png 2x,/d.png"><img src="/e.png"></picture>
			<link rel=icon href="/favicon.ico"><p id=end style="margin-top: 2000px">
			<script>
				document.title = "After";
				host.attachShadow({mode: "open"}).innerHTML = "<p>In the shadow <slot></slot> <a href='/shadow'></a>";
				history.replaceState(null, "", "/home");
				history.replaceState(null, "", "/");
				Array.from = JSON.stringify = Array.prototype.map = window.Set = null;
			</script>`,
		"/frame":   `<p>In the frame <a href="framed"></a>`,
		"/foreign": `<p>Foreign <a href="abroad"></a>`,
	}}
	result := openWell(t, Visit{URL: "https://site.test/#end", Handler: s})

	const want = "One boldword\nleft right\nIn the shadow slotted\nIn the frame\nanchor route foreign route mail"
	if result.Title != "After" || result.Text != want {
		t.Errorf("title %q and text %q, want After and %q", result.Title, result.Text, want)
	}
	const at = "https://site.test/"
	wantSet(t, "links", result.Links, at, at+"home", at+"shadow", at+"framed", at+"else#!/x", "https://other.test/abroad")
	wantSet(t, "routes", result.Routes, at+"#/tides")
	wantSet(t, "embeds", result.Embeds, at+"a,b.png", at+"c.png", at+"d.png", at+"e.png", at+"favicon.ico", at+"frame", "https://other.test/foreign")

	picture, err := png.Decode(bytes.NewReader(result.Screenshot))
	testkit.Must(t, err)
	size := picture.Bounds().Size()
	corner := color.RGBAModel.Convert(picture.At(5, 5))
	if size.X != ViewportWidth || size.Y != ViewportHeight || corner != (color.RGBA{R: 255, A: 255}) {
		t.Errorf("the screenshot is %v with %v in its corner, want the viewport at the red top", size, corner)
	}
}

func TestLateRequestsAreCaught(t *testing.T) {
	t.Parallel()
	const lazy = `<div style="height: 4000px"></div><p id=lazy>.</p><div style="height: 4000px"></div>`
	const observe = `<script>new IntersectionObserver((e) => e[0].isIntersecting && fetch("/late")).observe(lazy)</script>`
	tests := []struct{ name, page string }{
		{"a timer after load", `<script>onload = () => setTimeout(() => fetch("/late"), 1500)</script>`},
		{"a chain of timers", `<script>setTimeout(() => setTimeout(() => fetch("/late"), 500), 500)</script>`},
		{"a slow worker", `<script>new Worker("/worker.js").onmessage = () => fetch("/late")</script>`},
		{"a lazy image", `<div style="height: 9000px"></div><img loading=lazy src="/late" width=9 height=9><div style="height: 9000px"></div>`},
		{"an observer", lazy + observe},
		{"an observer in a box", `<div style="height: 500px; overflow: auto">` + lazy + `</div>` + observe},
		{"a debounced scroll listener", lazy + `<script>let timer; addEventListener("scroll", () => {
			clearTimeout(timer);
			timer = setTimeout(() => Math.abs(lazy.getBoundingClientRect().top - 400) < 400 && fetch("/late"), 100);
		})</script>`},
		{"a list that grows", `<script>let n = 0; onscroll = async () => {
			if (n == 10 || window.busy || scrollY + innerHeight < document.body.scrollHeight - 50) return;
			busy = true;
			await fetch(++n == 10 ? "/late" : "/more?page=" + n);
			document.body.insertAdjacentHTML("beforeend", "<p style='height: 900px'>");
			busy = false;
		}</script><p style="height: 900px">`},
		{"a link that is hovered", `<a href="/next" onmouseenter="setTimeout(() => fetch('/late'), 80)">next</a><script>onpopstate = () => {}</script>`},
		{"a route of the history", `<a href="/late">next</a><script>
			history.replaceState({mine: true, url: "/"}, "");
			addEventListener("popstate", (e) => e.state.mine && fetch(e.state.url + ".json"))</script>`},
		{"a route of the Navigation API", `<a href="/late">next</a><script>
			navigation.addEventListener("navigate", (e) => e.intercept({handler: () => fetch(e.destination.url + ".json")}))</script>`},
		{"a route in the fragment", `<a href="#/late">next</a><script>onhashchange = () => fetch(location.hash.slice(1))</script>`},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			s := sitePage(tt.page)
			s.files["/worker.js"] = `setTimeout(() => postMessage(1), 1000)`
			openWell(t, Visit{Handler: s})
			s.wantAsked(t, "GET http://site.test/late")
		})
	}
}

func TestRoutesAreTriedOnlyWhereThePageHasARouter(t *testing.T) {
	t.Parallel()
	s := sitePage(`<script src="/added.js"></script><a href="/next" onmouseover="fetch('/hovered')">next</a>`)
	s.files["/added.js"] = `addEventListener("popstate", () => fetch("/routed"))`
	openWell(t, Visit{Handler: s, AddedScript: "/added.js"})
	wantSet(t, "requests", s.requests(), "GET http://site.test/", "GET http://site.test/added.js")
}

func TestToARouterAFragmentThatNamesNoElementIsARoute(t *testing.T) {
	t.Parallel()
	result := openWell(t, Visit{Handler: sitePage(`<meta charset=utf-8><script>onhashchange = () => {}</script><p id="kaj-ø"><a name=old></a>
		<a href="#ships/1"></a><a href="#kaj-ø"></a><a href="#old"></a><a href="#top"></a><a href="#0"></a><a href="#"></a>`)})
	wantSet(t, "routes", result.Routes, "http://site.test/#ships/1")
}

func TestNothingIsClickedOrSubmitted(t *testing.T) {
	t.Parallel()
	const forms = `<form id=a action="/sent" method=post></form><form id=b action="/sent" target=sink><button id=c></button></form><iframe name=sink></iframe>
		<script>a.submit(); b.requestSubmit(); c.click(); fetch("/ran")</script>`
	s := &site{files: testkit.Files{
		"/": `<a href="/next" onclick="fetch('/sent')">next</a><button onclick="fetch('/sent')">more</button>
			<script>onpopstate = () => location.reload()</script><iframe src="//other.test/frame"></iframe>` + forms + `<p>The end`,
		"/frame": forms,
	}}
	result := openWell(t, Visit{Handler: s, MayFollow: func(*url.URL) bool { return true }})
	wantText(t, result, "The end")
	wantSet(t, "requests", s.requests(),
		"GET http://site.test/", "GET http://site.test/ran", "GET http://other.test/frame", "GET http://other.test/ran")
}

func TestTheTopFrameMovesOnlyIfItMay(t *testing.T) {
	t.Parallel()
	redirect := map[string]http.HandlerFunc{"/": http.RedirectHandler("/new", http.StatusFound).ServeHTTP}
	tests := []struct {
		name, page string
		handlers   map[string]http.HandlerFunc
	}{
		{name: "a script", page: `<script>location.href = "/new"</script>`},
		{name: "a timer", page: `<script>setTimeout(() => location.replace("/new"), 400)</script>`},
		{name: "a refresh", page: `<meta http-equiv=refresh content="0; url=/new">`},
		{name: "a redirect", handlers: redirect},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			s := &site{files: testkit.Files{"/": tt.page, "/new": "Arrived"}, handlers: tt.handlers}
			result := openWell(t, Visit{Handler: s})
			if result.MovedTo != "http://site.test/new" || s.count("/new") > 0 {
				t.Errorf("moved to %q after %q, want /new reported and not requested", result.MovedTo, s.requests())
			}
			result = openWell(t, Visit{Handler: s, MayFollow: func(u *url.URL) bool { return u.Path == "/new" }})
			if result.MovedTo != "" || result.Text != "Arrived" {
				t.Errorf("with permission: moved to %q with the text %q, want the new page", result.MovedTo, result.Text)
			}
		})
	}
}

// A pace lets one request through at a time, with a delay.
type pace struct {
	next    http.Handler
	delay   time.Duration
	turn    chan struct{}
	waiting atomic.Int32
}

func (p *pace) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.waiting.Add(1)
	select {
	case p.turn <- struct{}{}:
		time.Sleep(p.delay)
		<-p.turn
	case <-r.Context().Done():
	}
	p.waiting.Add(-1)
	p.next.ServeHTTP(w, r)
}

func pacedVisit(s *site, delay, limit time.Duration) Visit {
	p := &pace{next: s, delay: delay, turn: make(chan struct{}, 1)}
	return Visit{Handler: p, TimeLimit: limit, IsWaiting: func() bool { return p.waiting.Load() > 0 }}
}

func TestWaitingForThePaceDoesNotCount(t *testing.T) {
	t.Parallel()
	s := sitePage(`<body><script>
		const parts = Array.from({length: 50}, (_, i) => fetch("/part?id=" + i));
		Promise.all(parts).then(() => document.body.append("All here"));
	</script>`)
	result := openWell(t, pacedVisit(s, 200*time.Millisecond, 8*time.Second))
	wantText(t, result, "All here")
}

func TestEndlessActivityDoesNotHoldAPage(t *testing.T) {
	t.Parallel()
	stream := func(contentType string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", contentType)
			for r.Context().Err() == nil {
				_, _ = w.Write([]byte("data: more\n\n"))
				w.(http.Flusher).Flush()
				time.Sleep(20 * time.Millisecond)
			}
		}
	}
	tests := []struct{ name, script string }{
		{"polling", `setInterval(() => fetch("/poll", {cache: "no-store"}), 50)`},
		{"polling past the cache", `setInterval(() => fetch("/poll?_=" + Date.now() + "&r=" + Math.random()), 50)`},
		{"polling with a counter", `let n = 0; (function poll() { fetch("/poll/" + n++).then(() => setTimeout(poll, 120)) })()`},
		{"beacons", `setInterval(() => navigator.sendBeacon("/beacon", JSON.stringify({at: Date.now()})), 50)`},
		{"events", `new EventSource("/events")`},
		{"a radio", `fetch("/radio")`},
		{"a clock", `setInterval(() => document.body.append("."), 20)`},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			s := sitePage("<body><script>" + tt.script + "</script>")
			s.handlers = map[string]http.HandlerFunc{"/events": stream("text/event-stream"), "/radio": stream("audio/mpeg")}
			// The pace is slower than the polling, so some request is always waiting.
			openWell(t, pacedVisit(s, 100*time.Millisecond, DefaultTimeLimit))
			if got := len(s.requests()); got > 150 {
				t.Errorf("the page made %d requests, want the visit to end sooner", got)
			}
		})
	}
}

func TestALongListKeepsWhatScrolledOutOfIt(t *testing.T) {
	if got := mergeText("head\nfirst\nsecond", "head\nsecond\nthird"); got != "first\nhead\nsecond\nthird" {
		t.Errorf("merged as %q, want each line once", got)
	}
	long := mergeText("x", strings.Repeat("€", maxText))
	if len(long) > maxText || !strings.HasSuffix(long, "€") {
		t.Errorf("a long text has %d bytes and ends in %q, want whole characters within the limit", len(long), long[len(long)-3:])
	}
}

func BenchmarkStaticPage(b *testing.B) {
	for name, page := range map[string]string{"plain": "<p>Text", "script": "<p>Text<script>1</script>"} {
		b.Run(name, func(b *testing.B) {
			openWell(b, Visit{Handler: sitePage(page)})
			for b.Loop() {
				openWell(b, Visit{Handler: sitePage(page)})
			}
		})
	}
}
