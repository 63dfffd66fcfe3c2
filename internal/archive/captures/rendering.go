package captures

import (
	"bytes"
	"context"
	"crypto/sha256"
	"io"
	"math"
	"strings"
	"time"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
)

// These come before a page's URL in the target of a resource record. Browsertrix uses
// the same, so replay tools know not to show such a record as a page.
const (
	screenshotPrefix = "urn:view:"
	textPrefix       = "urn:text:"
	pageInfoPrefix   = "urn:pageinfo:"
)

// A Rendering is what a browser made of a captured page.
type Rendering struct {
	// URL is that of the capture, with the fragment of a route if the browser showed one.
	URL string
	// Time must not be before the capture's.
	Time time.Time
	// Screenshot is a PNG. Either it or Text may be empty.
	Screenshot []byte
	Text       string
	// Sources are the responses that the page was given. Whoever closes one closes what shows it.
	Sources []Source
}

// RenderedPage takes the URL of a record. If that is a part of a Rendering,
// it returns the URL of the page, with any route's fragment.
func RenderedPage(recordURL string) (page string, isRendering bool) {
	for _, prefix := range []string{screenshotPrefix, textPrefix, pageInfoPrefix} {
		if page, isRendering := strings.CutPrefix(recordURL, prefix); isRendering {
			return page, true
		}
	}
	return recordURL, false
}

// AddRendering stores a Rendering. It is no capture, and has no entry in the log.
func (w *Writer) AddRendering(ctx context.Context, r Rendering) error {
	if w.dryRun {
		return nil
	}
	if err := w.appender.appendRecords(r.records()); err != nil {
		return err
	}
	return w.commits.Checkpoint(ctx)
}

func (r Rendering) records() []warc.Record {
	var records []warc.Record
	add := func(prefix, contentType string, content []byte) {
		if len(content) == 0 {
			return
		}
		digest := warc.Digest(sha256.Sum256(content))
		record := warc.New(gowarc.Resource, r.Time, whole(bytes.NewReader(content)))
		record.Set(gowarc.WarcTargetURI, prefix+r.URL)
		record.Set(gowarc.ContentType, contentType)
		record.Set(gowarc.WarcBlockDigest, digest)
		record.Set(gowarc.WarcPayloadDigest, digest)
		records = append(records, record)
	}
	// It comes first, so that no reader finds the others without it.
	add(pageInfoPrefix, "application/json", r.pageInfo())
	add(screenshotPrefix, "image/png", r.Screenshot)
	add(textPrefix, "text/plain; charset=utf-8", []byte(r.Text))
	return records
}

func (a *Appender) appendRecords(records []warc.Record) error {
	if len(records) == 0 {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if err := a.failure.Record(a.openFile()); err != nil {
		return err
	}
	return a.failure.Record(a.file.add(records, func() {}))
}

// A StoredRendering has the records of what a browser made of one capture. They have no Kind.
type StoredRendering struct {
	// Screenshot and Text are of the page as it opens. Either may be nil.
	Screenshot, Text *Entry
	// Routes has the screenshots and texts of the page's hash routes. See RenderedPage.
	Routes []Entry
	// PageInfo has the records that [Reader.Sources] reads. They name other URLs, which may be closed.
	PageInfo []Entry
}

// Entries returns the screenshots and the texts.
func (s StoredRendering) Entries() []Entry {
	var entries []Entry
	for _, e := range []*Entry{s.Screenshot, s.Text} {
		if e != nil {
			entries = append(entries, *e)
		}
	}
	return append(entries, s.Routes...)
}

// Rendering returns the records that its collection has gained for a capture's page
// between that capture and the next. It returns none for a page that no browser has opened.
func (r *Reader) Rendering(ctx context.Context, e Entry) (rendering StoredRendering, err error) {
	const (
		ofPage        = selectEntries + "key = $1 AND collection = $2 AND "
		queryNext     = ofPage + "time > $3 AND url = $4 AND kind NOT IN ('', 'metadata') AND " + isPlainGET + " ORDER BY time LIMIT 1"
		queryRendered = ofPage + "time >= $3 AND time < $4 AND kind = '' AND substr(url, 1, 4) = 'urn:' ORDER BY time"
	)
	var rendered []Entry
	err = r.index.Attempt(ctx, func(ctx context.Context) error {
		next, err := index.All(ctx, r.index, scanEntry, queryNext, e.Key, e.Collection, e.Time.UnixMicro(), e.URL)
		if err != nil {
			return err
		}
		until := int64(math.MaxInt64)
		if len(next) > 0 {
			until = next[0].Time.UnixMicro()
		}
		rendered, err = index.All(ctx, r.index, scanEntry, queryRendered, e.Key, e.Collection, e.Time.UnixMicro(), until)
		return err
	})
	for _, record := range rendered {
		page, _ := RenderedPage(record.URL)
		switch {
		case record.URL == screenshotPrefix+e.URL:
			rendering.Screenshot = &record
		case record.URL == textPrefix+e.URL:
			rendering.Text = &record
		case record.URL == pageInfoPrefix+e.URL || strings.HasPrefix(record.URL, pageInfoPrefix+e.URL+"#"):
			rendering.PageInfo = append(rendering.PageInfo, record)
		case strings.HasPrefix(page, e.URL+"#"):
			rendering.Routes = append(rendering.Routes, record)
		}
	}
	return rendering, err
}

// OpenRendering returns the content of a record of a StoredRendering.
func (r *Reader) OpenRendering(e Entry) (io.ReadCloser, error) {
	stored, err := r.openResponse(e.WARC, e.Offset)
	if err != nil {
		return nil, err
	}
	return stored, nil
}
