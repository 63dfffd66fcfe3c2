package harvester_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester"
)

func TestARepeatHarvestSkipsStandingRedirectsAndTrackingPixels(t *testing.T) {
	moved := func(to string) http.HandlerFunc { return serve(http.StatusMovedPermanently, "", "Location", to) }
	pixel := serve(http.StatusOK, "GIF89a", "Content-Type", "image/gif")
	photo := serve(http.StatusOK, "GIF89a"+strings.Repeat("x", 200), "Content-Type", "image/gif")
	counter := serve(http.StatusOK, "count(7)", "Content-Type", "text/javascript")
	const unchanged, changed, unlisted = "same.html", "edited.html", "feed"
	tests := []struct {
		name, embeddedIn, url string
		answer                http.HandlerFunc
		wantSkipped           bool
	}{
		{"a short link", unchanged, "/?p=1", moved("/a"), true},
		{"a short link on a changed page", changed, "/?p=2", moved("/a"), false},
		{"a short link on an unlisted page", unlisted, "/?p=3", moved("/a"), false},
		{"another spelling", unlisted, "/a/", moved("/a"), true},
		{"another spelling of an unlisted page", unlisted, "/feed/", moved("/feed"), false},
		{"a temporary redirect", unchanged, "/b/", redirect("/b"), false},
		{"a pixel", unchanged, "/pixel?1700000001", pixel, true},
		{"a pixel on a changed page", changed, "/pixel?1700000002", pixel, false},
		{"a placeholder", unchanged, "/avatar?id=3", pixel, false},
		{"a webcam", unchanged, "/camera?1700000003", photo, false},
		{"a small script", unchanged, "/counter?1700000004", counter, false},
	}

	w, o := cooperating(t)
	bodies := map[string]string{}
	for _, tt := range tests {
		w.set(pages{tt.url: tt.answer})
		bodies[tt.embeddedIn] += `<img src="` + tt.url + `">`
	}
	w.set(pages{"/": html(linksTo("/" + unlisted)), "/" + unlisted: html(bodies[unlisted])})
	o.set(func() {
		o.put(unchanged, bodies[unchanged])
		o.put(changed, bodies[changed])
	})
	auto := harvester.Options{Mode: harvester.ModeAuto}
	w.crawl(auto)
	first := w.asked()
	o.set(func() { o.put(changed, bodies[changed]+"<p>An edit") })
	w.crawl(auto)
	repeat := w.asked()

	for _, tt := range tests {
		if !slices.Contains(first, tt.url) {
			t.Errorf("%s: the first harvest did not request %s", tt.name, tt.url)
		}
		if skipped := !slices.Contains(repeat, tt.url); skipped != tt.wantSkipped {
			t.Errorf("%s: %s skipped is %t, want %t", tt.name, tt.url, skipped, tt.wantSkipped)
		}
	}
}
