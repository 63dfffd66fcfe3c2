// Package progress tells people how a harvest is going: its summary, the live
// figures of the status page, and its failures.
//
// Its locks are the last to be taken, so it may be called from anywhere.
package progress

import (
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/config"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// TallyOptions say who hears from a Tally. Each function may be nil.
type TallyOptions struct {
	Notice   func(text string)
	Progress func(config.Progress)
	// IsAddend says that the counts will be added to others, so they may be negative.
	IsAddend bool
}

// A Tally counts what one run does, and calls the user's functions one at a time.
type Tally struct {
	options TallyOptions
	began   time.Time

	mu       sync.Mutex
	progress config.Progress
	// committed is the summary as of the last commit.
	committed config.Summary
}

// NewTally starts the clock.
func NewTally(options TallyOptions) *Tally { return &Tally{options: options, began: time.Now()} }

// update changes the progress, and shows it.
func (t *Tally) update(change func(*config.Progress)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.progress)
	t.progress.Seconds = t.seconds()
	if t.options.Progress != nil {
		t.options.Progress(t.progress)
	}
}

func (t *Tally) seconds() float64 { return time.Since(t.began).Round(time.Millisecond).Seconds() }

// Summary returns the counts so far.
func (t *Tally) Summary() config.Summary {
	t.mu.Lock()
	defer t.mu.Unlock()
	summary := t.progress.Summary
	summary.Seconds = t.seconds()
	return summary
}

// SetHarvest notes the harvest's ID.
func (t *Tally) SetHarvest(id int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.progress.Harvest = id
}

// Committing is called as a commit begins, and its result when that has succeeded.
func (t *Tally) Committing() (committed func()) {
	summary := t.Summary()
	return func() { t.update(func(*config.Progress) { t.committed = summary }) }
}

// ForgetUncommitted keeps the summary from counting captures that may not be stored.
func (t *Tally) ForgetUncommitted() {
	t.update(func(p *config.Progress) {
		p.New = t.committed.New
		p.Changed = t.committed.Changed
		p.Unchanged = t.committed.Unchanged
		p.Deleted = t.committed.Deleted
		p.Truncated = t.committed.Truncated
		p.Bytes = t.committed.Bytes
	})
}

// Notice passes on something that the user should know.
func (t *Tally) Notice(text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.options.Notice != nil {
		t.options.Notice(text)
	}
}

// Advanced adds to the work that is done, and to all that is known.
func (t *Tally) Advanced(done, total int) {
	t.update(func(p *config.Progress) {
		p.Done += done
		p.Total += total
	})
}

// Requested counts a request, and the bytes that crossed the wire for it.
func (t *Tally) Requested(received int64) {
	t.update(func(p *config.Progress) {
		p.Requests++
		p.Received += received
	})
}

// Rendered counts a page that was opened in a browser.
func (t *Tally) Rendered() { t.update(func(p *config.Progress) { p.Rendered++ }) }

// NeedsBrowser counts a page that appears to need a browser, where there is none.
func (t *Tally) NeedsBrowser() { t.update(func(p *config.Progress) { p.NeedBrowser++ }) }

// Reconsidered takes back a URL that was left out. An earlier run may have counted it.
func (t *Tally) Reconsidered() {
	t.update(func(p *config.Progress) {
		if p.LeftOut > 0 || t.options.IsAddend {
			p.LeftOut--
		}
	})
}

// Settled counts a URL's fate, and the bytes that arrived for it.
func (t *Tally) Settled(fate crawllog.Fate, size int64) {
	t.update(func(p *config.Progress) {
		p.Bytes += size
		*countOf(&p.Summary, fate)++
	})
}

func countOf(s *config.Summary, fate crawllog.Fate) *int {
	switch fate {
	case crawllog.FateNew:
		return &s.New
	case crawllog.FateChanged:
		return &s.Changed
	case crawllog.FateUnchanged:
		return &s.Unchanged
	case crawllog.FateDeleted:
		return &s.Deleted
	case crawllog.FateMissing:
		return &s.Missing
	case crawllog.FateTruncated:
		return &s.Truncated
	case crawllog.FateCounted:
		return &s.Counted
	case crawllog.FateLeftOut:
		return &s.LeftOut
	case crawllog.FateOutstanding:
		return &s.Outstanding
	default:
		return &s.Failed
	}
}
