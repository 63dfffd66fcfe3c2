//go:build linux

package main

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

var pageRate = flag.Int("page-rate", 600, "for the site of 10,000 pages; at the default of page_rate, 20, the test takes half an hour")

// Either check takes longer than a reply can be held back, so the client waits on white space.
func TestAnotherClientHarvestsTenThousandPages(t *testing.T) {
	testkit.Slow(t)
	t.Parallel()
	const pages = 10_000
	client := testkit.Program(t, "oai_pmh", "Debian's libhttp-oai-perl")
	var requests, edition atomic.Int64
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch number, isPage := strings.CutPrefix(r.URL.Path, "/post/"); {
		case r.URL.Path == "/sitemap.xml":
			for i := range pages {
				fmt.Fprintf(w, "http://%s/post/%d\n", r.Host, i)
			}
		case !isPage || strings.HasPrefix(number, "sheaf-probe"):
			http.NotFound(w, r)
		case number == "9999":
			fmt.Fprintf(w, "<p>The last post, in edition %d", edition.Load())
		default:
			requests.Add(1)
			fmt.Fprintf(w, "<p>Post %s <footer>%s</footer>", number, time.Now().Format(time.RFC1123))
		}
	}))
	t.Cleanup(backend.Close)
	address := testkit.FreeAddress(t)
	config := fmt.Sprintf("{\nadmin off\n}\nhttp://%s {\nbind 127.0.0.1\nreverse_proxy %s\noai_pmh {\npage_rate %d\n}\n}", address, backend.Listener.Addr(), *pageRate)
	background(t, command(t, "run", "--config", testkit.Files{"Caddyfile": config}.Write(t, t.TempDir())+"/Caddyfile"), "tcp", address)
	harvest := func(args ...string) string {
		began := time.Now()
		args = append([]string{"-X", "ListRecords", "--metadataPrefix", "oai_didl"}, append(args, "http://"+address+"/oai")...)
		records := succeed(t, exec.CommandContext(t.Context(), client, args...))
		t.Logf("%q took %s", args, time.Since(began).Round(time.Second))
		return records
	}

	if got := strings.Count(harvest(), "identifier: "); got != pages {
		t.Fatalf("the first harvest has %d records", got)
	}
	nextSecond()
	from := time.Now().UTC().Format(time.RFC3339)
	edition.Add(1)
	requests.Store(0)
	got := harvest("--from", from)
	if strings.Count(got, "identifier: ") != 1 || !strings.Contains(got, "/post/9999") || requests.Load() != pages-1 {
		t.Errorf("the second harvest made %d requests for the unchanged pages, and has:\n%.1000s", requests.Load(), got)
	}
}
