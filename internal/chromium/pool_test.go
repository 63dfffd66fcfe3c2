package chromium

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func TestAMissingOrBrokenBrowserIsExplained(t *testing.T) {
	notABrowser := testkit.Program(t, "false", "coreutils")
	t.Setenv("PATH", t.TempDir())
	tests := []struct {
		path   string
		want   error
		advice string
	}{
		{"", ErrNotInstalled, "install"},
		{"/no/such/browser", ErrNotInstalled, "/no/such/browser"},
		{t.TempDir(), ErrNotInstalled, "--browser-path"},
		{notABrowser, ErrCannotStart, "check that it is Chromium"},
	}
	for _, tt := range tests {
		pool := NewPool(Options{Path: tt.path})
		_, err := pool.Open(t.Context(), Visit{URL: "http://site.test/", Handler: sitePage("")})
		if !errors.Is(err, tt.want) || !strings.Contains(err.Error(), tt.advice) {
			t.Errorf("path %q gives %v, want %q with %q", tt.path, err, tt.want, tt.advice)
		}
		testkit.Must(t, pool.Close())
	}
}

func TestTheDefaultNumberOfPagesSuitsTheMachine(t *testing.T) {
	tests := []struct{ cores, gigabytes, want int }{{1, 1, 1}, {2, 24, 4}, {16, 4, 2}, {64, 512, 16}, {4, 0, 1}}
	for _, tt := range tests {
		if got := pagesFor(tt.cores, uint64(tt.gigabytes)<<30); got != tt.want {
			t.Errorf("%d cores and %d GB give %d pages, want %d", tt.cores, tt.gigabytes, got, tt.want)
		}
	}
}

func TestOnlySoManyPagesAreOpen(t *testing.T) {
	needBrowser(t)
	t.Parallel()
	pool := NewPool(Options{Pages: 1})
	defer pool.Close()
	var open, most atomic.Int32
	s := sitePage(`<script>new EventSource("/open")</script>`)
	s.handlers = map[string]http.HandlerFunc{"/open": func(w http.ResponseWriter, r *http.Request) {
		most.Store(max(most.Load(), open.Add(1)))
		hang(w, r)
		open.Add(-1)
	}}
	var visits sync.WaitGroup
	for range 2 {
		visits.Go(func() {
			if _, err := pool.Open(t.Context(), Visit{URL: "http://site.test/", Handler: s}); err != nil {
				t.Error(err)
			}
		})
	}
	visits.Wait()
	if most.Load() != 1 {
		t.Errorf("%d pages were open at once, want 1", most.Load())
	}
}
