// Package growth_test gives the parsers of strangers' text ten times as much as usual.
package growth_test

import (
	"fmt"
	"net/http"
	"net/url"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/robots"
	"github.com/sheaf-archive/sheaf/internal/web/seeds"
	"github.com/sheaf-archive/sheaf/internal/web/sitemap"
)

// A job's input is its head, and then a line for each thing that parse is to find.
type job struct {
	name, head, line string
	usual            int
	parse            func(text string) (found int)
}

func linksIn(contentType string) func(string) int {
	return func(text string) int {
		page := &url.URL{Scheme: "https", Host: "a.test", Path: "/"}
		return len(links.Extract(links.Document{URL: page, Status: http.StatusOK, Header: http.Header{"Content-Type": {contentType}}, Body: strings.NewReader(text)}).Links)
	}
}

func seedsIn(text string) (found int) {
	for line, err := range seeds.Read(strings.NewReader(text)) {
		if err == nil && line.Fault == nil {
			found++
		}
	}
	return found
}

func entriesIn(text string) int {
	document, err := sitemap.Read(strings.NewReader(text + "</urlset>"))
	if err != nil {
		return 0
	}
	return len(document.Entries)
}

func jobs() []job {
	return []job{
		{"robots", "", "User-agent: *\nDisallow: /*%[1]d$\nSitemap: /%[1]d\n", 800, func(text string) int { return len(robots.Parse([]byte(text)).Sitemaps) }},
		{"sitemap", "<urlset>", "<url><loc>https://a.test/%d</loc><lastmod>2020-01-02</lastmod></url>", 5000, entriesIn},
		{"html", "", `<div><b><a href="/%d">text`, 2000, linksIn("text/html")},
		{"css", "", "a{b:url(/%d.png)}", 2000, linksIn("text/css")},
		{"script", "", `f("/%d.html");`, 2000, linksIn("text/javascript")},
		{"list", "Name;URL\n", "\"A, b\";https://s%d.test/\n", 2000, seedsIn},
		{"zone", "$ORIGIN nz.\n", "s%d IN NS a.test.\n", 2000, seedsIn},
	}
}

func (j job) cost(tb testing.TB, lines int) (bytes, seconds float64) {
	tb.Helper()
	var text strings.Builder
	text.WriteString(j.head)
	for i := range lines {
		fmt.Fprintf(&text, j.line, i)
	}
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	began := time.Now()
	if found := j.parse(text.String()); found != lines {
		tb.Fatalf("%s: found %d of %d", j.name, found, lines)
	}
	seconds = time.Since(began).Seconds()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc), seconds
}

// Slices and maps grow in steps, hence the margin. Quadratic work would give a hundred.
func TestTenTimesTheInputAllocatesAboutTenTimesAsMuch(t *testing.T) {
	for _, j := range jobs() {
		usual, _ := j.cost(t, j.usual)
		if large, _ := j.cost(t, 10*j.usual); large > 16*usual {
			t.Errorf("%s: %.1f times", j.name, large/usual)
		}
	}
}

func BenchmarkTenTimesTheInput(b *testing.B) {
	for _, j := range jobs() {
		b.Run(j.name, func(b *testing.B) {
			var usual, large float64
			for b.Loop() {
				_, first := j.cost(b, j.usual)
				_, second := j.cost(b, 10*j.usual)
				usual, large = usual+first, large+second
			}
			b.ReportMetric(large/usual, "times-as-long")
		})
	}
}
