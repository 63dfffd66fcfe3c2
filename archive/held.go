package archive

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/archive/internal/warc"
	"github.com/sheaf-archive/sheaf/crate"
)

// Held is what a URL answered when it was last captured.
type Held struct {
	// Time and Collection are those of the latest capture, which may be a 304.
	Time       time.Time
	Collection string
	// Status and Header are those of the latest response in full. Of a resource
	// that came by value, Header has only the type; see RecordedHeader.
	Status int
	Header http.Header
	SHA256 [sha256.Size]byte

	writer  *Writer
	head    *storedRow
	byValue bool
}

// Latest returns nil unless the URL's latest committed capture is whole.
func (w *Writer) Latest(ctx context.Context, url string) (*Held, error) {
	latest, err := scanCapture(w.lookups.latest.QueryRowContext(ctx, url))
	head := latest
	if latest != nil && latest.status == http.StatusNotModified {
		head, err = scanCapture(w.lookups.latestInFull.QueryRowContext(ctx, url))
	}
	if head == nil || head.role != roleContent && head.role != roleRevisit {
		return nil, err
	}
	held := &Held{Time: latest.time, Collection: latest.collection, SHA256: warc.Sum(head.digest), writer: w, head: head}
	stored, err := w.archive.openRecord(head.file, head.Offset)
	if err != nil {
		return nil, err
	}
	defer stored.file.Close()
	held.Status, held.Header, held.byValue = stored.StatusCode, stored.Header, !stored.isHTTP
	return held, nil
}

// RecordedHeader is Header, or for a resource that came by value the one in its
// CRATE. Another program's record may have none.
func (h *Held) RecordedHeader() http.Header {
	if !h.byValue {
		return h.Header
	}
	stored, err := h.writer.archive.openRecord(h.head.file, h.head.End())
	if err != nil {
		return h.Header
	}
	defer stored.file.Close()
	record, _ := io.ReadAll(stored.Body) // a part will not parse
	headers := headersIn(record)
	if headers == nil {
		return h.Header
	}
	maps.Copy(headers.Fields, h.Header)
	return headers.Fields
}

func headersIn(record []byte) *crate.Headers {
	// As Sheaf writes them, they can be parsed without the plugins' output.
	const closing = "</httpHeaders>"
	if start, end := bytes.Index(record, []byte("<httpHeaders ")), bytes.Index(record, []byte(closing)); 0 <= start && start < end {
		if headers, err := crate.ParseHeaders(record[start : end+len(closing)]); err == nil {
			return &headers
		}
	}
	_, didl, _ := bytes.Cut(record, []byte("<metadata>"))
	item, err := crate.Read(bytes.NewReader(didl[:max(0, bytes.LastIndex(didl, []byte("</metadata>")))]), io.Discard)
	if err != nil {
		return nil
	}
	return item.Headers
}

// Fate compares the latest capture with the one before it.
func (h *Held) Fate(ctx context.Context) (Fate, error) {
	before, err := scanCapture(h.writer.lookups.latestBefore.QueryRowContext(ctx, h.head.url, h.Time.UnixMicro()))
	return fateAfter(before, h.head.digest), err
}

// Open returns the payload: without chunk framing, but in its content encoding.
func (h *Held) Open(ctx context.Context) (io.ReadCloser, error) {
	row := h.head
	if row.role == roleRevisit {
		var err error
		if row, err = scanCapture(h.writer.lookups.anyOriginal.QueryRowContext(ctx, row.digest)); err != nil {
			return nil, err
		} else if row == nil {
			return nil, fmt.Errorf("the bytes of %s are not in the archive; run sheaf verify", h.head.url)
		}
	}
	stored, err := h.writer.archive.openRecord(row.file, row.Offset)
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{stored.Body, stored.file}, nil
}

// A storedRecord shows any record as a response.
type storedRecord struct {
	*http.Response
	file   io.Closer
	isHTTP bool
}

func (a *Archive) openRecord(name string, offset int64) (_ *storedRecord, err error) {
	file, size, _, err := a.openWARC(name)
	if err != nil {
		return nil, err
	}
	fields, block, err := warc.Stream(io.NewSectionReader(file, offset, size-offset))
	stored := &storedRecord{file: file}
	if err == nil {
		stored.isHTTP = warc.IsHTTP(fields)
		stored.Response = &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {fields.Get(gowarc.ContentType)}}, Body: io.NopCloser(block)}
	}
	if err == nil && stored.isHTTP {
		stored.Response, err = http.ReadResponse(bufio.NewReader(block), nil) //nolint:bodyclose // the file is what is closed
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("reading %s at offset %d: %w; run sheaf verify", file.Name(), offset, err), file.Close())
	}
	return stored, nil
}
