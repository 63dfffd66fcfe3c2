package replay

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
)

// History is what became of a capture's page afterwards.
type History struct {
	// Confirmed is when the same content was last seen before it changed or went.
	// A pull that reported no change counts, if none has reported one since. It is
	// zero if the content was not seen again.
	Confirmed time.Time
	// Gone is the first later entry to say that the page no longer exists, and Back
	// the first capture after that. Either may be nil.
	Gone, Back *archive.Entry
}

// History makes a few queries, however many captures the page has. It is zero for
// anything but a GET, and for an error page.
func (f Finder) History(ctx context.Context, found *Found) (History, error) {
	u, err := ParseURL(found.URL)
	if err != nil || found.Method != http.MethodGet || found.Response.Status >= http.StatusBadRequest {
		return History{}, nil //nolint:nilerr // no other entry can be compared with such a URL
	}
	p := pageHistory{finder: f, url: u}
	var history History
	history.Gone, err = p.first(ctx, after(found.Time), samePage, f.captures().Departures)
	if err != nil {
		return History{}, err
	}
	if history.Gone != nil {
		history.Back, err = f.Return(ctx, *history.Gone)
		if err != nil {
			return History{}, err
		}
	}
	history.Confirmed, err = p.lastConfirmed(ctx, found, history.Gone)
	return history, err
}

// Return finds the first capture of a page after it had gone, or nil.
func (f Finder) Return(ctx context.Context, gone archive.Entry) (*archive.Entry, error) {
	u, err := ParseURL(gone.URL)
	if err != nil {
		return nil, nil //nolint:nilerr // no other entry can be compared with such a URL
	}
	return pageHistory{finder: f, url: u}.first(ctx, after(gone.Time), samePage, f.captures().Successes)
}

// A pageHistory looks through the open entries of one page.
type pageHistory struct {
	finder Finder
	url    *url.URL
}

// A historyQuery yields some of a key's answers.
type historyQuery func(ctx context.Context, key string, walk captures.Walk) iter.Seq2[captures.Answer, error]

func after(t time.Time) captures.Walk { return captures.Walk{Start: t.Add(time.Microsecond)} }

// lastConfirmed leaves out other schemes, where a redirect is no change of the page.
func (p pageHistory) lastConfirmed(ctx context.Context, found *Found, gone *archive.Entry) (time.Time, error) {
	reader := p.finder.captures()
	version := captures.Version{Status: found.Response.Status, Digest: found.Digest, OriginalDigest: found.Original.Digest}
	changes := func(ctx context.Context, key string, walk captures.Walk) iter.Seq2[captures.Answer, error] {
		return reader.Changes(ctx, key, version, walk)
	}
	confirmations := func(ctx context.Context, key string, walk captures.Walk) iter.Seq2[captures.Answer, error] {
		return reader.Confirmations(ctx, key, version, walk)
	}
	change, err := p.first(ctx, after(found.Time), sameFolder, changes)
	if err != nil {
		return time.Time{}, err
	}
	until := p.finder.latestOpen(found.Key, time.Now())
	for _, end := range []*archive.Entry{change, gone} {
		if end != nil && end.Time.Before(until) {
			until = end.Time.Add(-time.Microsecond)
		}
	}
	last, err := p.first(ctx, captures.Walk{Start: until, Backward: true}, sameFolder, confirmations)
	if err != nil {
		return time.Time{}, err
	}
	if last == nil || !last.Time.After(found.Time) {
		last = &found.Entry
	}
	confirmed, err := p.pulledUntil(ctx, *last, until)
	if err != nil || !confirmed.After(found.Time) {
		return time.Time{}, err
	}
	return confirmed, nil
}

// pulledUntil returns the time of a capture, or of a later pull that reported no change to it.
func (p pageHistory) pulledUntil(ctx context.Context, e archive.Entry, limit time.Time) (time.Time, error) {
	pulled, err := p.finder.captures().PulledUntil(ctx, e)
	if errors.Is(err, captures.ErrDamaged) {
		return e.Time, nil
	}
	if pulled.After(e.Time) && !pulled.After(limit) {
		return pulled, nil
	}
	return e.Time, err
}

// first returns the first entry of a walk whose URL is at least so alike, or nil.
func (p pageHistory) first(ctx context.Context, walk captures.Walk, least likeness, query historyQuery) (*archive.Entry, error) {
	var first *archive.Entry
	for _, lookup := range lookupsOf(p.url) {
		e, err := p.firstOf(query(ctx, lookup.Key, walk), least)
		if err != nil {
			return nil, err
		}
		if e != nil && (first == nil || e.Time.After(first.Time) == walk.Backward) {
			first = e
		}
	}
	return first, nil
}

func (p pageHistory) firstOf(answers iter.Seq2[captures.Answer, error], least likeness) (*archive.Entry, error) {
	read := 0
	for answer, err := range answers {
		if err != nil {
			return nil, err
		}
		closed, _ := p.finder.Closed.Closed(answer.Key, answer.Time)
		if !closed && compare(p.url, answer.URL) <= least {
			return &answer.Entry, nil
		}
		read++
		if read == maxRead {
			break
		}
	}
	return nil, nil
}
