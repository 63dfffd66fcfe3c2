package replay

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
)

// A search looks for the answer to one wish.
type search struct {
	finder Finder
	wish   Wish
	// running has the harvests of the embedding page.
	running *captures.Running
	// avoid, if not nil, is a URL to which the answer must not redirect.
	avoid *url.URL
}

func (f Finder) newSearch(w Wish) *search {
	return &search{finder: f, wish: w, running: f.captures().RunningAt(w.When.Last)}
}

// run tries the matches from the strictest to the loosest.
func (s *search) run(ctx context.Context) (*Found, error) {
	// Whether a closed URL was ever captured is not told either.
	if absence := s.finder.closure(s.wish.URL); absence != nil {
		return nil, absence
	}
	if found, err := s.ownEmbed(ctx); found != nil || err != nil {
		return found, err
	}
	// A later harvest's capture is the last resort, or it would replace a stand-in
	// that the page has had until then.
	var later *Found
	for m := range matchesFor(s.wish) {
		if !m.isExact() && s.finder.closure(m.wanted) != nil {
			continue
		}
		found, err := s.find(ctx, m)
		switch absence := AbsenceIn(err); {
		case absence != nil && !m.isSettledBy(absence):
		case err != nil || found.Approximation != LaterHarvest:
			later.discard()
			return found, err
		case later == nil:
			later = found
		default:
			found.discard()
		}
	}
	if later == nil {
		return nil, &Absence{}
	}
	return later, nil
}

// find returns the best capture that one match takes.
func (s *search) find(ctx context.Context, m match) (*Found, error) {
	nearby, absence, err := s.around(ctx, m)
	if err != nil {
		return nil, err
	}
	ranked, err := s.rank(ctx, nearby)
	if err != nil {
		return nil, err
	}
	for _, c := range ranked {
		found, err := s.open(ctx, c)
		switch {
		case errors.Is(err, archive.ErrNoOriginal):
			absence.Unreadable = err
		case err != nil:
			return nil, absenceIfDamaged(err)
		case found != nil:
			m.describe(found, c, s.wish)
			s.addNeighbours(found, nearby)
			return found, nil
		}
	}
	// There is only a later deletion.
	if gone := goneBy(closest(nearby), timestamp.Instant(time.Now())); gone != nil && absence == (Absence{}) && !s.wish.Embed {
		return nil, gone
	}
	return nil, &absence
}

func absenceIfDamaged(err error) error {
	if errors.Is(err, captures.ErrDamaged) {
		return &Absence{Damaged: err}
	}
	return err
}

// rank returns the captures, the best first, or an *Absence if the page was gone.
func (s *search) rank(ctx context.Context, nearby []candidate) ([]candidate, error) {
	if s.wish.Embed {
		return s.rankInForce(ctx, nearby)
	}
	if gone := goneBy(closest(nearby), s.wish.When); gone != nil && !s.wish.Literal {
		return nil, gone
	}
	return rankByTime(nearby, s.wish.When), nil
}

// open returns nil for a candidate whose record shows that it is no answer after all.
func (s *search) open(ctx context.Context, c candidate) (*Found, error) {
	if isMislabelled, err := s.finder.captures().IsMislabelled(ctx, c.Answer); isMislabelled || err != nil {
		return nil, err
	}
	response, err := s.finder.Archive.Response(ctx, c.Entry)
	if err != nil {
		return nil, err
	}
	found := &Found{Entry: c.Entry, Response: response}
	err = captures.CheckPayload(response)
	if err != nil || captures.IsPart(response.Status, response.Header) || s.leadsBack(found) {
		found.discard()
		return nil, err
	}
	if response.Status == http.StatusPartialContent { // and it covers the whole
		response.Status = http.StatusOK
		response.Header.Del("Content-Range")
	}
	return found, nil
}

func (s *search) addNeighbours(found *Found, nearby []candidate) {
	if s.wish.Embed || !s.wish.isGET() {
		return
	}
	own := closest(nearby)
	at := slices.IndexFunc(own, func(c candidate) bool { return c.Is(found.Entry) })
	if at > 0 {
		found.Previous = &own[at-1].Entry
	}
	if at >= 0 && at+1 < len(own) {
		found.Next = &own[at+1].Entry
	}
}
