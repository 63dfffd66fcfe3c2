package browse_test

import (
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/browsertest"
)

const dot = `<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"/>`

func TestURLsMadeAtRunTimeLeadIntoTheArchive(t *testing.T) {
	testkit.Slow(t)
	s := serve(t, archivetest.New(t,
		page{URL: "http://a.test/", Body: `<body><script>
			const done = [], note = (what) => { done.push(what); document.title = done.sort().join(" ") };
			const cdn = "https://" + "cdn.test/";
			fetch(cdn + "data").then((r) => r.text()).then((text) => note("fetch:" + text));
			const request = new XMLHttpRequest();
			request.open("GET", location.protocol + "//" + location.host + "/own");
			request.onload = () => note("xhr:" + request.responseText);
			request.send();
			Object.assign(new Image(), { onload() { note("image:" + this.width) }, src: cdn + "dot.svg" });
			document.body.insertAdjacentHTML("beforeend", "<img onload='note(\"markup\")' src='" + cdn + "dot.svg'>");
			document.write("<script src='" + cdn + "classic.js'><\/script>");
			import(cdn + "module.js").then(({ name }) => note(name));
			document.cookie = "own=1"; localStorage.kept = 2;
			note(document.cookie + localStorage.getItem("kept"));
			</script><button onclick="location.href = '/' + 'next'">on</button>`},
		page{URL: "http://a.test/own", Type: "text/plain", Body: "own"},
		page{URL: "http://a.test/next", At: "2006", Body: `<a href="http://never.test/" target="_blank">onwards</a>`},
		page{URL: "https://cdn.test/data", Type: "text/plain", Body: "data"},
		page{URL: "https://cdn.test/dot.svg", Type: "image/svg+xml", Body: dot},
		page{URL: "https://cdn.test/classic.js", Type: "text/javascript", Body: `note("written")`},
		page{URL: "https://cdn.test/module.js", Type: "text/javascript", Body: `export const name = "module"`},
	), browse.Options{})
	w := browsertest.Watch(t, string(s))
	w.Open(string(s) + "/web/2005/http://a.test/")
	w.AwaitInFrame("document.title", "fetch:data image:7 markup module own=12 written xhr:own")

	w.AwaitInFrame(`document.querySelector("button").click()`, "")
	w.Await(`location.pathname + " " + document.querySelector(".banner time").textContent`, "/web/2005/http://a.test/next 1 Jan 2006")
	w.AwaitInFrame(`document.querySelector("a").click()`, "")
	w.Await(`document.querySelector(".banner").textContent`, "The crawl log does not have this address")
	testkit.Must(t, chromedp.Do(w.Tab, chromedp.Evaluate[chromedp.Void]("history.back()")))
	w.Await(`document.querySelector(".banner").textContent`, "1 Jan 2006")
	w.WantNoEscape()
}

func TestArchivedScriptsReachNeitherTheWebNorTheArchivesPages(t *testing.T) {
	// A fresh document's functions have not been wrapped, and names are put together past the rewriter.
	const script = `<body><script>
		const live = "http://" + "live.test/", own = location.protocol + "//" + location.host, place = "loca" + "tion", allowed = [];
		const raw = (markup) => document.body.append(document.createRange().createContextualFragment(markup));
		const fetchRaw = (url) => fetch(Reflect.construct(Request.prototype.constructor, [url]));
		const attempts = {
			control: () => fetchRaw(location.href),
			parent: () => { if (parent === window) throw 0; parent.document.title = "driven" },
			navigation: () => { if (top === window) throw 0; top[place] = own + "/search" },
			cookie: () => Object.getOwnPropertyDescriptor(Document.prototype, "cookie").set.call(document, "set=1; path=/"),
			search: () => fetchRaw(own + "/search?q=a&output=json").then((r) => r.text()),
			cdx: () => fetchRaw(own + "/cdx?url=a.test").then((r) => r.text()),
			fetch: () => fetchRaw(live + "fetch"),
			socket: () => new Promise((opened, failed) => Object.assign(new WebSocket("ws://live.test/"), { onopen: opened, onerror: failed })),
		};
		raw('<img src="' + live + 'img"><iframe src="' + live + 'frame"></iframe><link rel=prefetch href="' + live + 'prefetch"><p style="background: url(' + live + 'css)">a');
		Promise.allSettled(Object.entries(attempts).map(async ([name, attempt]) => { await attempt(); allowed.push(name) }))
			.then(() => document.title = "allowed: [" + allowed + "]");
		</script><button onclick="window[place].href = live + 'away'">`
	s := serve(t, archivetest.New(t, page{URL: "http://a.test/", Header: "Set-Cookie: set=2\r\n", Body: script}), browse.Options{})
	w := browsertest.Watch(t, string(s))
	w.Open(string(s) + "/web/2005/http://a.test/")
	w.AwaitInFrame("document.title", "allowed: [control]")
	w.AwaitInFrame(`document.querySelector("button").click()`, "")
	w.Await(`document.querySelector(".alert:not([hidden])").textContent`, "tried to leave the archive")
	w.Await(`location.pathname + "[" + document.cookie + "]"`, "/web/2005/http://a.test/[]")

	w.Open(string(s) + "/web/2005id_/http://a.test/")
	w.Await(`"[" + document.title + "]" + origin`, "[]null")
	w.WantNoEscape()
}

func TestOurPagesFitAPhoneAndNameTheirControls(t *testing.T) {
	testkit.Slow(t)
	s := serve(t, history(t), browse.Options{})
	tab := browsertest.OnAPhone(t, string(s))
	for _, path := range []string{
		"/", "/search", "/search?q=levee", "/search?q=%22", "/web/2005/a.test", "/web/*/a.test", "/web/*/a.test/*", "/web/2008/a.test/old", "/capture/2005/a.test",
		"/compare?url=a.test&from=2005&to=2007", "/skipped",
	} {
		browsertest.Open(tab, t, string(s)+path)
		if faults := browsertest.Evaluate[string](tab, t, `[
			document.documentElement.scrollWidth > innerWidth && "too wide",
			getComputedStyle(document.body).margin != "0px" && "no style",
			document.querySelectorAll("h1").length != 1 && "not one heading",
			...[...document.querySelectorAll("a, button, input:not([type=hidden])")].map((e) => !e.ariaLabel && !e.textContent.trim() && e.outerHTML),
		].filter(Boolean).join()`); faults != "" {
			t.Errorf("%s: %s", path, faults)
		}
	}
}
