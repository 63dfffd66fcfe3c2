package captures

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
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
	// inFull is the entry that Status and Header are from.
	inFull  *Entry
	byValue bool
}

// LatestCapture returns nil unless the URL's latest committed GET capture is whole.
func (w *Writer) LatestCapture(ctx context.Context, url string) (*LatestCapture, error) {
	latest, err := w.history.latest(ctx, url)
	if latest == nil {
		return nil, err
	}
	inFull := latest
	if latest.Status == http.StatusNotModified {
		inFull, err = w.history.findOf(ctx, queryLatestInFull, url, plainGET())
	}
	if inFull == nil || inFull.Kind != KindContent && inFull.Kind != KindRevisit {
		return nil, err
	}
	stored, err := w.reader.openResponse(inFull.WARC, inFull.Offset)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	return &LatestCapture{
		Time: latest.Time, Collection: latest.Collection,
		Status: stored.http.Status, Header: stored.http.Header, SHA256: warc.Sum(inFull.Digest),
		reader: w.reader, history: w.history, inFull: inFull, byValue: !stored.http.HasHead,
	}, nil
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
	before, err := c.history.findOf(ctx, queryLatestBefore, c.inFull.URL, plainGET(), c.Time.UnixMicro())
	return fateAfter(before, c.inFull.Digest), err
}

// Open returns the payload: without chunk framing, but in its content encoding.
func (c *LatestCapture) Open(ctx context.Context) (_ io.ReadCloser, err error) {
	original := c.inFull
	if original.Kind == KindRevisit {
		original, err = c.history.find(ctx, queryAnyURL, c.inFull.Digest)
		if err != nil {
			return nil, err
		}
	}
	if original == nil {
		return nil, fmt.Errorf("the bytes of %s are not in the archive; run sheaf verify", c.inFull.URL)
	}
	payload, err := c.reader.openResponse(original.WARC, original.Offset)
	if err != nil {
		return nil, err
	}
	return payload, nil
}
