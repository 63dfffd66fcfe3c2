package replay

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
)

const (
	// A capture under another scheme or www, or of an error, must be this much nearer.
	handicap = 24 * time.Hour
	// Distances end here, so that handicaps cannot make them overflow.
	maxDistance = 200 * 365 * 24 * time.Hour
)

// rankByTime returns the captures of a page, the nearest first. Of equals that is the latest.
func rankByTime(nearby []candidate, when timestamp.Period) []candidate {
	ranked := slices.DeleteFunc(slices.Clone(nearby), func(c candidate) bool { return !c.Kind.HasPayload() })
	slices.SortFunc(ranked, func(a, b candidate) int {
		return cmp.Or(
			falseFirst(a.likeness == sameKey, b.likeness == sameKey),
			cmp.Compare(distanceOf(a, when), distanceOf(b, when)),
			b.Time.Compare(a.Time))
	})
	return ranked
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return +1
}

// distanceOf returns how far a capture is from the wanted time, with its handicaps.
func distanceOf(c candidate, when timestamp.Period) time.Duration {
	distance := min(when.Distance(c.Time), maxDistance)
	isPoor := c.Status >= http.StatusBadRequest || c.Kind == archive.KindTruncated
	if isPoor && !namesSecondOf(when, c.Time) {
		distance += handicap
	}
	if c.likeness == samePage {
		distance += handicap
	}
	if c.likeness == sameFolder {
		distance += time.Microsecond
	}
	return distance
}

// namesSecondOf reports whether a period asks for the very second of a capture.
func namesSecondOf(when timestamp.Period, captured time.Time) bool {
	return when.Has(captured) && when.Last.Sub(when.First) < time.Second
}

// goneBy returns nil unless the last word on a page, up to some time, is that it has gone.
func goneBy(own []candidate, when timestamp.Period) *Absence {
	absence := departureBy(own, when.Last)
	switch {
	case absence.Gone == nil:
		return nil
	case absence.Last == nil && absence.Gone.Kind != archive.KindDeletion:
		return nil // it never existed, and its error page is shown
	case absence.Last != nil && namesSecondOf(when, absence.Last.Time):
		return nil
	}
	return &absence
}

// departureBy finds a page's last capture up to some time, and the first entry after
// that which says that it has gone. Other errors say neither.
func departureBy(own []candidate, until time.Time) Absence {
	var absence Absence
	for _, c := range slices.Backward(own) {
		switch {
		case c.Time.After(until):
		case IsGone(c.Entry):
			absence.Gone = &c.Entry
		case c.Status < http.StatusBadRequest:
			absence.Last = &c.Entry
			return absence
		}
	}
	return absence
}
