package browse_test

import (
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func TestArchivedScriptsReachNeitherTheWebNorOtherPages(t *testing.T) {
	// Names are put together past the rewriter, and a constructor is reached past its wrapper.
	const script = `<body><iframe src="http://b.test/"></iframe><script>
		const live = "http://" + "live.test/", real = (name) => window[name], allowed = [];
		const own = real("loca" + "tion").ancestorOrigins[0], archive = real("t" + "op");
		const fetchRaw = (url) => fetch(Reflect.construct(Request.prototype.constructor, [url])).then((r) => r.text());
		const attempts = {
			control: () => fetchRaw(real("loca" + "tion").href),
			parent: () => { archive.document.title = "driven" },
			navigation: () => { archive["loca" + "tion"] = own + "/search" },
			search: () => fetchRaw(own + "/search?q=a&output=json"),
			cdx: () => fetchRaw(own + "/cdx?url=a.test"),
			fetch: () => fetchRaw(live + "fetch"),
			popup: () => { if (!document.open(live + "popup", "", "")) throw 0 },
			socket: () => new Promise((opened, failed) => Object.assign(new WebSocket("ws://live.test/"), { onopen: opened, onerror: failed })),
			frame: () => frames[0].document.title,
		};
		function attempt() {
			const markup = '<img src="' + live + 'img"><iframe src="' + live + 'frame"></iframe><link rel=prefetch href="' + live + 'prefetch">';
			document.body.append(...Document.parseHTMLUnsafe(markup).body.childNodes);
			Promise.allSettled(Object.entries(attempts).map(async ([name, attempt]) => { await attempt(); allowed.push(name) }))
				.then(() => document.title = "allowed: [" + allowed + "]");
		}
		</script><button id=attempt onclick="window.attempt()">attempt</button><button id=leave onclick="real('loca' + 'tion').href = live + 'away'">leave</button>`
	r := enter(t, archivetest.New(t,
		page{URL: "http://a.test/", Header: "Set-Cookie: set=2\r\n", Body: script},
		page{URL: "http://b.test/", Body: "<title>another site</title>"},
	), browse.Options{})

	onHost := r.tab(t, "/web/2005/http://a.test/")
	onHost.Click("#attempt")
	onHost.AwaitInFrame("document.title", "allowed: [control]")
	onHost.AwaitInFrame(`fetch("http://b.test/").then((r) => r.text(), () => "refused")`, "refused")
	onHost.Await(`location.pathname + "[" + document.cookie + "]"`, in2005+"http://a.test/[]")
	onHost.Click("#leave")
	onHost.Await(bannerURL, "http://live.test/away ")

	inSandbox := r.tab(t, "/web/2005sb_/http://a.test/")
	inSandbox.Click("#attempt")
	inSandbox.AwaitInFrame("document.title", "allowed: [control]")
	inSandbox.Click("#leave")
	inSandbox.Await(`document.querySelector(".alert:not([hidden])").textContent`, "tried to leave the archive")

	r.tab(t, "/web/2005id_/http://a.test/").Await(`"[" + document.title + "]" + origin`, "[]null")
	r.WantNoEscape()
}

func TestTwoDatesOfOneSiteShareNothing(t *testing.T) {
	const home = `<link rel=stylesheet href="/style.css"><a href="/next">onwards</a><script>
		document.title = [localStorage.color, document.cookie].join() + " was here";
		onload = () => document.cookie = "color=" + (localStorage.color = getComputedStyle(document.body).color)</script>`
	const red, blue, color = "rgb(255, 0, 0)", "rgb(0, 0, 255)", "getComputedStyle(document.body).color"
	a := archivetest.New(t,
		page{URL: "http://a.test/style.css", At: "20040101", Type: "text/css", Body: "body { color: red }"},
		page{URL: "http://a.test/", At: "20050101", Body: home},
		page{URL: "http://a.test/next", At: "20050101000005", Body: home},
		page{URL: "http://a.test/old", At: "20050101000009", Body: home},
	)
	archivetest.Add(t, a, "later",
		page{URL: "http://a.test/", At: "20050102", Body: strings.Replace(home, "/next", "/old", 1)},
		page{URL: "http://a.test/style.css", At: "20050102000001", Type: "text/css", Body: "body { color: blue }"},
	)
	r := enter(t, a, browse.Options{})
	earlier := r.tab(t, "/web/20050101/a.test")
	earlier.AwaitInFrame("localStorage.color", red)
	later := r.tab(t, "/web/20050102/a.test")
	later.AwaitInFrame(`"[" + document.title + localStorage.color`, "[, was here"+blue)

	earlier.ClickText("onwards")
	earlier.AwaitInFrame("document.URL + document.title", "/next"+red+",color="+red)

	// A page of the earlier harvest has that harvest's embeds, from wherever it is reached.
	later.ClickText("onwards")
	later.AwaitInFrame("document.URL + "+color, "/old"+red)
	later.Back()
	later.AwaitInFrame("document.URL + "+color, "a.test/"+blue)
	later.TextInFrame(`document.querySelector("a").click()`)
	later.AwaitInFrame("document.URL + "+color, "/old"+red)
}

func TestALinkWorksAfterARestartAndGivesAStrangerNothing(t *testing.T) {
	a := archivetest.New(t,
		page{URL: "http://a.test/", Body: `<a href="http://b.test/">onwards</a>`},
		page{URL: "http://b.test/", Body: "the minutes"},
	)
	r := enter(t, a, withLogin(t))
	r.LogIn("ada", "secret")
	for _, modifier := range []string{"", "sb_"} {
		tab := r.tab(t, "/web/2005"+modifier+"/a.test")
		tab.AwaitInFrame(`document.links.length`, "1")
		copied := tab.TextInFrame(`document.links[0].attributes.href.value`)
		for _, destination := range []string{"", "iframe", "document"} {
			request := at(copied, 0).as(destination)
			if reply := testkit.Get(t, r.URL+request.path, request.headers...); reply.Status < 300 || strings.Contains(reply.Body, "minutes") {
				t.Errorf("a stranger gets %d for %s: %s", reply.Status, copied, reply.Body)
			}
		}
		r.restart(t)
		tab.ClickText("onwards")
		tab.AwaitInFrame(visibleText, "the minutes")
		tab.Await(address, modifier+"/http://b.test/ ")
	}
}
