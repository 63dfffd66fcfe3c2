package browse_test

import (
	"strings"
	"testing"

	"golang.org/x/image/font/gofont/goregular"

	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
)

const js = "text/javascript"

// requestingPage makes requests in every way, to its own site and to others.
func requestingPage() []page {
	return []page{
		{URL: "http://a.test/", Body: `<!doctype html><script>` + noting + `</script>
			<link rel=stylesheet href="https://cdn.test/fonts.css">
			<script type=importmap>{"imports": {"library": "https://cdn.test/library.js"}}</script>
			<script type=module>import { name } from "library"; note(name)</script>
			<body><script>
			const cdn = "https://" + "cdn.test/", text = (reply) => reply.text();
			fetch(cdn + "data", { credentials: "omit" }).then(async (r) => note("fetch:" + await r.text() + r.headers.get("X-Total") + r.url));
			fetch(new Request("https://` + longHost + `/")).then(text).then(note);
			fetch("http://q-a_b.test:81/").then(text).then(note);
			const request = new XMLHttpRequest();
			request.open("GET", location.protocol + "//" + location.host + "/own");
			request.onload = () => note("xhr:" + request.responseText);
			request.send();
			Object.assign(new Image(), { onload() { note("image:" + this.width) }, crossOrigin: "anonymous", src: cdn + "dot.svg" });
			document.body.insertAdjacentHTML("beforeend", "<img onload='note(\"markup\")' src='" + cdn + "dot.svg'>");
			document.write("<script src='" + cdn + "classic.js'><\/script>");
			import(cdn + "module.js").then(({ name }) => note(name));
			document.fonts.load("1em Sheet").then((fonts) => note("fonts:" + fonts.length));
			new FontFace("Made", "url(" + cdn + "font)").load().then(() => note("fontface"));
			document.cookie = "own=1; domain=.a.test"; localStorage.kept = 2;
			note(document.cookie + localStorage.getItem("kept"));
			</script>`},
		{URL: "http://a.test/own", Type: "text/plain", Body: "own"},
		{URL: "http://q-a_b.test:81/", Type: "text/plain", Body: "odd"},
		{URL: "https://" + longHost + "/", Type: "text/plain", Body: "long"},
		{URL: "https://cdn.test/data", Type: "text/plain", Header: "X-Total: 3\r\n", Body: "data"},
		{URL: "https://cdn.test/dot.svg", Type: "image/svg+xml", Body: dot},
		{URL: "https://cdn.test/classic.js", Body: `note("written")`},
		{URL: "https://cdn.test/module.js", Type: js, Body: `export const name = "module"`},
		{URL: "https://cdn.test/library.js", Type: js, Body: `export { name } from "/part.js"`},
		{URL: "https://cdn.test/part.js", Type: js, Body: `export const name = "mapped"`},
		{URL: "https://cdn.test/fonts.css", Type: "text/css", Body: `@font-face { font-family: Sheet; src: url(font) }`},
		{URL: "https://cdn.test/font", Body: string(goregular.TTF)},
	}
}

const allRequested = "fetch:data3https://cdn.test/data fontface fonts:1 image:7 long mapped markup module odd own=12 written xhr:own"

func TestURLsMadeAtRunTimeLeadIntoTheArchive(t *testing.T) {
	a := archivetest.New(t, requestingPage()...)
	for name, options := range map[string]browse.Options{"open": {}, "with a login": withLogin(t)} {
		t.Run(name, func(t *testing.T) {
			r := enter(t, a, options)
			if options.Users != "" {
				r.LogIn("ada", "secret")
			}
			for _, modifier := range []string{"", "sb_"} {
				t.Run("/web/2005"+modifier, func(t *testing.T) {
					tab := r.tab(t, "/web/2005"+modifier+"/http://a.test/")
					tab.AwaitInFrame("document.title", allRequested)
					tab.Await(address, "/web/20050101000000"+modifier+"/http://a.test/ ")
				})
			}
			r.WantNoEscape()
		})
	}
}

func TestAPageRunsAsItDid(t *testing.T) {
	r := enter(t, archivetest.New(t,
		page{URL: "https://www.a.test/app/?q=1", Body: `<a id=link href="next">on</a><script>` + noting + `
			if (top !== self) top.location = self.location;
			if (location.protocol !== "https:") location.protocol = "https:";
			const { hostname } = window.location;
			note([hostname, location.origin, location.href, document.URL, document.domain, origin, parent === window].join("|"));
			note("link:" + (link.origin === location.origin) + link.href);
			(function (parent) { note("local:" + parent.location.href + ":Use location.href = url") })({ location: { href: "x" } });
			new Worker("/worker.js").onmessage = ({ data }) => note("worker:" + data);
			new Worker("/module.js", { type: "module" }).onmessage = ({ data }) => note("module:" + data);
			const inBlob = () => fetch("https://b.test/data").then((r) => r.text()).then(postMessage);
			new Worker(URL.createObjectURL(new Blob(["(" + inBlob + ")()"]))).onmessage = ({ data }) => note("blob:" + data);
			indexedDB.open("a").onsuccess = () => note("indexed");
			navigator.serviceWorker.register("/service.js").then(() => note("service:on"), () => note("service:off"));
			addEventListener("message", ({ source, origin, data }) => data === "ready" ? source.postMessage("asked", origin) : note(data + origin));
			const blank = document.body.appendChild(document.createElement("iframe"));
			blank.contentDocument.write("<script src='https://b.test/written.js'><\/script>");
			blank.contentDocument.close();
			</script><iframe src="https://b.test/frame"></iframe>`},
		page{URL: "https://www.a.test/worker.js", Type: js, Body: `"use strict"; importScripts("https://b.test/part.js"); postMessage(part + location.host)`},
		page{URL: "https://www.a.test/module.js", Type: js, Body: `import { host } from "./host.js"; postMessage(host)`},
		page{URL: "https://www.a.test/host.js", Type: js, Body: `export const host = location.host`},
		page{URL: "https://www.a.test/service.js", Type: js, Body: `onfetch = (event) => event.respondWith(new Response("taken over"))`},
		page{URL: "https://b.test/part.js", Type: js, Body: `var part = "on-"`},
		page{URL: "https://b.test/written.js", Type: js, Body: `parent.note("blank")`},
		page{URL: "https://b.test/data", Type: "text/plain", Body: "data"},
		page{URL: "https://b.test/frame", Body: `<script>
			onmessage = ({ data }) => top.postMessage(data + ":", "https://www.a.test");
			parent.postMessage("ready", "*")</script>`},
	), browse.Options{})
	r.Open(r.URL + "/web/2005/http://a.test/app/?q=1")
	r.AwaitInFrame("document.title", strings.Join([]string{
		"asked:https://b.test", "blank", "blob:data", "indexed", "link:truehttps://www.a.test/app/next", "local:x:Use location.href = url", "module:www.a.test", "service:off", "worker:on-www.a.test",
		"www.a.test|https://www.a.test|https://www.a.test/app/?q=1|https://www.a.test/app/?q=1|www.a.test|https://www.a.test|true",
	}, " "))
	r.WantNoEscape()
}

func TestAReaderCanTurnScriptsOff(t *testing.T) {
	r := enter(t, archivetest.New(t,
		page{URL: "http://a.test/", Body: `<p>The text <noscript>without scripts</noscript> <a href="/next">on</a><script>document.body.textContent = "broken"</script>`},
		page{URL: "http://a.test/next", Body: `<body onload="document.body.textContent = 'broken'">The next text`},
	), browse.Options{})
	r.Open(r.URL + "/web/2005/a.test")
	r.AwaitInFrame(visibleText, "broken")
	r.ClickText("Turn scripts off")
	r.AwaitInFrame(visibleText, "The text without scripts")
	r.Click("[href='/next']")
	r.Await(address, "/web/20050101000000ns_/http://a.test/next ")
	r.AwaitInFrame(`document.readyState + " " + `+visibleText, "complete The next text")
	r.ClickText("Turn scripts on")
	r.AwaitInFrame(visibleText, "broken")
}

func TestTheBannerListsWhatScriptsMiss(t *testing.T) {
	r := enter(t, archivetest.New(t,
		page{URL: "http://a.test/", Body: `<img src="/lost.png"><script>for (const url of ["https://b.test/" + "lost", "/part?_=" + Date.now()]) fetch(url).then((r) => r.text())</script>`},
		page{URL: "http://a.test/part?_=1600000000000", Type: "text/plain", Body: "a part"},
	), browse.Options{})
	r.Open(r.URL + "/web/2005/a.test")
	for _, want := range []string{"1 of 1 embed missing, 2 requests missing or approximate", "https://b.test/lost: missing", "archived with another cache buster"} {
		r.Await(bannerText, want)
	}
}
