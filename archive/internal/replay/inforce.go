package replay

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
)

// A standing is the claim of a capture to be a page's embed. The first is the best.
type standing int

const (
	ownSuccess standing = iota
	// ownGone is what the page's own harvest got for an embed that was not there.
	ownGone
	earlierSuccess
	// refusal is a 403 or the like, from the page's harvest or before.
	refusal
	laterSuccess
	// failure is an error of the moment, such as a 503, or a later refusal.
	failure
)

// ownEmbed is a short cut for nearly every embed of a crawled page: its nearest capture
// has the very URL, and is of the page's harvest. It returns nil for anything else.
func (s *search) ownEmbed(ctx context.Context) (*Found, error) {
	if !s.wish.Embed || !s.wish.isGET() {
		return nil, nil
	}
	address := s.wish.URL.String()
	nearest, err := s.finder.nearestAnswer(ctx, surt.Key(address), s.wish.When.Last)
	if nearest == nil || nearest.URL != address || !nearest.Kind.HasPayload() || nearest.Status >= http.StatusBadRequest {
		return nil, err
	}
	if closed, _ := s.finder.Closed.Closed(nearest.Key, nearest.Time); closed {
		return nil, nil
	}
	if isOwn, err := s.running.Made(ctx, *nearest); !isOwn {
		return nil, err
	}
	found, err := s.open(ctx, candidate{Answer: *nearest})
	if errors.Is(err, archive.ErrNoOriginal) {
		return nil, nil
	}
	return found, absenceIfDamaged(err)
}

// nearestAnswer returns nil if a key has none. Of equals it takes the latest.
func (f Finder) nearestAnswer(ctx context.Context, key string, moment time.Time) (*captures.Answer, error) {
	var nearest *captures.Answer
	for _, walk := range []captures.Walk{{Start: moment, Backward: true}, after(moment)} {
		for answer, err := range f.captures().Answers(ctx, captures.Lookup{Key: key}, walk) {
			if err != nil {
				return nil, err
			}
			if nearest == nil || answer.Time.Sub(moment) <= moment.Sub(nearest.Time) {
				nearest = &answer
			}
			break
		}
	}
	return nearest, nil
}

// rankInForce returns the captures of an embed, first the one that was in force when
// the page was captured. It returns an *Absence if the embed was gone by then.
func (s *search) rankInForce(ctx context.Context, nearby []candidate) ([]candidate, error) {
	pageTime := s.wish.When.Last
	own := closest(nearby)
	departure := departureBy(own, pageTime)
	ranked, err := s.weigh(ctx, own, departure.Gone)
	if err != nil {
		return nil, err
	}
	hasOwn := len(ranked) > 0 && ranked[0].standing <= ownGone
	switch {
	case !hasOwn && departure.Gone != nil:
		return nil, &departure
	case hasOwn && ranked[0].Kind == archive.KindDeletion:
		return nil, &Absence{Gone: &ranked[0].Entry, Last: departure.Last}
	}
	var candidates []candidate
	for _, c := range ranked {
		if c.Kind.HasPayload() {
			candidates = append(candidates, c.candidate)
		}
	}
	if len(own) == len(nearby) {
		return candidates, nil
	}
	// Other spellings come last. They serve where the wanted one only redirects to itself.
	others, err := s.rankInForce(ctx, slices.DeleteFunc(slices.Clone(nearby), func(c candidate) bool { return c.likeness != sameKey }))
	candidates = append(candidates, others...)
	// A spelling that the page has had is not replaced by what a later harvest brings.
	slices.SortStableFunc(candidates, func(a, b candidate) int { return falseFirst(a.isLater, b.isLater) })
	return candidates, unlessAbsence(err)
}

type weighed struct {
	candidate
	standing standing
}

// weigh sorts candidates by their standing, and then by their distance from the page.
// gone, if not nil, ended all before it.
func (s *search) weigh(ctx context.Context, candidates []candidate, gone *archive.Entry) ([]weighed, error) {
	pageTime := s.wish.When.Last
	var ranked []weighed
	for _, c := range candidates {
		if gone != nil && c.Time.Before(gone.Time) {
			continue
		}
		isOwn, err := s.running.Made(ctx, c.Answer)
		if err != nil {
			return nil, err
		}
		c.isLater = !isOwn && c.Time.After(pageTime)
		if isOwn || !IsGone(c.Entry) {
			ranked = append(ranked, weighed{c, standingOf(c, isOwn)})
		}
	}
	distance := func(c weighed) time.Duration { return c.Time.Sub(pageTime).Abs() }
	slices.SortFunc(ranked, func(a, b weighed) int {
		// One harvest may have it under both schemes. Between harvests, time counts for more.
		isOwn := a.standing <= ownGone
		return cmp.Or(
			cmp.Compare(a.standing, b.standing),
			falseFirst(isOwn && a.likeness != sameURL, isOwn && b.likeness != sameURL),
			cmp.Compare(distance(a), distance(b)),
			cmp.Compare(a.likeness, b.likeness),
			b.Time.Compare(a.Time))
	})
	return ranked, nil
}

func standingOf(c candidate, isOwn bool) standing {
	isSuccess := c.Status < http.StatusBadRequest
	isPassing := c.Status >= http.StatusInternalServerError || c.Status == http.StatusTooManyRequests || c.Status == http.StatusRequestTimeout
	switch {
	case IsGone(c.Entry):
		return ownGone
	case isSuccess && isOwn:
		return ownSuccess
	case isSuccess && c.isLater:
		return laterSuccess
	case isSuccess:
		return earlierSuccess
	case isPassing || c.isLater:
		return failure
	}
	return refusal
}
