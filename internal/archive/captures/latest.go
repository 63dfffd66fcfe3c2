package captures

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"net/http"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/requestkey"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/web/links"
)

// A LatestCapture is what a GET for a URL answered when it was last captured.
type LatestCapture struct {
	// Time and Collection are those of the latest capture, which may be a 304.
	Time       time.Time
	Collection string
	// Status and Header are those of the latest response in full. For a resource
	// that came by value, Header has only the type; see RecordedHeader.
	Status int
	Header http.Header
	SHA256 [sha256.Size]byte

	reader  *Reader
	history *history
	// inFull is the entry that Status and Header are from, and original has the payload.
	inFull, original *Entry
	byValue          bool
}

// LatestCapture returns nil unless the collection's latest committed GET capture of a
// URL is whole, and can still be read.
func (w *Writer) LatestCapture(ctx context.Context, url string) (*LatestCapture, error) {
	latest, err := w.findLatest(ctx, url, w.history.checker.isReadable)
	if latest == nil {
		return nil, err
	}
	return latest.withHead()
}

// ListedCapture is LatestCapture for a URL that an endpoint reports as current, and
// that will not be requested. It trusts a file that has not changed. For a type
// without links it opens no record, and Header has only that type.
func (w *Writer) ListedCapture(ctx context.Context, url string) (*LatestCapture, error) {
	latest, err := w.findLatest(ctx, url, w.history.checker.seemsReadable)
	if latest == nil {
		return nil, err
	}
	mime := latest.inFull.MIME
	if latest.Status != http.StatusOK || mime == format.Unknown || links.MayHaveLinks(mime) {
		return latest.withHead()
	}
	latest.Header = http.Header{"Content-Type": {mime}}
	return latest, nil
}

// LatestAnswer is LatestCapture for a request with another method than GET.
func (w *Writer) LatestAnswer(ctx context.Context, method, url, contentType string, body []byte) (*LatestCapture, error) {
	request := requestKey{method: method}
	if len(body) > 0 {
		request.body = requestkey.ReadBody(contentType, bytes.NewReader(body))
	}
	e, err := w.history.findInCollection(ctx, queryLatestOwn, url, request)
	if e == nil || e.Kind != KindContent {
		return nil, err
	}
	latest := &LatestCapture{
		Time: e.Time, Collection: e.Collection, Status: e.Status, SHA256: warc.Sum(e.Digest),
		reader: w.reader, history: w.history, inFull: e, original: e,
	}
	return latest.withHead()
}

// Reconfirm adds a revisit of a page that is known to be unchanged, although it was not
// requested. Replay can then show it with the data that it has today. Nothing is logged.
func (w *Writer) Reconfirm(latest *LatestCapture, at time.Time) error {
	payload := &Payload{ContentType: latest.Header.Get("Content-Type"), SHA256: latest.SHA256}
	c := Capture{URL: latest.inFull.URL, Time: at, Payload: payload, Release: func() {}, request: plainGET()}
	_, err := w.appender.append(c, latest.original)
	return err
}

// findLatest returns what the index knows, which is all but the Header.
func (w *Writer) findLatest(ctx context.Context, url string, canRead readCheck) (*LatestCapture, error) {
	latest, err := w.history.latest(ctx, url)
	if latest == nil {
		return nil, err
	}
	inFull := latest
	if latest.Status == http.StatusNotModified {
		inFull, err = w.history.findInCollection(ctx, queryLatestInFull, url, plainGET())
	}
	// The digests differ if the response that a 304 confirmed has been lost.
	if inFull == nil || inFull.Digest != latest.Digest {
		return nil, err
	}
	isWhole := inFull.Kind == KindContent || inFull.Kind == KindRevisit
	if !isWhole || !canRead(ctx, inFull) {
		return nil, nil
	}
	original := inFull
	if inFull.Kind == KindRevisit {
		original, err = w.history.originalOf(ctx, url, inFull.Digest, canRead)
	}
	if original == nil {
		return nil, err
	}
	return &LatestCapture{
		Time: latest.Time, Collection: latest.Collection, Status: inFull.Status, SHA256: warc.Sum(inFull.Digest),
		reader: w.reader, history: w.history, inFull: inFull, original: original,
	}, nil
}

func (c *LatestCapture) withHead() (*LatestCapture, error) {
	stored, err := c.reader.openResponse(c.inFull.WARC, c.inFull.Offset)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	c.Header = stored.http.Header
	c.byValue = !stored.http.HasHead
	return c, nil
}

// RecordedHeader is Header, or for a resource that came by value the one in its
// CRATE. Another program's record may have none.
func (c *LatestCapture) RecordedHeader() http.Header {
	if !c.byValue {
		return c.Header
	}
	metadata, _ := c.reader.metadataAt(c.inFull.WARC, c.inFull.Offset+c.inFull.Length) // without it there is still the type
	return metadata.headerOver(c.Header)
}

// Fate compares the latest capture with the one before it.
func (c *LatestCapture) Fate(ctx context.Context) (crawllog.Fate, error) {
	before, err := c.history.before(ctx, c.inFull.URL, c.Time)
	return fateAfter(before, c.inFull.Digest), err
}

// Open returns the payload: without chunk framing, but in its content encoding.
func (c *LatestCapture) Open(context.Context) (io.ReadCloser, error) {
	payload, err := c.reader.openResponse(c.original.WARC, c.original.Offset)
	if err != nil {
		return nil, err
	}
	return payload, nil
}
