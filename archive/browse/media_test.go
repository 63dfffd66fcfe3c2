package browse_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sheaf-archive/sheaf/archive/browse"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const samplePDF = "%PDF-1.4\n1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj\n2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj\n" +
	"3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 200 200]>> endobj\ntrailer <</Root 1 0 R>>\n%%EOF\n"

func sampleVideo(t *testing.T) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "film.webm")
	ffmpeg := testkit.Program(t, "ffmpeg", "Debian's ffmpeg")
	testkit.Must(t, exec.CommandContext(t.Context(), ffmpeg, "-nostdin", "-f", "lavfi", "-i", "testsrc=size=64x64:rate=2:d=30", "-c:v", "libvpx", file).Run())
	return testkit.ReadFile(t, file)
}

func TestMediaAndControlsWork(t *testing.T) {
	testkit.Slow(t)
	r := enter(t, archivetest.New(t,
		page{URL: "http://a.test/dir/", Body: `<base href="http://town.test"><img src="i.svg">`},
		page{URL: "http://town.test/", Body: `<svg width=20 height=20><use href="/icons.svg#i"/></svg>
			<video src="http://media.test/film" preload=auto><track default src="http://town.test/film.vtt"></video>
			<button onclick="document.querySelector('video').requestFullscreen()">fullscreen</button>
			<a href="http://town.test/notes.txt" download="saved.txt">save</a> <a href="mailto:clerk@town.test">write</a>`},
		page{URL: "http://town.test/i.svg", Type: "image/svg+xml", Body: dot},
		page{URL: "http://town.test/icons.svg", Type: "image/svg+xml", Body: `<svg xmlns="http://www.w3.org/2000/svg"><rect id="i" width="9" height="9"/></svg>`},
		page{URL: "http://media.test/film", Type: "video/webm", Body: sampleVideo(t)},
		page{URL: "http://town.test/film.vtt", Type: "text/vtt", Body: "WEBVTT\n\n00:20.000 --> 00:25.000\nThe tide turns\n"},
		page{URL: "http://town.test/notes.txt", Type: "text/plain", Body: "notes"},
		page{URL: "http://town.test/embed", Body: `<p style="height: 100px; margin: 0"></p><embed src="/minutes" type="application/pdf" width=300 height=200>`},
		page{URL: "http://town.test/object", Body: `<object data="/minutes" width=310 height=200>Get a viewer</object>`},
		page{URL: "http://a.test/frames", Body: `<iframe src="/frame" width=500 height=400></iframe>`},
		page{URL: "http://a.test/frame", Body: `<iframe src="http://town.test/minutes"></iframe>`},
		page{URL: "http://town.test/minutes", Type: "application/pdf", Body: samplePDF},
		page{URL: "http://town.test/japanese", Body: "<p>\x93\xFA\x96\x7B\x8C\xEA\x82\xCC\x83\x79\x81\x5B\x83\x57\x82\xC5\x82\xB7\x81\x42\x82\xB1\x82\xF1\x82\xC9\x82\xBF\x82\xCD"},
		page{URL: "http://town.test/flawed", Body: "<meta charset=utf-8><p>caf\xC3\xA9 \xFF na\xC3\xAFve"},
	), browse.Options{})

	t.Run("a base with no path", func(t *testing.T) {
		for _, modifier := range []string{"", "sb_"} {
			r.tab(t, "/web/2005"+modifier+"/a.test/dir/").AwaitInFrame("document.images[0].naturalWidth", "7")
		}
	})
	t.Run("encodings", func(t *testing.T) {
		r.tab(t, "/web/2005/town.test/japanese").AwaitInFrame(visibleText, "日本語のページです")
		r.tab(t, "/web/2005/town.test/flawed").AwaitInFrame(visibleText, "café \uFFFD naïve")
	})
	t.Run("controls", func(t *testing.T) {
		tab := r.tab(t, "/web/2005/town.test")
		tab.AwaitInFrame(`document.querySelector("use").getBBox().width`, "9")
		tab.AwaitInFrame(`(video = document.querySelector("video")).seekable.end(0)`, "30")
		tab.TextInFrame("video.currentTime = 22")
		tab.AwaitInFrame("!video.seeking && video.textTracks[0].activeCues[0].text", "The tide turns")
		tab.ClickText("save")
		if got := tab.AwaitDownload(); got.Name != "saved.txt" || got.Content != "notes" {
			t.Errorf("the download is %+v", got)
		}
		tab.ClickText("write")
		tab.ClickText("fullscreen")
		tab.AwaitInFrame("document.fullscreenElement.localName", "video")
		tab.Await(`document.querySelector(".alert").hidden + " " + `+address, "true "+in2005+"http://town.test/ ")
	})
	t.Run("PDFs", func(t *testing.T) {
		const viewer = `document.querySelector("pdf-viewer").shadowRoot.querySelector("viewer-toolbar").docLength + " page"`
		r.tab(t, "/web/2005/town.test/minutes").AwaitInAnyFrame(viewer, "1 page")
		tab := r.tab(t, "/web/2005/town.test/embed")
		tab.AwaitInAnyFrame(viewer, "1 page")
		tab.Await(`(({ offsetLeft, offsetTop, offsetWidth }) => [offsetLeft, offsetTop, offsetWidth])(document.querySelector(".overlay"))`, "8,108,300")
		// The viewer is outside the sandbox, so the page must not be able to reach into it.
		tab.AwaitInFrame(`(() => { try { return window["t" + "op"][1].document } catch (error) { return error.name } })()`, "SecurityError")
		r.tab(t, "/web/2005/town.test/object").Await(`document.querySelector(".overlay").offsetWidth`, "310")
		r.tab(t, "/web/2005/a.test/frames").AwaitInAnyFrame(viewer, "1 page")
	})
	r.WantNoEscape()
}
