package crawllog

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
)

// Stats sums up what is committed to the log. It may be shared between goroutines.
type Stats struct{ index index.Index }

// NewStats returns the Stats of an archive's log.
func NewStats(x index.Index) *Stats { return &Stats{x} }

// Grouping is what the entries of a Total have in common.
type Grouping int

// The groupings.
const (
	ByNothing Grouping = iota
	ByHost
	ByMIME
	ByStatus
	ByFate
	ByPattern
	ByStep
)

// Total sums up some entries of the log.
type Total struct {
	Key string
	Counts
	// AllURLs counts the entries of the whole view.
	AllURLs int64
	// Example is the first URL among them, and Reason that URL's.
	Example, Reason string
}

func (g Grouping) column() string {
	return [...]string{
		ByNothing: "''", ByHost: "host", ByMIME: "mime", ByStatus: "status", ByFate: "fate", ByPattern: "pattern", ByStep: "step",
	}[g]
}

// Totals yields the sums of a view, the one with the most captures first. An
// empty view has none.
func (s *Stats) Totals(ctx context.Context, harvest int64, v View, by Grouping) iter.Seq2[Total, error] {
	query := fmt.Sprintf(`SELECT totals.*, url, reason FROM (
			SELECT %s AS key, %s, count(*) AS urls, count(*) FILTER (WHERE %s) AS taken, min(rowid) AS earliest, sum(count(*)) OVER () AS all_urls
			FROM log WHERE harvest = $1 AND %s AND %s GROUP BY 1
		) AS totals CROSS JOIN log WHERE log.rowid = earliest ORDER BY taken DESC, urls DESC, key`, by.column(), countColumns(), isCaptured, isFinal, v.condition())
	scan := func(row index.Row, t *Total) error {
		var unused int64
		return row.Scan(slices.Concat([]any{&t.Key}, t.columns(), []any{&unused, &unused, &unused, &t.AllURLs, &t.Example, &t.Reason})...)
	}
	return index.Each(ctx, s.index, scan, query, harvest)
}

// DistinctPayloads counts the different contents among a harvest's captures.
func (s *Stats) DistinctPayloads(ctx context.Context, harvest int64) (count int64, err error) {
	_, err = index.First(ctx, s.index, index.Into(&count),
		"SELECT count(DISTINCT digest) FROM log WHERE harvest = $1 AND digest != '' AND fate != 'counted' AND "+isCaptured, harvest)
	return count, err
}
