package captures

import (
	"bytes"
	"context"
	"crypto/sha256"
	"net/http"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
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
	Holdings *Holdings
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
	began    time.Time
}

// NewWriter returns the Writer of a run.
func NewWriter(o WriterOptions) *Writer {
	return &Writer{
		reader: o.Reader, appender: o.Appender, history: o.Holdings.history, began: time.Now(),
		log: o.Log, pulls: o.Pulls, commits: o.Commits, dryRun: o.DryRun,
	}
}

// Add stores and logs a capture. Its fate compares it with the last capture of
// the same URL, method and request body: in the collection, or else in any other.
//
// The response to a plain GET becomes a revisit if its URL has had the same bytes
// before or, unless it has an Item, if any URL has. They may be in any collection, but
// must still be readable. Any other response is stored in full.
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
	if err := w.shape(ctx, &c, original); err != nil {
		c.Release()
		return crawllog.Entry{}, err
	}
	original, err = w.appender.append(c, original)
	return c.logEntry(fate, original), err
}

// shape looks up what replay tools need in c's records.
func (w *Writer) shape(ctx context.Context, c *Capture, original *Entry) (err error) {
	if c.Payload == nil {
		return nil
	}
	if c.Payload.status() == http.StatusNotModified && original != nil && original.URL != c.URL {
		confirmed, err := w.history.findInCollection(ctx, queryLatestInFull, c.URL, c.request)
		c.confirmedHead = w.reader.headToRepeat(confirmed, *original)
		return err
	}
	if c.Item != nil && c.Payload.status() == http.StatusOK && c.mayBeRevisit() {
		c.needsFolderAlias, err = w.standsForFolder(ctx, c.URL)
	}
	return err
}

// standsForFolder reports whether a URL is an index page, and nothing better is known of its folder.
func (w *Writer) standsForFolder(ctx context.Context, url string) (bool, error) {
	folder := folderURL(url)
	if folder == "" {
		return false, nil
	}
	if preferred := folder + indexPages()[0]; url != preferred {
		page, err := w.history.findInCollection(ctx, queryLatestOwn, preferred, plainGET())
		if err != nil || page != nil && page.Kind.HasPayload() {
			return false, err
		}
	}
	fetched, err := w.history.findInCollection(ctx, queryLatestOwn, folder, plainGET())
	if fetched == nil {
		return err == nil, err
	}
	isRedirect := fetched.Status/100 == 3 && fetched.Status != http.StatusNotModified
	return !isRedirect && fetched.Time.Before(w.began), nil
}

// HasPayload reports whether these bytes have been committed for a GET of a URL, in
// any collection, and can still be read.
func (w *Writer) HasPayload(ctx context.Context, url string, sum [sha256.Size]byte) (bool, error) {
	digest := warc.Digest(sum)
	original, err := w.history.originalAt(ctx, url, digest, w.history.checker.isReadable)
	if original != nil || err != nil {
		return original != nil, err
	}
	// It may be a revisit of another URL.
	latest, err := w.history.findOf(ctx, queryLatest, url, plainGET())
	if latest == nil || latest.Kind != KindRevisit || latest.Digest != digest {
		return false, err
	}
	original, err = w.history.originalAnywhere(ctx, digest, w.history.checker.isReadable)
	return original != nil, err
}
