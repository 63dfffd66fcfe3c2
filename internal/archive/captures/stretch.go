package captures

import (
	"math"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/surt"
)

// A position is a place in the order of entries.
type position struct {
	key                  string
	micros, file, offset int64
}

func (e Entry) position() position { return position{e.Key, e.Time.UnixMicro(), e.file, e.Offset} }

// justBefore and justAfter enclose the entries that have a key and a time.
func justBefore(key string, micros int64) position { return position{key, micros, -1, 0} }
func justAfter(key string, micros int64) position  { return position{key, micros, math.MaxInt64, 0} }

// A stretch is the entries that lie strictly between two positions, and whose times
// are between from and until, both included.
type stretch struct {
	after, before position
	from, until   int64
}

// inStretch is the condition for a stretch's arguments. The + keeps the database from
// choosing its way by the time.
const inStretch = `(key, time, warc, "offset") > ($1, $2, $3, $4) AND (key, time, warc, "offset") < ($5, $6, $7, $8) AND +time BETWEEN $9 AND $10`

// arguments returns those of inStretch, and then more from $11 on.
func (s stretch) arguments(more ...any) []any {
	return append([]any{
		s.after.key, s.after.micros, s.after.file, s.after.offset,
		s.before.key, s.before.micros, s.before.file, s.before.offset,
		s.from, s.until,
	}, more...)
}

func stretchOf(span surt.Span) stretch {
	s := stretch{
		after:  justBefore(span.First, math.MinInt64),
		before: justBefore(span.End, math.MinInt64),
		from:   math.MinInt64,
		until:  math.MaxInt64,
	}
	if span == surt.Only(span.First) {
		s.before = justAfter(span.First, math.MaxInt64)
	}
	return s
}

// during narrows a stretch to some times. Within one key the order is that of time,
// so there the database need not visit the other entries.
func (s stretch) during(from, until int64) stretch {
	s.from = max(s.from, from)
	s.until = min(s.until, until)
	if s.after.key != s.before.key {
		return s
	}
	if s.from > s.after.micros {
		s.after = justBefore(s.after.key, s.from)
	}
	if s.until < s.before.micros {
		s.before = justAfter(s.before.key, s.until)
	}
	return s
}

// beyond returns what is left for a reader who has come to a position.
func (s stretch) beyond(reached position, reverse bool) stretch {
	if reverse {
		s.before = reached
	} else {
		s.after = reached
	}
	return s
}

// A Closure hides entries from a Listing.
type Closure struct {
	Keys surt.Span
	// After, if not zero, leaves the entries up to that time open.
	After time.Time
}

// openUntil returns the time of the last entry that may be open, or allClosed.
func (c Closure) openUntil() int64 {
	if c.After.IsZero() {
		return allClosed
	}
	return c.After.UnixMicro()
}

const allClosed = math.MinInt64

// openStretches returns what closures, which may overlap, leave of a span, in order.
func openStretches(span surt.Span, closures []Closure) []stretch {
	// Between two neighbouring bounds, the same closures hold for every key.
	bounds := []string{span.First, span.End}
	for _, c := range closures {
		for _, bound := range []string{c.Keys.First, c.Keys.End} {
			if span.Has(bound) {
				bounds = append(bounds, bound)
			}
		}
	}
	slices.Sort(bounds)
	bounds = slices.Compact(bounds)

	until := slices.Repeat([]int64{math.MaxInt64}, len(bounds)-1)
	for _, c := range closures {
		first, _ := slices.BinarySearch(bounds, c.Keys.First)
		for i := first; i < len(until) && bounds[i] < c.Keys.End; i++ {
			until[i] = min(until[i], c.openUntil())
		}
	}

	var open []stretch
	for i := range until {
		if until[i] != allClosed {
			whole := stretchOf(surt.Span{First: bounds[i], End: bounds[i+1]})
			open = append(open, whole.during(math.MinInt64, until[i]))
		}
	}
	return open
}
