package captures

import (
	"bytes"
	"context"
	"crypto/sha256"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
)

// A Log takes the entry of each capture.
type Log interface {
	Add(e crawllog.Entry)
}

// Pulls must load an endpoint's state before one of its items is stored.
type Pulls interface {
	Load(ctx context.Context, endpoint string) error
}

// A Committer commits the run when that is due.
type Committer interface {
	Checkpoint(ctx context.Context) error
}

// WriterOptions are the parts of the run that a Writer belongs to.
type WriterOptions struct {
	Reader   *Reader
	Appender *Appender
	Lookups  *index.Lookups
	Log      Log
	Pulls    Pulls
	Commits  Committer
	// DryRun logs captures, but writes no WARC file.
	DryRun bool
}

// A Writer deduplicates, stores and logs the captures of one run. Nothing counts
// as stored until the run commits, and its lookups see only what is committed. It
// may be shared between goroutines.
type Writer struct {
	reader   *Reader
	appender *Appender
	history  *history
	log      Log
	pulls    Pulls
	commits  Committer
	dryRun   bool
}

// NewWriter returns the Writer of a run.
func NewWriter(o WriterOptions) *Writer {
	return &Writer{
		reader: o.Reader, appender: o.Appender, history: newHistory(o.Lookups),
		log: o.Log, pulls: o.Pulls, commits: o.Commits, dryRun: o.DryRun,
	}
}

// Add stores and logs a capture. Its fate compares it with the last capture of
// the same URL, method and request body.
//
// The response to a plain GET becomes a revisit if its URL has had the same bytes
// before or, unless it has an Item, if any URL has. Any other is stored in full.
func (w *Writer) Add(ctx context.Context, c Capture) (crawllog.Fate, error) {
	if c.Release == nil {
		c.Release = func() {}
	}
	c.request = plainGET()
	if c.Payload != nil && c.Payload.Fetch != nil {
		c.request = requestKeyOf(bytes.NewReader(c.Payload.Fetch.Request))
	}
	// What has arrived is stored, even if the harvest has just been stopped.
	entry, err := w.store(context.WithoutCancel(ctx), c)
	if err != nil {
		return "", err
	}
	w.log.Add(entry)
	return entry.Fate, w.commits.Checkpoint(ctx)
}

func (w *Writer) store(ctx context.Context, c Capture) (crawllog.Entry, error) {
	if c.Item != nil {
		if err := w.pulls.Load(ctx, c.Item.Endpoint); err != nil {
			c.Release()
			return crawllog.Entry{}, err
		}
	}
	fate, original, err := w.history.compare(ctx, c)
	if err != nil {
		c.Release()
		return crawllog.Entry{}, err
	}
	if w.dryRun {
		defer c.Release()
		return c.dryRunEntry(), c.checkPayload(original)
	}
	original, err = w.appender.append(c, original)
	return c.logEntry(fate, original), err
}

// HasPayload reports whether these bytes have been committed for a GET of a URL.
func (w *Writer) HasPayload(ctx context.Context, url string, sum [sha256.Size]byte) (bool, error) {
	digest := warc.Digest(sum)
	stored, err := w.history.findOf(ctx, queryWithDigest, url, plainGET(), digest)
	if stored == nil && err == nil {
		stored, err = w.history.findOf(ctx, queryLatest, url, plainGET()) // it may be a revisit of another URL
	}
	return stored != nil && stored.Kind != KindTruncated && stored.Digest == digest, err
}
