// Package replay chooses the capture for a request and a time, and serves it.
package replay

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
)

// A Finder sees only what its rules leave open.
type Finder struct {
	Archive *archive.Archive
	Closed  *access.Rules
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
	// Literal asks for a capture as it is, even of a page that is gone. It allows
	// for another session id, but for no other stand-in.
	Literal bool
}

func (w Wish) isGET() bool {
	return w.Method == "" || w.Method == http.MethodGet || w.Method == http.MethodHead
}

// Found is a capture that is open, and must be closed.
type Found struct {
	archive.Entry
	*archive.Response
	// Previous and Next are its neighbours in time, or nil. Next may be a deletion.
	// Only a GET that is no embed has them.
	Previous, Next *archive.Entry
	// Approximation is empty for an exact match.
	Approximation Approximation
	// Callback is zero unless the capture calls another JSONP function than was asked for.
	Callback Callback
}

// discard closes a capture that is not wanted after all. It takes nil.
func (f *Found) discard() {
	if f != nil {
		_ = f.Close() // it was only read
	}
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
	// Unreadable is why a revisit cannot be shown: its original is not held.
	Unreadable error
	// Damaged is why the record of a capture that is listed cannot be read.
	Damaged error
}

func (a *Absence) Error() string { return "there is no capture to show" }

// IsGone reports whether an entry says that its URL has no page.
func IsGone(e archive.Entry) bool {
	return e.Kind == archive.KindDeletion || e.Status == http.StatusNotFound || e.Status == http.StatusGone
}

// An Observer is told what Nearest returns. It must not read or close the capture.
type Observer func(w Wish, found *Found, err error)

type observerKey struct{}

// WithObserver returns a context whose lookups are observed, as a request's may be.
func WithObserver(ctx context.Context, o Observer) context.Context {
	return context.WithValue(ctx, observerKey{}, o)
}

// Nearest fails with an *Absence if there is nothing to show.
func (f Finder) Nearest(ctx context.Context, w Wish) (found *Found, err error) {
	if observe, isObserved := ctx.Value(observerKey{}).(Observer); isObserved {
		defer func() { observe(w, found, err) }()
	}
	found, err = f.newSearch(w).run(ctx)
	if err != nil {
		return nil, err
	}
	found, err = f.leaveCycle(ctx, w, found)
	if err != nil || w.Literal {
		return found, err
	}
	// To follow a redirect would put the closed URL into the banner and the address bar.
	if target := found.target(); target != nil {
		if absence := f.closure(target); absence != nil {
			found.discard()
			return nil, absence
		}
	}
	return found, nil
}

// SameHarvest reports whether the harvest that made an entry was running when a page was captured.
func (f Finder) SameHarvest(ctx context.Context, e archive.Entry, pageTime time.Time) (bool, error) {
	return f.captures().RunningAt(pageTime).MadeEntry(ctx, e)
}

func (f Finder) captures() *captures.Reader { return archivestore.Of(f.Archive).Captures }

// closure returns nil unless a URL is closed, whatever the dates of its captures.
func (f Finder) closure(u *url.URL) *Absence {
	if len(f.Closed.Closures()) == 0 {
		return nil
	}
	closed, opens := f.Closed.Closed(surt.Key(u.String()), time.Time{})
	if !closed {
		return nil
	}
	return &Absence{Closed: true, Opens: opens}
}

// AbsenceIn returns nil for any other error.
func AbsenceIn(err error) *Absence {
	absence, _ := errors.AsType[*Absence](err)
	return absence
}

// unlessAbsence returns nil for an *Absence.
func unlessAbsence(err error) error {
	if _, isAbsent := errors.AsType[*Absence](err); isAbsent {
		return nil
	}
	return err
}
