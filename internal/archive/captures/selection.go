package captures

import (
	"context"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
)

// Match is how a Selection's URL is compared. All go by the entries' keys.
type Match string

// The matches, by the names of the CDX API.
const (
	MatchExact  Match = "exact"
	MatchPrefix Match = "prefix"
	MatchHost   Match = "host"
	// MatchDomain takes the host's subdomains and other ports too.
	MatchDomain Match = "domain"
)

// A Selection chooses entries. Its zero value takes all.
type Selection struct {
	URL string
	// Match is MatchExact if empty.
	Match      Match
	Collection string
	// From and Until are both included.
	From, Until time.Time
	Reverse     bool
}

func (s Selection) spans() []surt.Span {
	switch {
	case s.URL == "":
		return []surt.Span{surt.Under("")}
	case s.Match == MatchPrefix:
		return surt.Below(s.URL)
	case s.Match == MatchHost:
		return []surt.Span{surt.Under(surt.Host(s.URL) + ")")}
	case s.Match == MatchDomain:
		return surt.Domain(s.URL)
	}
	return []surt.Span{surt.Only(surt.Key(s.URL))}
}

func (s Selection) micros() (from, until int64) {
	from, until = math.MinInt64, math.MaxInt64
	if !s.From.IsZero() {
		from = s.From.UnixMicro()
	}
	if !s.Until.IsZero() {
		until = s.Until.UnixMicro()
	}
	return from, until
}

// Has reports whether the selection takes an entry.
func (s Selection) Has(e Entry) bool {
	if s.Collection != "" && s.Collection != e.Collection {
		return false
	}
	from, until := s.micros()
	if at := e.Time.UnixMicro(); at < from || at > until {
		return false
	}
	return slices.ContainsFunc(s.spans(), func(span surt.Span) bool { return span.Has(e.Key) })
}

// Entries yields a selection in the order of key and time. An error is the last
// thing that it yields.
func (r *Reader) Entries(ctx context.Context, s Selection) iter.Seq2[Entry, error] {
	spans := s.spans()
	if s.Reverse {
		slices.Reverse(spans)
	}
	return func(yield func(Entry, error) bool) {
		for _, span := range spans {
			for e, err := range r.entriesOf(ctx, s, span) {
				if !yield(e, err) || err != nil {
					return
				}
			}
		}
	}
}

// A position is a place in the order of entries.
type position struct {
	key                  string
	micros, file, offset int64
}

// start returns the position just before the first entry that s takes of a span.
func (s Selection) start(span surt.Span) position {
	from, until := s.micros()
	switch {
	case !s.Reverse:
		return position{key: span.First, micros: from, file: -1}
	case span == surt.Only(span.First):
		return position{key: span.First, micros: until, file: math.MaxInt64}
	}
	return position{key: span.End, micros: math.MinInt64}
}

func (r *Reader) entriesOf(ctx context.Context, s Selection, span surt.Span) iter.Seq2[Entry, error] {
	const (
		// The + keeps the database from choosing its way by the time.
		filter   = " AND kind != '' AND +time BETWEEN $6 AND $7 AND $8 IN ('', collection)"
		forward  = selectEntries + `(key, time, warc, "offset") > ($1, $2, $3, $4) AND key < $5` + filter + ` ORDER BY key, time, warc, "offset" LIMIT $9`
		backward = selectEntries + `(key, time, warc, "offset") < ($1, $2, $3, $4) AND key >= $5` + filter + ` ORDER BY key DESC, time DESC, warc DESC, "offset" DESC LIMIT $9`
	)
	query, lastKey := forward, span.End
	if s.Reverse {
		query, lastKey = backward, span.First
	}
	from, until := s.micros()
	size := 8 // most callers want only a few
	return index.Pages(func(last *Entry) ([]Entry, bool, error) {
		after := s.start(span)
		if last != nil {
			after = position{last.Key, last.Time.UnixMicro(), last.file, last.Offset}
			size = min(8*size, index.PageSize)
		}
		page, err := index.All(ctx, r.index, scanEntry, query, after.key, after.micros, after.file, after.offset, lastKey, from, until, s.Collection, size)
		return page, len(page) == size, err
	})
}

// Earliest returns the time of a collection's first capture, or zero if it has none.
func (r *Reader) Earliest(ctx context.Context, collection string) (time.Time, error) {
	var micros int64
	var found bool
	err := r.index.Attempt(ctx, func(ctx context.Context) (err error) {
		found, err = index.First(ctx, r.index, index.Into(&micros),
			"SELECT earliest FROM warcs WHERE collection = $1 AND earliest IS NOT NULL ORDER BY earliest LIMIT 1", collection)
		return err
	})
	if !found {
		return time.Time{}, err
	}
	return time.UnixMicro(micros), nil
}
