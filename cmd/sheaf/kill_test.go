//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/caddytest"
)

// tripwire calls trip once so many bytes have passed through it.
type tripwire struct {
	io.ReadCloser
	left *atomic.Int64
	trip func()
}

func (w tripwire) Read(p []byte) (int, error) {
	n, err := w.ReadCloser.Read(p)
	if left := w.left.Add(-int64(n)); left <= 0 && left+int64(n) > 0 {
		w.trip()
	}
	return n, err
}

func TestKillsLoseNothingAndStoreNothingTwice(t *testing.T) {
	testkit.Slow(t)
	site := testkit.Files{}
	for i := range byte(120) {
		site[fmt.Sprint(i)] = testkit.Noise(i, 150_000)
	}
	caddy := caddytest.New(t)
	site.Write(t, caddy.Root)

	var left atomic.Int64
	tripped := make(chan struct{}, 1)
	backend, err := url.Parse(caddy.URL)
	testkit.Must(t, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(backend) }, ErrorLog: log.New(io.Discard, "", 0),
		ModifyResponse: func(resp *http.Response) error {
			resp.Body = tripwire{resp.Body, &left, func() { tripped <- struct{}{} }}
			return nil
		},
	})
	defer proxy.Close()
	caddy.LoadFolder("", "page_size 8\nbase_url "+proxy.URL)

	random := rand.New(rand.NewPCG(1, 1))
	for _, flags := range [][]string{nil, {"--by-reference"}} {
		archive := t.TempDir()
		args := harvestArgs(proxy.URL, archive, append(flags, "--max-warc-size", "2MB")...)
		for _, signal := range []os.Signal{syscall.SIGKILL, os.Interrupt, syscall.SIGKILL, syscall.SIGKILL, syscall.SIGTERM} {
			left.Store(1_000_000 + random.Int64N(1_500_000))
			cmd := command(t, args...)
			testkit.Must(t, cmd.Start())
			ended := make(chan struct{})
			go func() { _ = cmd.Wait(); close(ended) }()
			select {
			case <-tripped:
				_ = cmd.Process.Signal(signal) // it may just have ended
				<-ended
			case <-ended:
				t.Fatalf("the harvest ended before it could be stopped: %v", cmd.ProcessState)
			}
			succeed(t, command(t, "verify", "--archive", archive))
		}
		left.Store(0)
		if last := finish(t, command(t, args...)); last.status != 0 || !strings.Contains(last.stderr, "resuming an interrupted harvest") {
			t.Errorf("the last run: %+v", last)
		}
		wantArchived(t, archive, proxy.URL, site)
		logged := succeed(t, command(t, "report", "log", "--archive", archive, "--format", "csv"))
		if got := strings.Count(logged, ",new,"); got != len(site) || strings.Contains(logged, ",unchanged,") {
			t.Errorf("%v: the log has %d new URLs, want %d and none unchanged:\n%.2000s", flags, got, len(site), logged)
		}
		if counts := testkit.CountTypes(t, archive); counts["metadata"] != len(site) || counts["revisit"] > 0 {
			t.Errorf("records: %v, want each of %d files once", counts, len(site))
		}
	}
}

// A limit on the size of files fails a write as a full disk does.
func TestAFailedWriteCountsOnlyWhatIsSafeAndTheNextRunGoesOn(t *testing.T) {
	site, archive := testkit.Files{}, t.TempDir()
	for i := range byte(40) {
		site[fmt.Sprint(i)] = testkit.Noise(i, 200_000)
	}
	caddy := caddytest.New(t)
	site.Write(t, caddy.Root)
	caddy.LoadFolder("", "page_size 4")

	limited := command(t, harvestArgs(caddy.URL, archive)...)
	limited.Path, limited.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -f 6000; exec "$@"`, "sh"}, limited.Args...)
	failed := finish(t, limited)
	var first harvester.Summary
	testkit.Must(t, json.Unmarshal([]byte(failed.stdout), &first))
	if failed.status != 1 || strings.Count(failed.stderr, "cannot write to the archive") != 1 || first.New == 0 {
		t.Errorf("got %+v, want one clear error and some files counted", failed)
	}
	succeed(t, command(t, "verify", "--archive", archive))
	if second := harvestInto(t, caddy.URL, archive); first.New+second.New > len(site) {
		t.Errorf("%d were reported as stored, and yet %d of %d were new afterwards", first.New, second.New, len(site))
	}
	wantArchived(t, archive, caddy.URL, site)
}
