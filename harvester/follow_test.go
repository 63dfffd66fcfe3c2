package harvester_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

func script(source string) http.HandlerFunc {
	return serve(http.StatusOK, source, "Content-Type", "text/javascript")
}

// pdfWithLink returns a file of one page with a link annotation.
func pdfWithLink(target string) string {
	objects := []string{
		"<< /Type /Catalog /Pages 2 0 R >>",
		"<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
		"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 99 99] /Annots [4 0 R] >>",
		"<< /Type /Annot /Subtype /Link /Rect [0 0 9 9] /A << /S /URI /URI (" + target + ") >> >>",
	}
	file := "%PDF-1.4\n"
	table := "xref\n0 5\n0000000000 65535 f \n"
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(file))
		file += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return file + table + fmt.Sprintf("trailer\n<< /Size 5 /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n", len(file))
}

func TestVideosModulesAndLinksInPDFsAreFollowed(t *testing.T) {
	const master = `#EXTM3U
#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",URI="audio.m3u8"
#EXT-X-STREAM-INF:BANDWIDTH=1,RESOLUTION=640x360,AUDIO="a"
low.m3u8
#EXT-X-STREAM-INF:BANDWIDTH=2,RESOLUTION=1280x720,AUDIO="a"
high.m3u8
`
	const manifest = `<MPD mediaPresentationDuration="PT4S"><Period><AdaptationSet mimeType="video/mp4">
		<SegmentTemplate media="$RepresentationID$-$Number$.m4s" duration="2"/>
		<Representation id="low" height="360"/><Representation id="high" height="720"/></AdaptationSet></Period></MPD>`
	w := newWeb(t, pages{
		"/": html(`<script type=importmap>{"imports": {"app": "/app", "lib/": "/vendor/lib/"}}</script>
			<script>play("http://cdn.test/master.m3u8")</script><video src=/v.mpd></video><a href=/a.pdf></a><a href=/moved.pdf></a>`),
		"/app":                        script(`import x from "lib/util"`),
		"http://cdn.test/master.m3u8": serve(http.StatusOK, master),
		"http://cdn.test/high.m3u8":   serve(http.StatusOK, "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\nv1.ts\n"),
		"http://cdn.test/audio.m3u8":  serve(http.StatusOK, "#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXTINF:2,\na1.ts\n"),
		"/v.mpd":                      serve(http.StatusOK, manifest, "Content-Type", "application/dash+xml"),
		"/a.pdf":                      serve(http.StatusOK, pdfWithLink("http://site.test/cited#top")),
		"/moved.pdf":                  serve(http.StatusOK, strings.Replace(pdfWithLink("relative"), "1 0 obj", "% wrong offsets\n1 0 obj", 1)),
	})
	w.crawl(harvester.Options{})
	w.wantAsked(`/ /app /vendor/lib/util /v.mpd /high-1.m4s /high-2.m4s /a.pdf /cited /moved.pdf /relative
		http://cdn.test/master.m3u8 http://cdn.test/high.m3u8 http://cdn.test/audio.m3u8 http://cdn.test/v1.ts http://cdn.test/a1.ts`)
}

func (w *web) countAsked(part string) (count int) {
	for _, url := range w.asked() {
		if strings.Contains(url, part) {
			count++
		}
	}
	return count
}

func quoted(format string, count int) string {
	var list strings.Builder
	for i := range count {
		fmt.Fprintf(&list, `"`+format+`",`, word(i))
	}
	return list.String()
}

func TestGuessingStopsAfterAFewFailuresAndIsNotRepeated(t *testing.T) {
	for name, notFound := range map[string]http.HandlerFunc{"a 404": http.NotFound, "a 403": serve(http.StatusForbidden, ""), "a soft 404": html("Not found")} {
		t.Run(name, func(t *testing.T) {
			w := newWeb(t, pages{
				"/":          html(`<script src=/app.js></script>` + linksTo("/later")),
				"/app.js":    script(quoted("unicode/%s.png", 1500) + quoted("/icons/%s.png", 30) + quoted("/api/%s/list.json", 100) + `import("./chunk.js")`),
				"/later":     html(`<img src=/unicode/a.png><img src=/unicode/bjj.png>`),
				"/icons/*":   serve(http.StatusOK, "icon", "Content-Type", "image/png"),
				"/unicode/*": notFound,
				"/api/*":     notFound,
			})
			w.crawl(harvester.Options{})
			if failed, icons := w.countAsked("/unicode/"), w.countAsked("/icons/"); failed != 5+2 || icons != 30 {
				t.Errorf("%d requests for the wrong pattern and %d for the right one, want 5 guesses and 2 embeds, and all 30", failed, icons)
			}
			if scattered := w.countAsked("/api/"); scattered > 80 {
				t.Errorf("%d of 100 wrong guesses, each of its own pattern, were requested", scattered)
			}
			w.request("/chunk.js") // an import is no guess
			w.wantFate("/unicode/b.png", crawllog.FateLeftOut, "Cause:guess", "Digest: ")
			w.wantFate("/unicode/baa.png", crawllog.FateLeftOut, "other guesses like http://site.test/unicode/*.png")

			w.set(pages{"/later": html("")})
			w.crawl(harvester.Options{})
			if again := w.countAsked("/unicode/") + w.countAsked("/api/"); again > 1 {
				t.Errorf("the next harvest guessed %d times, want at most the one that had been an embed: %.300q", again, w.asked())
			}
		})
	}
}

func TestADeadLinkOnACrawledSiteIsRetriedOnceAndThenWaits(t *testing.T) {
	w := newWeb(t, pages{"/": html(linksTo("/dead", "/late"))})
	w.crawl(harvester.Options{})
	w.set(pages{"/late": echo})
	w.crawl(harvester.Options{})
	w.wantAsked("/ /dead /late")
	w.crawl(harvester.Options{})
	w.wantAsked("/ /late")
	w.wantFate("/dead", crawllog.FateMissing, "is not requested again before")

	w.crawl(harvester.Options{Full: true})
	w.wantAsked("/ /dead /late")
	w.crawl(harvester.Options{Collection: "second"})
	w.wantAsked("/ /dead /late")
}

func TestARepeatHarvestOfACooperatingSiteSkipsItsDeadLinks(t *testing.T) {
	var dead []string
	for i := range 439 {
		dead = append(dead, fmt.Sprint("/dead", i))
	}
	w, o := cooperating(t)
	w.set(pages{"/dead*": http.NotFound})
	o.set(func() { o.put("links.html", linksTo(dead...)) })
	auto := harvester.Options{Mode: harvester.ModeAuto}
	w.crawl(auto)
	w.crawl(auto)
	if w.summary.Requests > 25 || w.summary.Missing < len(dead) {
		t.Errorf("%d requests, and %d URLs reported as not found, want at most 25 and all %d", w.summary.Requests, w.summary.Missing, len(dead))
	}

	o.set(func() { o.put("dead7", "alive") })
	w.crawl(auto)
	if fates := w.summary.New + w.summary.Changed; fates != 1 {
		t.Errorf("%d captures after the endpoint listed a dead link, want 1", fates)
	}
}

func TestAWholeHarvestAsksOnceForThePagesThatItNoLongerReaches(t *testing.T) {
	w := newWeb(t, pages{
		"/":  html(linksTo("/removed", "/unlinked", "/token?1", "/excluded") + "<img src=/logo.png>"),
		"/*": dynamic(func(r *http.Request) string { return r.RequestURI }), "/robots.txt": http.NotFound, "/sitemap.xml": http.NotFound,
	})
	w.crawl(harvester.Options{})
	w.set(pages{"/": html("empty"), "/removed": http.NotFound})

	w.crawl(harvester.Options{MaxHops: new(1)})
	w.wantAsked("/")
	w.crawl(harvester.Options{Collection: "second"})
	w.wantAsked("/")

	whole := harvester.Options{ExcludeRegex: []string{"excluded"}}
	w.crawl(whole)
	w.wantAsked("/ /removed /unlinked /token?1")
	w.wantFate("/removed", crawllog.FateDeleted, "Hops:H")
	w.wantFate("/unlinked", crawllog.FateUnchanged)
	w.crawl(whole)
	w.wantAsked("/ /unlinked")
}
