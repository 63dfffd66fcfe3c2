package chromium

import (
	"io"
	"net/http"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"
)

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func attachment(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Disposition", "attachment")
	_, _ = io.WriteString(w, "a file")
}

func TestABadPageCostsOnlyItself(t *testing.T) {
	t.Parallel()
	const short = 5 * time.Second
	const grow = `<p style="height: 900px"><script>onscroll = () => document.body.insertAdjacentHTML("beforeend", "<p style='height: 900px'>")</script>`
	tests := []struct {
		name, path, page string
		limit            time.Duration
		problem          string
		// isRead means that the text and the screenshot are there all the same.
		isRead bool
		link   string
	}{
		{name: "no answer", path: "hang", limit: short, problem: "time limit"},
		{name: "never stops loading", page: `<script src="/hang"></script>`, limit: short, problem: "time limit"},
		{name: "an image never comes", page: `<img src="/hang">`, limit: 3 * short, problem: "never finished loading", isRead: true},
		{name: "never stops scrolling", page: grow, problem: "did not stop scrolling", isRead: true},
		{name: "loops", page: `<script>for (;;);</script>`, limit: short, problem: "time limit"},
		{name: "dialogs", page: `<script>alert(1); print(); if (confirm(2) || prompt(3)) fetch("/forbidden")</script>`, problem: "opened a dialog", isRead: true},
		{name: "dialogs without end", page: `<script>for (;;) alert(1)</script>`, problem: "kept opening dialogs"},
		{name: "windows", page: `<script>open("/forbidden")</script>`, problem: "open a window", isRead: true, link: "forbidden"},
		{name: "starts a download", page: `<a id=a download></a><script>a.href = "/file"; a.click(); a.remove()</script>`, problem: "download", isRead: true, link: "file"},
		{name: "is a download", path: "file", problem: "download"},
		{name: "fills its heap", page: `<script>for (const all = [];;) all.push(new Array(1e7).fill(0.5))</script>`, problem: "crashed"},
		{name: "fills buffers", page: `<script>for (const all = [];;) all.push(new Uint8Array(1e7).fill(1))</script>`, problem: "crashed"},
		{name: "fails to load", path: "abort", problem: "did not load"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			t.Parallel()
			if tt.name == "fills buffers" && runtime.GOOS != "linux" {
				t.Skip("memory is watched only on Linux")
			}
			s := sitePage("<p>Text" + tt.page)
			s.handlers = map[string]http.HandlerFunc{"/hang": hang, "/file": attachment, "/abort": abort}
			result := open(t, Visit{URL: "http://site.test/" + tt.path, Handler: s, TimeLimit: tt.limit})
			if !strings.Contains(result.Problem, tt.problem) || result.BrowserDied || result.IsCutShort == tt.isRead {
				t.Errorf("problem %q, browser died %t, cut short %t; want %q", result.Problem, result.BrowserDied, result.IsCutShort, tt.problem)
			}
			if tt.isRead && (result.Text != "Text" || result.Screenshot == nil) {
				t.Errorf("text %q and %d bytes of screenshot, want both", result.Text, len(result.Screenshot))
			}
			if tt.link != "" && !slices.Contains(result.Links, "http://site.test/"+tt.link) {
				t.Errorf("links %q, want %s", result.Links, tt.link)
			}
			if s.count("/forbidden") > 0 {
				t.Errorf("the page requested %q", s.requests())
			}
		})
	}
}

func TestAPageCannotHoldOnWhenItIsLeft(t *testing.T) {
	t.Parallel()
	s := sitePage(`<p>First<script>
		onbeforeunload = (event) => event.preventDefault();
		setTimeout(() => location.href = "/second", 100);
	</script>`)
	s.files["/second"] = `<p>Second<script>
		onbeforeunload = (event) => { event.preventDefault(); for (;;); };
		onpagehide = () => { navigator.sendBeacon("/goodbye"); for (;;); };
	</script>`
	result := openWell(t, Visit{Handler: s, MayFollow: func(*url.URL) bool { return true }})
	wantText(t, result, "Second")
	wantSet(t, "requests", s.requests(), "GET http://site.test/", "GET http://site.test/second")
}

func TestAPageThatReloadsForEverIsRead(t *testing.T) {
	t.Parallel()
	s := sitePage(`<p>Text<script>setTimeout(() => location.reload(), 50)</script>`)
	result := openWell(t, Visit{Handler: s})
	if result.Text != "Text" || result.MovedTo != "" || len(s.requests()) != 1+maxReloads {
		t.Errorf("text %q, moved to %q, after %q", result.Text, result.MovedTo, s.requests())
	}
}

func TestAFrameThatLoopsDoesNotHoldItsPage(t *testing.T) {
	t.Parallel()
	s := sitePage(`<p>Text<iframe src="//other.test/frame"></iframe>`)
	s.files["/frame"] = `<script>onload = () => setTimeout(() => { for (;;); })</script>`
	wantText(t, open(t, Visit{Handler: s}), "Text")
}
