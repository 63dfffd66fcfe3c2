package commit

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// A recorder stands for a run's files and database, and notes each step.
type recorder struct {
	steps  []string
	failAt string
}

func (r *recorder) step(name string) error {
	r.steps = append(r.steps, name)
	if name == r.failAt {
		return errors.New("disk full")
	}
	return nil
}

func (r *recorder) IsFull() (bool, error)                        { return false, nil }
func (r *recorder) Seal(bool) (Records, error)                   { return r, r.step("seal") }
func (r *recorder) Sync() error                                  { return r.step("sync") }
func (r *recorder) Changes() []index.Change                      { return nil }
func (r *recorder) Close(committed bool) error                   { return r.step(fmt.Sprint("close:", committed)) }
func (r *recorder) Apply(context.Context, ...index.Change) error { return r.step("index") }

// A journalRecorder notes the journal's steps among the others.
type journalRecorder struct{ *recorder }

func (j journalRecorder) Seal(lines []Line, _ bool) (Records, error) {
	return j, j.step(fmt.Sprint("log:", len(lines)))
}
func (j journalRecorder) Sync() error      { return j.step("log-sync") }
func (j journalRecorder) Close(bool) error { return nil }

type emptyLine struct{}

func (emptyLine) Apply(context.Context, *database.Transaction) {}

func TestNothingPointsToARecordBeforeItIsSynced(t *testing.T) {
	tests := []struct{ failAt, want string }{
		{"", "seal sync log:1 log-sync index committed close:true"},
		{"seal", "seal log:0 close:false"},
		{"sync", "seal sync log:0 close:false"},
		{"log:1", "seal sync log:1 close:false"},
		{"log-sync", "seal sync log:1 log-sync close:false"},
		{"index", "seal sync log:1 log-sync index close:false"},
	}
	for _, tt := range tests {
		r := &recorder{failAt: tt.failAt}
		committed := func() { r.steps = append(r.steps, "committed") }
		c := New(r, journalRecorder{r}, r, NewFailure("dir"), Options{Committing: func() func() { return committed }})
		c.Record(emptyLine{})
		err := c.Commit(t.Context())
		if got := strings.Join(r.steps, " "); got != tt.want || errors.Is(err, filestore.ErrStorage) != (tt.failAt != "") {
			t.Errorf("failing at %q: steps %q and error %v, want %q", tt.failAt, got, err, tt.want)
		}
	}
}
