package crawl

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/web/links"
)

// store archives a response, closes it, and returns its line of the log.
func (c *Crawl) store(ctx context.Context, u *url.URL, r *fetch.Recording, held *archive.Held, line archive.LogEntry) (archive.LogEntry, error) {
	payload := r.Payload
	if r.Status == http.StatusNotModified && held != nil {
		payload.SHA256, payload.ContentType = held.SHA256, held.Header.Get("Content-Type")
	} else if r.Status == http.StatusNotModified {
		return line, c.consult(u, r)
	}
	line = describe(line, u, r.Status, r.Header, held)
	if r.Cut != nil {
		line.Fate, line.Cause, line.Reason = archive.FateTruncated, fetch.CauseOf(r.Cut), r.Cut.Error()
	}
	if fault := payload.Fetch.CertificateFault; fault != "" {
		line.Reason = also(line.Reason, "bad certificate: "+fault)
	}
	fate, err := c.archive.Add(ctx, archive.Capture{URL: u.String(), Time: r.Time, Log: line, Payload: &payload, Release: r.Close})
	if err == nil {
		c.observer.Settled(fate, payload.Size)
	}
	line.Fate, line.Size = fate, payload.Size
	return line, err
}

// describe gives a fate only where the digests alone would mislead. before may be nil.
func describe(line archive.LogEntry, u *url.URL, status int, header http.Header, before *archive.Held) archive.LogEntry {
	if target := links.Location(u, status, header); target != nil {
		line.Redirect = target.String()
	}
	wasLive := before != nil && before.Status < http.StatusBadRequest
	switch line.Status = status; {
	case status == http.StatusNotFound || status == http.StatusGone:
		if line.Fate = archive.FateMissing; wasLive {
			line.Fate = archive.FateDeleted
		}
	case status >= http.StatusBadRequest:
		line.Fate = archive.FateFailed
	case wasLive && status != http.StatusNotModified && (status != before.Status || header.Get("Location") != before.Header.Get("Location")):
		line.Fate = archive.FateChanged
	}
	if status >= http.StatusBadRequest {
		line.Reason = also(fmt.Sprintf("the server answered HTTP %d", status), line.Reason)
	}
	return line
}

func also(first, second string) string {
	return strings.TrimSuffix(strings.TrimPrefix(first+"; "+second, "; "), "; ")
}

// reread ends a task without a request: an endpoint vouches for the capture that
// is held, or this harvest made it just before it was stopped.
func (v *visit) reread(ctx context.Context, t *task, held *archive.Held) error {
	p := page{status: held.Status, header: held.Header}
	if links.MayHaveLinks(held.Header.Get("Content-Type")) || !t.isHeld() {
		p = v.parseHeld(ctx, t, held, held.RecordedHeader())
	}
	logged, err := v.archive.LoggedCapture(ctx, t.URL)
	if err == nil && !logged {
		err = v.logHeld(ctx, t, held)
	}
	if err != nil {
		return err
	}
	t.line.Status = held.Status
	return v.conclude(ctx, t, p)
}

func (c *Crawl) logHeld(ctx context.Context, t *task, held *archive.Held) (err error) {
	line := &t.line
	line.MIME, line.Digest = format.Essence(held.Header.Get("Content-Type")), fmt.Sprintf("sha256:%x", held.SHA256)
	if c.isOurs(held) {
		if line.Fate, err = held.Fate(ctx); err != nil {
			return err
		}
		if body, err := held.Open(ctx); err == nil {
			line.Size, _ = io.Copy(io.Discard, body) // damage is for verify to find
			_ = body.Close()
		}
		*line = describe(*line, t.url, held.Status, held.Header, nil)
		line.Time = held.Time
	} else {
		line.Fate, line.Reason = archive.FateUnchanged, cmp.Or(line.Reason, "its endpoint reports no change")
	}
	c.archive.Log(*line)
	c.observer.Settled(line.Fate, line.Size)
	return nil
}
