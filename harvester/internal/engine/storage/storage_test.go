package storage_test

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/enginetest"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/storage"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// A journal stands in for the archive and for a counter, and lists what they are told.
type journal struct{ lines []string }

func (j *journal) note(text string) { j.lines = append(j.lines, text) }

func (j *journal) Add(entry crawllog.Entry)            { j.note("log " + string(entry.Fate)) }
func (j *journal) Retract(string)                      { j.note("retract") }
func (j *journal) Settled(fate crawllog.Fate, _ int64) { j.note("count " + string(fate)) }
func (j *journal) Reconsidered()                       { j.note("uncount") }

func (j *journal) HasCapture(context.Context, string) (bool, error) { return len(j.lines) > 0, nil }

// records is the journal as the archive's captures.
type records struct{ journal *journal }

func (r records) Add(_ context.Context, c captures.Capture) (crawllog.Fate, error) {
	c.Release()
	r.journal.note("store")
	return cmp.Or(c.Log.Fate, "by its digest"), nil
}

func (records) LatestCapture(context.Context, string) (*captures.LatestCapture, error) {
	return nil, nil
}

func newStore(isResumed bool) (*storage.Store, *journal) {
	j := &journal{}
	log := &storage.Log{Writer: j, Counters: []storage.Counter{j}, IsResumed: isResumed}
	return &storage.Store{Captures: records{j}, Logged: j, Log: log}, j
}

func TestAResponsesFateDependsOnTheCaptureBefore(t *testing.T) {
	live := &captures.LatestCapture{Status: http.StatusOK}
	moved := &captures.LatestCapture{Status: http.StatusFound, Header: http.Header{"Location": {"/a"}}}
	tests := []struct {
		response string
		before   *captures.LatestCapture
		want     string
	}{
		{"200 OK", live, "store, count by its digest"},
		{"404 Not Found", nil, "store, count missing"},
		{"404 Not Found", &captures.LatestCapture{Status: http.StatusGone}, "store, count missing"},
		{"410 Gone", live, "store, count deleted"},
		{"403 Forbidden", live, "store, count failed"},
		{"302 Found\r\nLocation: /a", moved, "store, count by its digest"},
		{"302 Found\r\nLocation: /b", moved, "store, count changed"},
		{"200 OK\r\nContent-Length: 9", nil, "store, count truncated"},
		{"304 Not Modified", nil, "log consulted"},
	}
	for _, tt := range tests {
		store, j := newStore(false)
		response := enginetest.Response(t, "HTTP/1.0 "+tt.response+"\r\n\r\n")
		_, err := store.Add(t.Context(), enginetest.URL(t, "http://site.test/"), response, tt.before, crawllog.Entry{})
		testkit.Must(t, err)
		if got := strings.Join(j.lines, ", "); got != tt.want {
			t.Errorf("%q after %+v: %s, want %s", tt.response, tt.before, got, tt.want)
		}
	}
}

func TestAReusedCaptureIsLoggedOnce(t *testing.T) {
	store, j := newStore(false)
	for range 2 {
		_, err := store.Reuse(t.Context(), enginetest.URL(t, "http://site.test/"), &captures.LatestCapture{Status: http.StatusOK}, crawllog.Entry{})
		testkit.Must(t, err)
	}
	if got, want := strings.Join(j.lines, ", "), "log unchanged, count unchanged"; got != want {
		t.Errorf("%s, want %s", got, want)
	}
}

func TestOnlyAResumedRunRetractsBeforeItSettles(t *testing.T) {
	for isResumed, want := range map[bool]string{false: "log left-out, count left-out", true: "retract, log left-out, count left-out"} {
		store, j := newStore(isResumed)
		store.Log.Replace(crawllog.Entry{Fate: crawllog.FateLeftOut})
		if got := strings.Join(j.lines, ", "); got != want {
			t.Errorf("resumed is %t: %s, want %s", isResumed, got, want)
		}
	}
}
