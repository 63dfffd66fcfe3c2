package browse_test

import (
	"testing"

	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/testkit/browsertest"
)

func awaitPlace(tab *browsertest.Watched, stamp, url string) {
	tab.Await(address, "/web/"+stamp+"/"+url+" ")
	tab.Await(bannerURL, url+" ")
}

func TestTheAddressAndTheBannerFollowTheReader(t *testing.T) {
	const home = `<title>Home</title><a href="next">a link</a> <a href="/moved">a redirect</a> <a href="dot.svg">an image</a> <a href="notes.txt">a text</a>
		<a href="http://b.test/never">nothing</a> <a href="next" target=_blank>a tab</a> <a href="#end">a fragment</a>
		<button onclick="location.href = 'http://a.test/' + 'next'">a script</button>
		<form action="http://a.test/find"><input name=q value=x><button>a form</button></form>
		<p style="height: 3000px"><p id=end>the end`
	const router = `<button onclick="history.pushState(null, '', location.origin + '/app/route?a=1'); render()">a route</button><main></main>
		<script>const render = onpopstate = () => document.querySelector("main").textContent = "at " + location.pathname + "."; render()</script>`
	r := enter(t, archivetest.New(t,
		page{URL: "http://a.test/", Body: home},
		page{URL: "http://a.test/next", At: "2006", Body: "<title>Next</title>the next page"},
		page{URL: "http://a.test/moved", Status: 302, Header: "Location: http://b.test/minutes.pdf\r\n"},
		page{URL: "http://b.test/minutes.pdf", Type: "application/pdf", Body: samplePDF},
		page{URL: "http://a.test/dot.svg", Type: "image/svg+xml", Body: dot},
		page{URL: "http://a.test/notes.txt", Type: "text/plain", Body: "notes"},
		page{URL: "http://a.test/find?q=x", Body: "found"},
		page{URL: "http://a.test/app/", Body: router},
		page{URL: "http://a.test/frames", Body: `<frameset cols="50%,50%"><frame src="menu"><frame name=main src="find?q=x"></frameset>`},
		page{URL: "http://a.test/menu", Body: `<a href="inner" target=main>a sibling</a> <a href="javascript:void(parent.main.location = '/inner')">by script</a> <a href="/" target=_top>the top</a>
			<a href="/moved" target=main>a PDF</a> <a href="/dot.svg" target=main>an image</a>`},
		page{URL: "http://a.test/framed", Body: `<iframe src="/advert"></iframe><iframe src="/list"></iframe><script>document.querySelector("[src='/list']").contentWindow.name</script>`},
		page{URL: "http://a.test/advert", Body: `<meta http-equiv=refresh content="0; url=/find?q=x">`},
		page{URL: "http://a.test/list", Body: `<a href="/inner">within</a>`},
		page{URL: "http://a.test/inner", Body: "the inner page"},
	), browse.Options{})
	const stamp = "20050101000000"

	for link, want := range map[string][2]string{
		"a link":     {"20060101000000", "http://a.test/next"},
		"a script":   {"20060101000000", "http://a.test/next"},
		"a redirect": {stamp, "http://b.test/minutes.pdf"},
		"an image":   {stamp, "http://a.test/dot.svg"},
		"a text":     {stamp, "http://a.test/notes.txt"},
		"a form":     {stamp, "http://a.test/find?q=x"},
		"nothing":    {"2005", "http://b.test/never"},
	} {
		t.Run(link, func(t *testing.T) {
			tab := r.tab(t, "/web/2005/a.test")
			awaitPlace(tab, stamp, "http://a.test/")
			tab.ClickText(link)
			awaitPlace(tab, want[0], want[1])
			tab.Back()
			awaitPlace(tab, stamp, "http://a.test/")
			tab.AwaitInFrame("document.readyState", "complete")
			tab.Forward()
			awaitPlace(tab, want[0], want[1])
		})
	}

	t.Run("a tab", func(t *testing.T) {
		tab := r.tab(t, "/web/2005/a.test")
		tab.ClickText("a tab")
		opened := tab.OpenedTab()
		awaitPlace(opened, "20060101000000", "http://a.test/next")
		opened.ClickText("Cite")
		opened.Await(`document.querySelector(":popover-open").innerText`,
			"“Next”. http://a.test/next. Archived on 1 Jan 2006, 00:00:00 UTC at "+r.URL+"/web/20060101000000/http://a.test/next")
	})

	t.Run("a fragment", func(t *testing.T) {
		tab := r.tab(t, "/web/2005/a.test")
		tab.ClickText("a fragment")
		tab.Await(address, in2005+"http://a.test/#end ")
		shared := r.tab(t, in2005+"http://a.test/#end")
		shared.AwaitInFrame("location.hash + (scrollY > 0)", "#endtrue")
		shared.Await(address, in2005+"http://a.test/#end ")
	})

	t.Run("a route", func(t *testing.T) {
		tab := r.tab(t, "/web/2005/a.test/app/")
		tab.ClickText("a route")
		tab.Await(address, in2005+"http://a.test/app/route?a=1#")
		tab.Await(bannerText, "has no capture of its own")
		cited := tab.Text(address)
		shared := r.tab(t, cited[:len(cited)-1])
		shared.AwaitInFrame(visibleText, "at /app/route.")
		shared.Await(address, cited)
		tab.Back()
		awaitPlace(tab, stamp, "http://a.test/app/")
	})

	for _, link := range []string{"a sibling", "by script"} {
		t.Run("a frameset, "+link, func(t *testing.T) {
			tab := r.tab(t, "/web/2005/a.test/frames")
			tab.AwaitInAnyFrame(visibleText, "found")
			tab.ClickText(link)
			tab.Await(address, in2005+"http://a.test/inner#")
			tab.Await(bannerURL, "http://a.test/inner ")
			cited := tab.Text(address)
			shared := r.tab(t, cited[:len(cited)-1])
			shared.AwaitInFrame("frames.main.document.body.innerText", "the inner page")
			shared.Await(address, cited)
			tab.Back()
			awaitPlace(tab, stamp, "http://a.test/frames")
			tab.ClickText("the top")
			awaitPlace(tab, stamp, "http://a.test/")
		})
	}

	t.Run("a PDF in a frameset", func(t *testing.T) {
		tab := r.tab(t, "/web/2005/a.test/frames")
		tab.ClickText("a PDF")
		awaitPlace(tab, stamp, "http://b.test/minutes.pdf")
	})

	t.Run("an image in a frameset", func(t *testing.T) {
		tab := r.tab(t, "/web/2005/a.test/frames")
		tab.ClickText("an image")
		awaitPlace(tab, stamp, "http://a.test/dot.svg")
	})

	t.Run("an inline frame", func(t *testing.T) {
		tab := r.tab(t, "/web/2005/a.test/framed")
		tab.AwaitInAnyFrame(visibleText, "found")
		awaitPlace(tab, stamp, "http://a.test/framed")
		tab.ClickText("within")
		tab.Await(address, in2005+"http://a.test/inner#")
	})
	r.WantNoEscape()
}

func TestAFormIsAnsweredOnlyAsItWasCaptured(t *testing.T) {
	a := archivetest.New(t, page{URL: "http://a.test/", Body: `<form method=post action="/find"><button name=q value=ferry>known</button><button name=q value=bus>unknown</button></form>`})
	archivetest.Add(t, a, "forms", page{URL: "http://a.test/find", Body: "two ferries", Request: archivetest.Request{Method: "POST", Type: "application/x-www-form-urlencoded", Body: "q=ferry"}})
	r := enter(t, a, browse.Options{})
	r.Open(r.URL + "/web/2005/a.test")
	r.Click("[value=ferry]")
	r.AwaitInFrame(visibleText, "two ferries")
	r.Await(bannerText, "the response to a POST request")
	r.Back()
	r.Click("[value=bus]")
	r.AwaitInFrame(visibleText, "no response to this POST request")
}

func TestABrowserThatCannotReachTheReplayHostsGetsTheSandbox(t *testing.T) {
	r := enter(t, history(t), browse.Options{ReplayDomain: "unreachable.test"})
	r.Open(r.URL + "/web/2005/a.test")
	r.Await(bannerText, "runs in a sandbox")
	r.AwaitInFrame(visibleText, "The levee is low")
}
