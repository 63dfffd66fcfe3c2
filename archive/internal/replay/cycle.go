package replay

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/internal/web/links"
)

// A longer cycle of redirects is not noticed, and an embed that redirects more often
// counts as missing.
const maxRedirects = 5

// target returns nil unless the capture redirects.
func (f *Found) target() *url.URL {
	if f.Response.Status/100 != 3 {
		return nil
	}
	from, err := ParseURL(f.URL)
	if err != nil {
		return nil
	}
	return links.Location(from, f.Response.Status, f.Header)
}

// asksFor reports whether a wish is for just this capture, wherever it leads.
func (w Wish) asksFor(found *Found) bool {
	return w.Literal && w.When.Has(found.Time) && compare(w.URL, found.URL) == sameURL
}

// leadsBack reports whether a capture only redirects to the page that is wanted, as
// from HTTP to HTTPS, or to the one that is avoided. A POST may redirect to its own URL.
func (s *search) leadsBack(found *Found) bool {
	target := found.target()
	if target == nil || !s.wish.isGET() {
		return false
	}
	if s.avoid != nil && compareURLs(s.avoid, target) == sameURL {
		return true
	}
	likeness := compareURLs(s.wish.URL, target)
	return likeness == sameURL || likeness == samePage && !s.wish.asksFor(found)
}

// A hop is one redirect of a cycle.
type hop struct {
	from, to *url.URL
	time     time.Time
}

// leaveCycle returns found, unless its redirects lead back to it. A site that sets a
// cookie on the way answers one of those URLs differently the second time, and the
// cycle is left where such an answer is nearest in time.
func (f Finder) leaveCycle(ctx context.Context, w Wish, found *Found) (*Found, error) {
	target := found.target()
	if target == nil || !w.isGET() || w.asksFor(found) {
		return found, nil
	}
	cycle, err := f.cycleFrom(ctx, w, hop{w.URL, target, found.Time})
	var exit *Found
	if err == nil && cycle != nil {
		exit, err = f.exitAtStart(ctx, w, cycle)
	}
	if exit == nil && err == nil {
		return found, nil
	}
	found.discard()
	return exit, err
}

// cycleFrom follows a redirect. It returns nil unless that leads back to its start.
func (f Finder) cycleFrom(ctx context.Context, w Wish, first hop) ([]hop, error) {
	hops := []hop{first}
	for len(hops) <= maxRedirects {
		w.URL = hops[len(hops)-1].to
		next, err := f.newSearch(w).run(ctx)
		if err != nil {
			return nil, unlessAbsence(err)
		}
		next.discard()
		target := next.target()
		if target == nil {
			return nil, nil
		}
		hops = append(hops, hop{w.URL, target, next.Time})
		if compareURLs(first.from, target) <= samePage {
			return hops, nil
		}
	}
	return nil, nil
}

// exitAtStart returns the way out of a cycle at its first hop, or nil if there is none
// or another hop has a nearer one.
func (f Finder) exitAtStart(ctx context.Context, w Wish, cycle []hop) (*Found, error) {
	exit, err := f.exitAt(ctx, w, cycle[0])
	if exit == nil {
		return nil, err
	}
	distance := exit.Time.Sub(cycle[0].time).Abs()
	for _, h := range cycle[1:] {
		other, err := f.exitAt(ctx, w, h)
		other.discard()
		if err != nil || other != nil && other.Time.Sub(h.time).Abs() < distance {
			exit.discard()
			return nil, err
		}
	}
	return exit, nil
}

// exitAt returns a capture of a hop's URL that does not take the hop, or nil.
func (f Finder) exitAt(ctx context.Context, w Wish, h hop) (*Found, error) {
	w.URL = h.from
	s := f.newSearch(w)
	s.avoid = h.to
	exit, err := s.run(ctx)
	if absence := AbsenceIn(err); absence != nil && absence.Damaged == nil {
		return nil, nil
	}
	if err == nil && exit.Response.Status >= http.StatusInternalServerError {
		exit.discard()
		return nil, nil
	}
	return exit, err
}
