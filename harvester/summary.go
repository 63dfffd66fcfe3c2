package harvester

import (
	"fmt"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
)

// Summary counts what a harvest did.
type Summary struct {
	// Harvest is its ID in the archive's log.
	Harvest int64 `json:"harvest"`

	New       int `json:"new"`
	Changed   int `json:"changed"`
	Unchanged int `json:"unchanged"`
	Deleted   int `json:"deleted"`
	// Failed also counts the given URLs that could not be harvested.
	Failed  int `json:"failed"`
	LeftOut int `json:"left_out"`

	// Bytes is the size of the resources that arrived and were stored or found
	// unchanged. Received is all that crossed the wire.
	Bytes    int64   `json:"bytes"`
	Received int64   `json:"received"`
	Requests int     `json:"requests"`
	Seconds  float64 `json:"seconds"`
}

// Progress is a harvest under way.
type Progress struct {
	Summary
	// Done records of the current list have been dealt with, out of Total,
	// which is 0 until the server has said.
	Done, Total int
}

// A tally keeps the summary, the log and the user up to date.
type tally struct {
	options  Options
	log      *archive.Writer
	progress Progress
	safe     Summary // as of the last commit
	started  time.Time
}

func (t *tally) summary() Summary {
	t.progress.Seconds = time.Since(t.started).Round(time.Millisecond).Seconds()
	return t.progress.Summary
}

func (t *tally) committed() { t.safe = t.progress.Summary }

// forgetUncommitted keeps the summary from counting what may not be stored.
func (t *tally) forgetUncommitted() {
	s := &t.progress.Summary
	s.New, s.Changed, s.Unchanged, s.Deleted, s.Bytes = t.safe.New, t.safe.Changed, t.safe.Unchanged, t.safe.Deleted, t.safe.Bytes
}

func (t *tally) Notice(text string) {
	if t.options.Notice != nil {
		t.options.Notice(text)
	}
}

func (t *tally) Advanced(records, total int) {
	t.progress.Done, t.progress.Total = records, total
	t.publish()
}

func (t *tally) Settled(fate archive.Fate, size int64) {
	s := &t.progress.Summary
	s.Bytes += size
	switch fate {
	case archive.FateNew:
		s.New++
	case archive.FateChanged:
		s.Changed++
	case archive.FateUnchanged:
		s.Unchanged++
	case archive.FateDeleted:
		s.Deleted++
	case archive.FateLeftOut:
		s.LeftOut++
	default:
		s.Failed++
	}
	t.publish()
}

func (t *tally) publish() {
	if t.options.Progress != nil {
		t.summary()
		t.options.Progress(t.progress)
	}
}

func (t *tally) request(e fetch.Event) {
	if e.Retry != nil {
		t.log.Log(archive.LogEntry{URL: e.URL, Fate: archive.FateRetried, Reason: e.Retry.Error()})
		t.Notice(fmt.Sprintf("trying again in %s: %v", e.Pause, e.Retry))
		return
	}
	t.progress.Requests++
	t.progress.Received += e.Received
	if !e.Recorded {
		t.log.Log(archive.LogEntry{URL: e.URL, Fate: archive.FateConsulted, Status: e.Status, Size: e.Received})
	}
}
