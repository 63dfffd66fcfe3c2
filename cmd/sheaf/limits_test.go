//go:build linux

package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// bomb returns gzip that unpacks to a beginning, and then to a gigabyte of one filler.
func bomb(t *testing.T, beginning, filler string) string {
	t.Helper()
	pack := func(text string) string {
		var out strings.Builder
		w := gzip.NewWriter(&out)
		_, err := io.WriteString(w, text)
		testkit.Must(t, err)
		testkit.Must(t, w.Close())
		return out.String()
	}
	return pack(beginning) + strings.Repeat(pack(strings.Repeat(filler, 1<<20/len(filler))), 1024)
}

// hostileSite answers each host with its own kind of excess.
func hostileSite(t *testing.T) (address string) {
	t.Helper()
	page := bomb(t, "<title>a</title>", "<div>")
	const envelope = `<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/"><responseDate>2020-01-01T00:00:00Z</responseDate><request/><Identify>`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		endless := func(beginning, filler string) {
			_, err := io.WriteString(w, beginning)
			for chunk := strings.Repeat(filler, 4096); err == nil; {
				_, err = io.WriteString(w, chunk)
			}
		}
		switch r.Host + r.URL.Path {
		case "robots.test/robots.txt":
			endless("User-agent: *\nDisallow: /\n", "Disallow: /*a*b\n")
		case "headers.test/":
			w.Header().Set("Link", strings.Repeat("a", 1<<20))
		case "page.test/":
			w.Header().Set("Content-Type", "text/html")
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = io.WriteString(w, page) // the client may leave
		case "deep.test/oai":
			endless(envelope+"<description>", "<a>")
		case "long.test/oai":
			endless(envelope+"<repositoryName>", "name ")
		case "tag.test/oai":
			endless(envelope+"<a ", `b="c" `)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// Most inputs are a gigabyte or have no end. The system ends a process that takes 500 MB, or 15 seconds of a core.
func TestInputPastALimitIsRefusedWithLittleMemoryAndTime(t *testing.T) {
	testkit.Slow(t)
	const longLine = "a line is longer than 1 MiB"
	const campaign = "name: a\nstrategy: snapshot\n"
	laughs := campaign + "seeds:\n- &a0 [a.test, a.test]\n"
	for i := range 40 {
		laughs += fmt.Sprintf("- &a%d [*a%d, *a%[2]d]\n", i+1, i)
	}
	dir := testkit.Files{
		"huge": "", "huge.pdf": "%PDF-1.4\n", "huge.warc": "WARC/1.1\r\nWARC-Type: ", "huge.xml": "<FFSignatureFile>", "site/index.html": "",
		"laughs.yaml": laughs, "deep.yaml": campaign + "seeds: " + strings.Repeat("[", 1<<19),
		"open.zone": "$ORIGIN nz.\na NS b.test.\nb TXT (\n" + strings.Repeat(" 1\n", 100_000), "zone.yaml": campaign + "seeds: open.zone",
		"long.gz": bomb(t, "<urlset><url><loc>", "a"), "many.gz": bomb(t, "", "/a\n"), "deep.gz": bomb(t, "<urlset>", "<a>"),
	}.Write(t, t.TempDir())
	huge, err := filepath.Glob(dir + "/huge*")
	for _, file := range huge {
		testkit.Must(t, os.Truncate(file, 1<<30))
	}
	testkit.Must(t, err)
	harvest := "harvest --archive a --delay 0 --connect-to *=" + hostileSite(t)
	for _, tt := range []struct{ args, want string }{
		{harvest + " --seeds huge", "line 1: " + longLine},
		{harvest + " a.test --cookies huge", "huge: " + longLine},
		{harvest + " a.test --login a.test=@huge", "huge has over 64 KiB"},
		{harvest + " --mode crawl http://robots.test/", "1 truncated, 1 left out"},
		{harvest + " --mode crawl http://headers.test/", "longer than 256 KiB"},
		{harvest + " --mode crawl http://page.test/", "1 new"},
		{harvest + " --mode oai http://deep.test/oai", "more than 4 MiB"},
		{harvest + " --mode oai http://long.test/oai", "more than 4 MiB"},
		{harvest + " --mode oai http://tag.test/oai", "more than 4 MiB"},
		{"index --archive a", "indexed"},
		{"index --archive a --skipped", "first 4 MiB"},
		{"campaign check huge", "huge:1: " + longLine},
		{"campaign check laughs.yaml", "laughs.yaml:4: seeds: one plain value"},
		{"campaign check deep.yaml", "depth"},
		{"campaign check zone.yaml", "open.zone:3"},
		{"check site --sitemap long.gz", "over 50 MiB"},
		{"check site --sitemap many.gz", "500000 entries"},
		{"check site --sitemap deep.gz", "nest too deeply"},
		{"import huge.warc --archive a", "longer than 1 MiB"},
		{"describe huge.pdf --plugins properties", "64 MiB"},
		{"describe site/index.html --signatures huge.xml", "over 64 MiB"},
		{"search a --archive a --blocklist huge", "huge: " + longLine},
		{"browse --archive a --listen 127.0.0.1:0 --users huge", "huge: " + longLine},
		{"search --archive a " + strings.Repeat("a", 5000), "4096"},
	} {
		cmd := under(t, command(t, strings.Fields(tt.args)...), "prlimit", "util-linux", "--data=500000000", "--cpu=15")
		cmd.Dir = dir
		if said := finish(t, cmd); said.status < 0 || strings.Contains(said.stderr, "goroutine ") || !strings.Contains(said.stdout+said.stderr, tt.want) {
			t.Errorf("sheaf %.200s: status %d, %.300s%.300s\nwant %q", tt.args, said.status, said.stdout, said.stderr, tt.want)
		}
	}
}
