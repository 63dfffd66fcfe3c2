package storage

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/web/links"
)

// Captures are the archive's records.
type Captures interface {
	// Add also writes the capture's line of the crawl log.
	Add(context.Context, captures.Capture) (crawllog.Fate, error)
	LatestCapture(ctx context.Context, url string) (*captures.LatestCapture, error)
}

// LogReader looks at the committed lines of this harvest.
type LogReader interface {
	HasCapture(ctx context.Context, url string) (bool, error)
}

// A Store archives responses.
type Store struct {
	Captures Captures
	Logged   LogReader
	Log      *Log
	Harvest  job.Harvest
}

// Add archives a response and closes it. It returns the log entry with its fate.
// latest is the URL's capture before this one, or nil.
func (s *Store) Add(ctx context.Context, u *url.URL, response *fetch.Recording, latest *captures.LatestCapture, entry crawllog.Entry) (crawllog.Entry, error) {
	payload := response.Payload
	if response.Status == http.StatusNotModified {
		if latest == nil {
			s.Log.Discard(u, response)
			return entry, nil
		}
		payload.SHA256 = latest.SHA256
		payload.ContentType = latest.Header.Get("Content-Type")
	}
	entry = describe(entry, u, response.Status, response.Header, latest)
	if response.Cut != nil {
		entry.Fate = crawllog.FateTruncated
		entry.Cause = fetch.CauseOf(response.Cut)
		entry.Reason = response.Cut.Error()
	}
	if fault := payload.Fetch.CertificateFault; fault != "" {
		entry.Reason = job.JoinReasons(entry.Reason, "bad certificate: "+fault)
	}
	if response.Oddities != 0 {
		entry.Reason = job.JoinReasons(entry.Reason, "odd response: "+response.Oddities.String())
	}

	fate, err := s.Captures.Add(ctx, captures.Capture{URL: u.String(), Time: response.Time, Log: entry, Payload: &payload, Release: response.Close})
	if err != nil {
		return entry, err
	}
	s.Log.Count(fate, payload.Size)
	entry.Fate = fate
	entry.Size = payload.Size
	return entry, nil
}

// describe gives a fate only where the digests alone would mislead. before may be nil.
func describe(entry crawllog.Entry, u *url.URL, status int, header http.Header, before *captures.LatestCapture) crawllog.Entry {
	entry.Status = status
	if target := links.Location(u, status, header); target != nil {
		entry.Redirect = target.String()
	}
	if status >= http.StatusBadRequest {
		entry.Reason = job.JoinReasons(fmt.Sprintf("the server answered HTTP %d", status), entry.Reason)
	}

	wasLive := before != nil && before.Status < http.StatusBadRequest
	isGone := status == http.StatusNotFound || status == http.StatusGone
	switch {
	case isGone && wasLive:
		entry.Fate = crawllog.FateDeleted
	case isGone:
		entry.Fate = crawllog.FateMissing
	case status >= http.StatusBadRequest:
		entry.Fate = crawllog.FateFailed
	case wasLive && status != http.StatusNotModified:
		if status != before.Status || header.Get("Location") != before.Header.Get("Location") {
			entry.Fate = crawllog.FateChanged
		}
	}
	return entry
}

// Reuse gives a fate to a URL whose latest capture is current, unless this harvest has done so.
func (s *Store) Reuse(ctx context.Context, u *url.URL, latest *captures.LatestCapture, entry crawllog.Entry) (crawllog.Entry, error) {
	isLogged, err := s.Logged.HasCapture(ctx, entry.URL)
	if isLogged || err != nil {
		return entry, err
	}
	return s.logCapture(ctx, u, latest, entry)
}

// Recover reports whether an earlier run of this harvest has captured a URL, and
// logs the capture if that run was stopped before it could.
func (s *Store) Recover(ctx context.Context, u *url.URL, entry crawllog.Entry) (wasCaptured bool, _ error) {
	isLogged, err := s.Logged.HasCapture(ctx, entry.URL)
	if isLogged || err != nil {
		return isLogged, err
	}
	latest, err := s.Captures.LatestCapture(ctx, entry.URL)
	if !s.Harvest.Made(latest) {
		return false, err
	}
	_, err = s.logCapture(ctx, u, latest, entry)
	return true, err
}

func (s *Store) logCapture(ctx context.Context, u *url.URL, latest *captures.LatestCapture, entry crawllog.Entry) (_ crawllog.Entry, err error) {
	entry.MIME = format.Essence(latest.Header.Get("Content-Type"))
	entry.Digest = fmt.Sprintf("sha256:%x", latest.SHA256)
	if s.Harvest.Made(latest) {
		if entry.Fate, err = latest.Fate(ctx); err != nil {
			return entry, err
		}
		entry.Size = payloadSize(ctx, latest)
		entry.Time = latest.Time
		entry = describe(entry, u, latest.Status, latest.Header, nil)
	} else {
		entry.Fate = crawllog.FateUnchanged
		if latest.Status == http.StatusNotFound || latest.Status == http.StatusGone {
			entry.Fate = crawllog.FateMissing
			entry.Status = latest.Status
		}
		entry.Reason = cmp.Or(entry.Reason, "its endpoint reports no change")
	}
	s.Log.Note(entry)
	s.Log.Count(entry.Fate, entry.Size)
	return entry, nil
}

// payloadSize leaves damage for sheaf verify to find.
func payloadSize(ctx context.Context, capture *captures.LatestCapture) int64 {
	body, err := capture.Open(ctx)
	if err != nil {
		return 0
	}
	defer body.Close()
	size, _ := io.Copy(io.Discard, body)
	return size
}
