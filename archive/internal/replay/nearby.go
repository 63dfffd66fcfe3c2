package replay

import (
	"context"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/captures"
)

const (
	// This many entries on each side of the wanted time are considered.
	pageWindow  = 24
	embedWindow = 6
	// To find those, this many are read at most. The rest are closed or of other URLs.
	maxRead = 1000
)

// A candidate is an open capture or deletion that a match takes.
type candidate struct {
	captures.Answer
	likeness likeness
	// isLater says that a harvest made it which began after the embedding page.
	isLater bool
}

// around returns the candidates near the wanted time, in order, and what to say if none will do.
func (s *search) around(ctx context.Context, m match) ([]candidate, Absence, error) {
	g := gathering{finder: s.finder, match: m}
	window := pageWindow
	if s.wish.Embed {
		window = embedWindow
	}
	for _, lookup := range m.lookups {
		middle := s.finder.latestOpen(lookup.Key, s.wish.When.Last)
		before := captures.Walk{Start: middle, Backward: true, Expected: window}
		after := captures.Walk{Start: middle.Add(time.Microsecond), Expected: window}
		for _, walk := range []captures.Walk{before, after} {
			if err := g.gather(ctx, lookup, walk); err != nil {
				return nil, Absence{}, err
			}
		}
	}
	slices.SortStableFunc(g.candidates, func(a, b candidate) int { return a.Time.Compare(b.Time) })
	return g.candidates, g.absence, nil
}

// latestOpen moves a time back to where an embargo on a key's recent captures begins.
func (f Finder) latestOpen(key string, wanted time.Time) time.Time {
	closed, opens := f.Closed.Closed(key, wanted)
	if !closed || opens.IsZero() {
		return wanted
	}
	return time.Now().Add(-opens.Sub(wanted))
}

// A gathering collects the candidates of one match.
type gathering struct {
	finder     Finder
	match      match
	candidates []candidate
	absence    Absence
}

// gather takes the nearest answers on one side.
func (g *gathering) gather(ctx context.Context, lookup captures.Lookup, walk captures.Walk) error {
	var taken []candidate
	var read, own int
	// Most answers have the same URL, and comparing means parsing.
	likenesses := map[string]likeness{}
	for answer, err := range g.finder.captures().Answers(ctx, lookup, walk) {
		if err != nil {
			return err
		}
		likeness, isKnown := likenesses[answer.URL]
		if !isKnown {
			likeness = g.match.compare(answer.URL)
			likenesses[answer.URL] = likeness
		}
		if likeness != unrelated && g.isOpen(answer) {
			taken = append(taken, candidate{Answer: answer, likeness: likeness})
			if likeness != sameKey {
				own++
			}
		}
		read++
		if own == walk.Expected || read == maxRead {
			break
		}
	}
	if walk.Backward {
		slices.Reverse(taken)
	}
	for _, c := range taken {
		// Two lookups may find the same record.
		if len(g.match.lookups) == 1 || !slices.ContainsFunc(g.candidates, func(known candidate) bool { return known.Is(c.Entry) }) {
			g.candidates = append(g.candidates, c)
		}
	}
	return nil
}

// isOpen notes when a closed answer will open.
func (g *gathering) isOpen(answer captures.Answer) bool {
	closed, opens := g.finder.Closed.Closed(answer.Key, answer.Time)
	if closed && (!g.absence.Closed || opens.Before(g.absence.Opens)) {
		g.absence.Closed = true
		g.absence.Opens = opens
	}
	return !closed
}

// closest drops the candidates that may be of another page, unless there are only those.
func closest(candidates []candidate) []candidate {
	own := slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool { return c.likeness == sameKey })
	if len(own) == 0 {
		return candidates
	}
	return own
}
