package crawllog

import (
	"context"
	"fmt"
	"iter"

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
	// URLs counts all the entries, and the next four some of them.
	URLs, Captured, Missing, Failed, LeftOut int64
	// AllURLs counts the entries of the whole view.
	AllURLs int64
	// Bytes is the size of the payloads that arrived and were kept.
	Bytes int64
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
	query := fmt.Sprintf(`SELECT key, urls, captured, missing, failed, left_out, bytes, url, reason, all_urls FROM (
			SELECT %s AS key, count(*) AS urls, count(*) FILTER (WHERE %s) AS captured, count(*) FILTER (WHERE fate = 'missing') AS missing,
				count(*) FILTER (WHERE fate = 'failed') AS failed, count(*) FILTER (WHERE fate IN ('left-out', 'outstanding')) AS left_out,
				sum(CASE WHEN digest = '' THEN 0 ELSE size END) AS bytes, min(rowid) AS earliest, sum(count(*)) OVER () AS all_urls
			FROM log WHERE harvest = $1 AND %s GROUP BY 1
		) AS totals CROSS JOIN log WHERE log.rowid = earliest ORDER BY captured DESC, urls DESC, key`, by.column(), isCaptured, v.condition())
	scan := func(row index.Row, t *Total) error {
		return row.Scan(&t.Key, &t.URLs, &t.Captured, &t.Missing, &t.Failed, &t.LeftOut, &t.Bytes, &t.Example, &t.Reason, &t.AllURLs)
	}
	return index.Each(ctx, s.index, scan, query, harvest)
}

// DistinctPayloads counts the different contents among a harvest's captures.
func (s *Stats) DistinctPayloads(ctx context.Context, harvest int64) (count int64, err error) {
	_, err = index.First(ctx, s.index, index.Into(&count),
		"SELECT count(DISTINCT digest) FROM log WHERE harvest = $1 AND digest != '' AND "+isCaptured, harvest)
	return count, err
}
