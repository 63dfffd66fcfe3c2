package crawllog

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/commit"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
)

// A Queue takes changes for the run's next commit.
type Queue interface {
	Queue(changes ...index.Change)
	Record(line commit.Line)
}

// WriterOptions say which log a Writer adds to.
type WriterOptions struct {
	Harvest int64
	DryRun  bool
	// IsDraft says that the index is a draft of a cluster's.
	IsDraft bool
}

// A Writer adds to the log of one harvest. Its lookups see only what is
// committed. It may be shared between goroutines.
type Writer struct {
	commits Queue
	lookups *index.Lookups
	options WriterOptions
	step    atomic.Int64
}

// NewWriter returns the Writer of a run.
func NewWriter(commits Queue, lookups *index.Lookups, options WriterOptions) *Writer {
	return &Writer{commits: commits, lookups: lookups, options: options}
}

// BeginStep sets the Step of the entries from here on. The first step is 1.
func (w *Writer) BeginStep(step int) { w.step.Store(int64(step)) }

// Add adds an entry. A capture is logged by the capture store, and needs no call.
func (w *Writer) Add(e Entry) {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	e.Step = int(max(1, w.step.Load()))
	e.makeStorable()
	w.commits.Record(Line{Harvest: w.options.Harvest, Entry: &e})
}

// DraftSchema is what a draft's index needs in addition: the URLs whose entries
// are to be retracted from the cluster's log when the draft is published.
const DraftSchema = `CREATE TABLE retractions (
	url TEXT NOT NULL, harvest INTEGER NOT NULL, is_dry INTEGER NOT NULL, PRIMARY KEY (url, harvest)) WITHOUT ROWID;`

// Retractable returns the SQL condition for an entry which says that its URL was
// not captured. isDry is the SQL for whether its harvest is a dry run, which captures none.
func Retractable(isDry string) string {
	return "(digest = '' AND fate IN ('left-out', 'failed', 'outstanding') OR digest != '' AND " + isDry + ")"
}

// Retract removes this harvest's entries which say that a URL was not captured,
// so that a URL which is tried again still has one fate.
func (w *Writer) Retract(url string) {
	w.commits.Record(Line{Harvest: w.options.Harvest, Retraction: &Retraction{URL: url, DryRun: w.options.DryRun}})
	if w.options.IsDraft {
		w.commits.Queue(index.Exec("INSERT OR IGNORE INTO retractions VALUES (?, ?, ?)", url, w.options.Harvest, w.options.DryRun))
	}
}

// HasCapture reports whether this harvest has logged a URL as stored or unchanged.
func (w *Writer) HasCapture(ctx context.Context, url string) (captured bool, err error) {
	_, err = w.lookups.Find(ctx, index.Into(&captured), index.URLIsCaptured, url, w.options.Harvest)
	return captured, err
}

// CapturedDigest returns the digest of this harvest's capture of a URL, or "".
func (w *Writer) CapturedDigest(ctx context.Context, url string) (digest string, err error) {
	_, err = w.lookups.Find(ctx, index.Into(&digest), index.DigestOfURL, url, w.options.Harvest)
	return digest, err
}

// LatestSize returns the size of a URL's latest content, or 0 if the log has none.
func (w *Writer) LatestSize(ctx context.Context, url string) (size int64, err error) {
	_, err = w.lookups.Find(ctx, index.Into(&size), index.SizeOfURL, url, w.options.Harvest)
	return size, err
}

// History reports whether a harvest gave a URL a fate, and whether that harvest
// or a later one captured it whole.
func (w *Writer) History(ctx context.Context, harvest int64, url string) (hasFate, captured bool, err error) {
	if _, err := w.lookups.FindLocal(ctx, index.Into(&hasFate, &captured), index.HistoryOfURL, url, harvest); err != nil {
		return false, false, err
	}
	var publishedFate, publishedCapture bool
	_, err = w.lookups.FindPublished(ctx, index.Into(&publishedFate, &publishedCapture), index.HistoryOfURL, url, harvest)
	return hasFate || publishedFate, captured || publishedCapture, err
}

// Misses are the requests that have not found a URL since it was last captured.
type Misses struct {
	Count int
	Last  time.Time
}

// Misses looks at this harvest and all earlier ones.
func (w *Writer) Misses(ctx context.Context, url string) (misses Misses, err error) {
	var micros int64
	_, err = w.lookups.Find(ctx, index.Into(&misses.Count, &micros), index.MissesOfURL, url, w.options.Harvest)
	misses.Last = time.UnixMicro(micros)
	return misses, err
}

// FormerBrowserRule returns which way a page went in the latest harvest before this one
// that had a browser, or "". See RuleBrowserNeeded.
func (w *Writer) FormerBrowserRule(ctx context.Context, url string) (rule string, err error) {
	_, err = w.lookups.Find(ctx, index.Into(&rule), index.BrowserRuleOfURL, url, w.options.Harvest)
	return rule, err
}

// LatestHops returns the Hops of a URL's latest capture, by this harvest or an earlier one.
func (w *Writer) LatestHops(ctx context.Context, url string) (hops string, found bool, err error) {
	found, err = w.lookups.Find(ctx, index.Into(&hops), index.HopsOfURL, url, w.options.Harvest)
	return hops, found, err
}
