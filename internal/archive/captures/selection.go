package captures

import (
	"context"
	"iter"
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

func (s Selection) filter() Filter {
	return Filter{Collection: s.Collection, From: s.From, Until: s.Until, Reverse: s.Reverse}
}

// Has reports whether the selection takes an entry.
func (s Selection) Has(e Entry) bool {
	if s.Collection != "" && s.Collection != e.Collection {
		return false
	}
	from, until := s.filter().micros()
	if at := e.Time.UnixMicro(); at < from || at > until {
		return false
	}
	return slices.ContainsFunc(s.spans(), func(span surt.Span) bool { return span.Has(e.Key) })
}

// Entries yields a selection in the order of key and time. An error is the last
// thing that it yields.
func (r *Reader) Entries(ctx context.Context, s Selection) iter.Seq2[Entry, error] {
	return r.List(s.URL, s.Match, nil).Entries(ctx, s.filter())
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
