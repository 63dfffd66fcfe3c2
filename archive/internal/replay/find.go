// Package replay chooses the capture for a URL and a time, and serves it.
package replay

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
	"github.com/sheaf-archive/sheaf/internal/web/links"
)

const (
	// This many entries on each side of the wanted time are considered.
	window = 24
	// A capture under another scheme or www, or of an error, must be this much nearer.
	handicap = 24 * time.Hour
)

// A Finder sees only what its rules leave open.
type Finder struct {
	Archive *archive.Archive
	Closed  *access.Rules
}

// Found is a capture that is open, and must be closed.
type Found struct {
	archive.Entry
	*archive.Response
	// Previous and Next are its neighbours in time, or nil. Next may be a deletion.
	Previous, Next *archive.Entry
	// Approximation is empty for an exact match.
	Approximation Approximation
	// Callback is zero unless the capture calls another JSONP function than was asked for.
	Callback Callback
}

// An Absence says why there is nothing to show. Its zero value is a URL that was
// never captured.
type Absence struct {
	Closed bool
	// Opens is the end of an embargo, or zero.
	Opens time.Time
	// Gone is the first entry to say that the page no longer exists, and Last the
	// capture before it, if there is one.
	Gone, Last *archive.Entry
	// Unreadable is why a capture that is listed cannot be shown.
	Unreadable error
	// Damaged is why the record of a capture that is listed cannot be read.
	Damaged error
}

func (a *Absence) Error() string { return "there is no capture to show" }

// IsGone reports whether an entry says that its URL has no page.
func IsGone(e archive.Entry) bool {
	return e.Kind == archive.KindDeletion || e.Status == http.StatusNotFound || e.Status == http.StatusGone
}

// Wish is what is wanted.
type Wish struct {
	URL  *url.URL
	When timestamp.Period
	// Method is GET if empty. HEAD is answered as GET.
	Method      string
	Body        []byte
	ContentType string
	// Embed says that a page asks for it. When is then the instant of that page's capture.
	Embed bool
	// Literal asks for a capture as it is, even of a page that is gone, and never
	// for a stand-in without the query.
	Literal bool
}

// Nearest fails with an *Absence if there is nothing to show.
func (f Finder) Nearest(ctx context.Context, w Wish) (*Found, error) {
	found, err := f.nearest(ctx, w)
	if absence, _ := errors.AsType[*Absence](err); absence == nil || *absence != (Absence{}) || w.Literal || w.URL.RawQuery == "" || !looksStatic(w.URL) {
		return found, err
	}
	// A pull knows each file once, while pages ask for style.css?v=2 and search.html?q=x.
	bare := *w.URL
	bare.RawQuery = ""
	w.URL = &bare
	standIn, standInErr := f.nearest(ctx, w)
	if standInErr != nil {
		return nil, err
	}
	standIn.Approximation = WithoutQuery
	return standIn, nil
}

func (f Finder) nearest(ctx context.Context, w Wish) (*Found, error) {
	if w.Method != "" && w.Method != http.MethodGet && w.Method != http.MethodHead {
		return nil, &Absence{}
	}
	nearby, absence, err := f.around(ctx, w)
	if err != nil {
		return nil, err
	}
	own := ownOf(w.URL, nearby)
	if gone := goneBy(own, w.When); gone != nil && !w.Literal {
		return nil, gone
	}
	for _, e := range ranked(nearby, w) {
		response, err := f.Archive.Response(ctx, e)
		if errors.Is(err, archive.ErrNoOriginal) {
			absence.Unreadable = err
			continue
		}
		if errors.Is(err, captures.ErrDamaged) {
			return nil, &Absence{Damaged: err}
		}
		if err != nil {
			return nil, err
		}
		if loops(e, response, w) {
			_ = response.Close() // it was only read
			continue
		}
		found := &Found{Entry: e, Response: response}
		if at := slices.IndexFunc(own, e.Is); at >= 0 {
			found.Previous, found.Next = neighbour(own, at, -1), neighbour(own, at, +1)
		}
		return found, nil
	}
	if gone := goneBy(own, timestamp.Instant(time.Now())); gone != nil && absence == (Absence{}) {
		return nil, gone
	}
	return nil, &absence
}

func neighbour(entries []archive.Entry, at, step int) *archive.Entry {
	if at += step; at < 0 || at >= len(entries) {
		return nil
	}
	return &entries[at]
}

// around returns the open entries near a time, in order, and what to say if none will do.
func (f Finder) around(ctx context.Context, w Wish) (nearby []archive.Entry, absence Absence, err error) {
	for _, address := range aliases(w.URL) {
		for _, side := range []archive.Selection{{URL: address, Until: w.When.Last, Reverse: true}, {URL: address, From: w.When.Last.Add(time.Microsecond)}} {
			if nearby, err = f.appendOpen(ctx, nearby, side, window, &absence); err != nil {
				return nil, absence, err
			}
		}
	}
	// Whether a blocked URL was ever captured is not told either.
	if closed, opens := f.Closed.Closed(surt.Key(w.URL.String()), time.Time{}); closed {
		return nil, Absence{Closed: true, Opens: opens}, nil
	}
	slices.SortStableFunc(nearby, byTime)
	return nearby, absence, nil
}

func byTime(a, b archive.Entry) int { return a.Time.Compare(b.Time) }

func (f Finder) appendOpen(ctx context.Context, open []archive.Entry, s archive.Selection, limit int, absence *Absence) ([]archive.Entry, error) {
	for e, err := range f.Archive.Entries(ctx, s) {
		if err != nil {
			return nil, err
		}
		if e.Method != http.MethodGet {
			continue // replay answers only GET and HEAD
		}
		if closed, opens := f.Closed.Closed(e.Key, e.Time); closed {
			if !absence.Closed || opens.Before(absence.Opens) {
				absence.Closed, absence.Opens = true, opens
			}
		} else if e.Kind != archive.KindMetadata {
			if open, limit = append(open, e), limit-1; limit == 0 {
				break
			}
		}
	}
	return open, nil
}

// goneBy returns nil unless the last word on a page, up to some time, is that it has gone.
func goneBy(own []archive.Entry, when timestamp.Period) *Absence {
	var absence Absence
	for i := len(own) - 1; i >= 0 && absence.Last == nil; i-- {
		if e := &own[i]; e.Time.After(when.Last) {
			continue
		} else if IsGone(*e) {
			absence.Gone = e
		} else if e.Status < http.StatusBadRequest || absence.Gone == nil {
			absence.Last = e
		}
	}
	switch {
	case absence.Gone == nil, absence.Last == nil && absence.Gone.Kind != archive.KindDeletion:
		return nil
	// Its very second was asked for.
	case absence.Last != nil && when.Has(absence.Last.Time) && when.Last.Sub(when.First) < time.Second:
		return nil
	}
	return &absence
}

// ranked returns the captures, the best first. Of equals that is the latest.
func ranked(nearby []archive.Entry, w Wish) []archive.Entry {
	type candidate struct {
		archive.Entry
		likeness likeness
		distance time.Duration
	}
	var candidates []candidate
	for _, e := range nearby {
		c := candidate{e, compare(w.URL, e.URL), min(w.When.Distance(e.Time), 200*365*24*time.Hour)}
		isPoor := e.Status >= http.StatusBadRequest || e.Status == http.StatusPartialContent || e.Kind == archive.KindTruncated
		if isPoor && (c.distance > 0 || w.When.Last.Sub(w.When.First) >= time.Second) {
			c.distance += handicap
		}
		switch c.likeness {
		case samePage:
			c.distance += handicap
		case sameFolder:
			c.distance += time.Microsecond
		default:
		}
		if e.Kind.HasPayload() {
			candidates = append(candidates, c)
		}
	}
	slices.SortFunc(candidates, func(a, b candidate) int {
		return cmp.Or(cmp.Compare(a.likeness/sameKey, b.likeness/sameKey), cmp.Compare(a.distance, b.distance), b.Time.Compare(a.Time))
	})
	entries := make([]archive.Entry, len(candidates))
	for i, c := range candidates {
		entries[i] = c.Entry
	}
	return entries
}

// loops reports whether a capture only redirects to the page that is wanted, as
// from HTTP to HTTPS.
func loops(e archive.Entry, response *archive.Response, w Wish) bool {
	from, err := ParseURL(e.URL)
	if err != nil {
		return false
	}
	target := links.Location(from, response.Status, response.Header)
	if target == nil {
		return false
	}
	likeness := compare(w.URL, target.String())
	isAskedFor := w.Literal && w.When.Has(e.Time) && compare(w.URL, e.URL) == sameURL
	return surt.Key(target.String()) == e.Key && (likeness == sameURL || likeness == samePage && !isAskedFor)
}

// closure returns nil unless a URL is closed, whatever the dates of its captures.
func (f Finder) closure(u *url.URL) *Absence {
	closed, opens := f.Closed.Closed(surt.Key(u.String()), time.Time{})
	if !closed {
		return nil
	}
	return &Absence{Closed: true, Opens: opens}
}
