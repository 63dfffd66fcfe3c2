package replay

import (
	"context"
	"iter"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
)

// List returns the entries of the URLs that match, less those that are closed now.
func (f Finder) List(address string, match archive.Match) captures.Listing {
	now := time.Now()
	var closures []captures.Closure
	for _, rule := range f.Closed.Closures() {
		closure := captures.Closure{Keys: surt.Span{First: rule.First, End: rule.End}}
		if rule.For > 0 {
			closure.After = now.Add(-rule.For)
		}
		if rule.Closes(now, now) {
			closures = append(closures, closure)
		}
	}
	return archivestore.Of(f.Archive).Captures.List(address, match, closures)
}

// A Timeline is a page's open answers to GET, and its deletions. It holds none of
// them, and may be read several times.
type Timeline struct {
	page *url.URL
	// listings has one for each alias of the page.
	listings []captures.Listing
	// farthest is how unlike the page's URL that of an entry may be.
	farthest likeness
}

// Timeline fails with an *Absence if there is no entry to list.
func (f Finder) Timeline(ctx context.Context, u *url.URL) (*Timeline, error) {
	// Whether a blocked URL was ever captured is not told either.
	if closed, opens := f.Closed.Closed(surt.Key(u.String()), time.Time{}); closed {
		return nil, &Absence{Closed: true, Opens: opens}
	}
	// Entries that may be of another page are listed only if there are no others.
	for _, farthest := range []likeness{samePage, sameKey} {
		t := f.timeline(u, farthest)
		first, err := t.Find(ctx, captures.Filter{}, anyEntry)
		if err != nil {
			return nil, err
		}
		if first != nil {
			return t, nil
		}
	}
	return nil, f.whyUnlisted(ctx, u)
}

func (f Finder) timeline(u *url.URL, farthest likeness) *Timeline {
	t := &Timeline{page: u, farthest: farthest}
	for _, address := range aliases(u) {
		t.listings = append(t.listings, f.List(address, archive.MatchExact))
	}
	return t
}

// whyUnlisted returns the *Absence of a page with no open entry, or another error.
func (f Finder) whyUnlisted(ctx context.Context, u *url.URL) error {
	unrestricted := Finder{Archive: f.Archive}
	first, err := unrestricted.timeline(u, sameKey).Find(ctx, captures.Filter{}, anyEntry)
	if err != nil {
		return err
	}
	var absence Absence
	if first != nil {
		absence.Closed, absence.Opens = f.Closed.Closed(first.Key, first.Time)
	}
	return &absence
}

func anyEntry(archive.Entry) bool { return true }

// Find returns the first of Entries that is wanted, or nil.
func (t *Timeline) Find(ctx context.Context, filter captures.Filter, isWanted func(archive.Entry) bool) (*archive.Entry, error) {
	for e, err := range t.Entries(ctx, filter) {
		if err != nil {
			return nil, err
		}
		if isWanted(e) {
			return &e, nil
		}
	}
	return nil, nil
}

// Entries yields entries in the order of time. An error is the last thing that it yields.
func (t *Timeline) Entries(ctx context.Context, filter captures.Filter) iter.Seq2[archive.Entry, error] {
	filter.AnswersToGET = true
	order := func(a, b archive.Entry) int { return a.Time.Compare(b.Time) }
	if filter.Reverse {
		order = func(a, b archive.Entry) int { return b.Time.Compare(a.Time) }
	}
	merged := t.listings[0].Entries(ctx, filter)
	for _, listing := range t.listings[1:] {
		merged = captures.Merge(merged, listing.Entries(ctx, filter), order)
	}
	return func(yield func(archive.Entry, error) bool) {
		// Parsing a URL costs more than reading its entry, and most entries repeat the last one.
		var lastURL string
		var isOfPage bool
		for e, err := range merged {
			if err != nil {
				yield(e, err)
				return
			}
			if e.URL != lastURL {
				lastURL = e.URL
				isOfPage = compare(t.page, e.URL) <= t.farthest
			}
			if isOfPage && !yield(e, nil) {
				return
			}
		}
	}
}
