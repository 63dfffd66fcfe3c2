package browse_test

import (
	"fmt"
	"image"
	"image/png"
	"mime"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/browsertest"
)

// The page has 100 embeds, of about 3 MB together.
const (
	benchImages  = 70
	benchSheets  = 10
	benchScripts = 20
	benchEmbeds  = benchImages + benchSheets + benchScripts
)

// BenchmarkLoadingAPageOf100Embeds loads a page in Chromium from a file server
// and from an archive in turn. Run it with a count, such as -benchtime 21x.
func BenchmarkLoadingAPageOf100Embeds(b *testing.B) {
	const staticHost = "static.localhost"
	site := siteOfEmbeds(b)
	var captures []archivetest.Page
	for name, content := range site {
		captures = append(captures, archivetest.Page{URL: "http://a.test/" + name, Type: mime.TypeByExtension(path.Ext(name)), Body: content})
	}
	replay := defaultHandler(b, archivetest.New(b, captures...))
	static := http.FileServer(http.Dir(site.Write(b, b.TempDir())))

	// The browser reaches only one port, so both share it.
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if strings.HasPrefix(r.Host, staticHost+":") {
			static.ServeHTTP(w, r)
			return
		}
		replay.ServeHTTP(w, r)
	}))
	b.Cleanup(server.Close)
	loader := pageLoader{b: b, browser: browsertest.Watch(b, server.URL), requests: &requests}
	staticURL := strings.Replace(server.URL, "127.0.0.1", staticHost, 1) + "/page.html"
	replayURL := server.URL + "/web/2005/http://a.test/page.html"

	// A new browser's first load is slow, whatever it loads.
	loader.load(staticURL, (*browsertest.Watched).Text)
	var staticTimes, replayTimes []float64
	for b.Loop() {
		staticTimes = append(staticTimes, loader.load(staticURL, (*browsertest.Watched).Text))
		replayTimes = append(replayTimes, loader.load(replayURL, (*browsertest.Watched).TextInFrame))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(medianOf(staticTimes), "static-ms")
	b.ReportMetric(medianOf(replayTimes), "replay-ms")
	b.ReportMetric(medianOf(replayTimes)/medianOf(staticTimes), "replay/static")
	b.ReportMetric(replayTimes[0], "first-replay-ms")
}

type pageLoader struct {
	b        *testing.B
	browser  *browsertest.Watched
	requests *atomic.Int64
}

// load returns the milliseconds from the start of a navigation, with an empty
// HTTP cache, to the load event of the document in which inPage evaluates.
func (l pageLoader) load(url string, inPage func(*browsertest.Watched, string) string) float64 {
	tab := l.browser.NewTab()
	defer tab.Close()
	_, err := chromedp.Call(tab.Tab, network.ClearBrowserCache, cdp.Empty{})
	testkit.Must(l.b, err)
	// Reports of requests would slow the top page, but not a frame of another site.
	_, err = chromedp.Call(tab.Tab, network.Disable, cdp.Empty{})
	testkit.Must(l.b, err)
	l.requests.Store(0)

	tab.Open(url)
	loaded := l.number(inPage(tab, "loadedAt"))
	began := l.number(tab.Text("performance.timeOrigin"))

	const working = `[
		[...document.images].filter((image) => image.naturalWidth > 0).length,
		[...document.querySelectorAll("p")].filter((p) => getComputedStyle(p).order == "1").length,
		scriptsRun,
	].join(" ")`
	if got, want := inPage(tab, working), fmt.Sprint(benchImages, benchSheets, benchScripts); got != want {
		l.b.Fatalf("%s: the images, style sheets and scripts that work are %s, want %s", url, got, want)
	}
	if got := l.requests.Load(); got <= benchEmbeds {
		l.b.Fatalf("%s took only %d requests, so a cache was not empty", url, got)
	}
	return loaded - began
}

func (l pageLoader) number(text string) float64 {
	number, err := strconv.ParseFloat(text, 64)
	testkit.Must(l.b, err)
	return number
}

func medianOf(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// siteOfEmbeds returns page.html and its embeds.
func siteOfEmbeds(b *testing.B) testkit.Files {
	b.Helper()
	site := testkit.Files{}
	var markup strings.Builder
	markup.WriteString(`<!doctype html><meta charset="utf-8"><title>Embeds</title><link rel="icon" href="data:,">
		<script>
		var scriptsRun = 0;
		var loadedAt = new Promise((resolve) => addEventListener("load", () => resolve(performance.timeOrigin + performance.now())));
		</script>`)
	for i := range benchSheets {
		name := fmt.Sprintf("styles/%d.css", i)
		site[name] = sheetOfSize(i, 5_000+i*5_000)
		fmt.Fprintf(&markup, `<link rel="stylesheet" href="/%s">`, name)
	}
	for i := range benchScripts {
		name := fmt.Sprintf("scripts/%d.js", i)
		site[name] = scriptOfSize(i, 4_000+i*i*400)
		fmt.Fprintf(&markup, `<script defer src="/%s"></script>`, name)
	}
	for i := range benchImages {
		name := fmt.Sprintf("images/%d.png", i)
		site[name] = noisyPNG(b, byte(i), 40+3*i)
		fmt.Fprintf(&markup, `<p id="p%d"><img src="/%s" alt=""> <a href="http://a.test/story/%d">%s</a></p>`, i, name, i, strings.Repeat("A caption. ", 40))
	}
	site["page.html"] = markup.String()
	return site
}

// sheetOfSize styles the paragraph of its number. Its other rules match nothing.
func sheetOfSize(number, size int) string {
	var sheet strings.Builder
	fmt.Fprintf(&sheet, "#p%d{order:1}.logo{background:url(http://a.test/images/%d.png)}", number, number)
	for i := 0; sheet.Len() < size; i++ {
		fmt.Fprintf(&sheet, ".card-%d-%d>a:hover{margin:0 %dpx;color:#%06x;display:flex}", number, i, i%40, i*997)
	}
	return sheet.String()
}

// scriptOfSize looks like a minified bundle. One in four reads its host name, which replay must rewrite.
func scriptOfSize(number, size int) string {
	var script strings.Builder
	script.WriteString(`(function(){"use strict";const m={api:"https://api.a.test/v1/"};`)
	if number%4 == 0 {
		script.WriteString(`m.isLive=location.hostname==="a.test";`)
	}
	for i := 0; script.Len() < size; i++ {
		fmt.Fprintf(&script, `m.f%d=function(e,t){const n=e.items.filter(r=>r.id>%d&&/^a\d+/.test(r.name));return n.length?t.render("row-%d",{rows:n}):null};`, i, i, number)
	}
	script.WriteString("window.scriptsRun++})();")
	return script.String()
}

// noisyPNG returns a square picture of about one byte a pixel.
func noisyPNG(b *testing.B, seed byte, side int) string {
	b.Helper()
	picture := image.NewGray(image.Rect(0, 0, side, side))
	copy(picture.Pix, testkit.Noise(seed, len(picture.Pix)))
	var encoded strings.Builder
	testkit.Must(b, png.Encode(&encoded, picture))
	return encoded.String()
}
