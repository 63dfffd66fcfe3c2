package crawllog

import (
	"context"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
)

// Counts are the figures of some URLs, each of which is in one of them by its fate.
// Reports, a campaign's status and the live page all take their figures from here.
type Counts struct {
	New, Changed, Unchanged, Truncated int64
	// Counted is what a dry run would have captured.
	Counted                  int64
	Deleted, Missing, Failed int64
	LeftOut, Outstanding     int64
	// Bytes is the size of the bodies that arrived and were kept, whatever their status.
	Bytes int64
}

// Add counts so many URLs of one fate. It ignores a fate that is only a request's.
func (c *Counts) Add(fate Fate, urls, bytes int64) {
	if count := c.of(fate); count != nil {
		*count += urls
		c.Bytes += bytes
	}
}

func (c *Counts) of(fate Fate) *int64 {
	switch fate {
	case FateNew:
		return &c.New
	case FateChanged:
		return &c.Changed
	case FateUnchanged:
		return &c.Unchanged
	case FateTruncated:
		return &c.Truncated
	case FateCounted:
		return &c.Counted
	case FateDeleted:
		return &c.Deleted
	case FateMissing:
		return &c.Missing
	case FateFailed:
		return &c.Failed
	case FateLeftOut:
		return &c.LeftOut
	case FateOutstanding:
		return &c.Outstanding
	default:
		return nil
	}
}

// Captured counts the URLs whose content or redirect is stored. A dry run has none.
func (c Counts) Captured() int64 { return c.New + c.Changed + c.Unchanged + c.Truncated }

// Failures counts the URLs of ViewFailed.
func (c Counts) Failures() int64 { return c.Failed + c.Missing + c.Truncated }

// URLs counts them all.
func (c Counts) URLs() int64 {
	return c.Captured() + c.Counted + c.Deleted + c.Missing + c.Failed + c.LeftOut + c.Outstanding
}

// countColumns returns the SQL for Counts.columns.
func countColumns() (sql string) {
	for _, fate := range finalFates() {
		sql += "count(*) FILTER (WHERE fate = '" + string(fate) + "'), "
	}
	return sql + "coalesce(sum(size) FILTER (WHERE digest != '' AND " + isFinal + "), 0)"
}

func (c *Counts) columns() (into []any) {
	for _, fate := range finalFates() {
		into = append(into, c.of(fate))
	}
	return append(into, &c.Bytes)
}

func finalFates() []Fate {
	return []Fate{FateNew, FateChanged, FateUnchanged, FateTruncated, FateCounted, FateDeleted, FateMissing, FateFailed, FateLeftOut, FateOutstanding}
}

// FateNames lists every fate.
func FateNames() (names []string) {
	for _, fate := range append(finalFates(), FateConsulted, FateRetried) {
		names = append(names, string(fate))
	}
	return names
}

// Counts returns those of a view.
func (s *Stats) Counts(ctx context.Context, harvest int64, v View) (counts Counts, err error) {
	_, err = index.First(ctx, s.index, index.Into(counts.columns()...), "SELECT "+countColumns()+" FROM log WHERE harvest = $1 AND "+v.condition(), harvest)
	return counts, err
}

// Steps returns the Counts of a whole harvest, and of each of its steps, in one pass.
func (s *Stats) Steps(ctx context.Context, harvest int64) (whole Counts, steps []Counts, err error) {
	type stepCounts struct {
		step   int
		counts Counts
	}
	scan := func(row index.Row, c *stepCounts) error { return row.Scan(append(c.counts.columns(), &c.step)...) }
	all, err := index.All(ctx, s.index, scan, "SELECT "+countColumns()+", step FROM log WHERE harvest = $1 GROUP BY step ORDER BY step", harvest)
	for _, c := range all {
		steps = append(steps, make([]Counts, max(0, c.step-1-len(steps)))...)
		steps = append(steps, c.counts)
		whole.Bytes += c.counts.Bytes
		for _, fate := range finalFates() {
			whole.Add(fate, *c.counts.of(fate), 0)
		}
	}
	return whole, steps, err
}

// SeedCounts count each URL once.
type SeedCounts struct {
	// Reached ones got a status from their server. Failed ones failed or were not found.
	All, Reached, Failed int64
}

// Seeds counts ViewSeeds or ViewVariants.
func (s *Stats) Seeds(ctx context.Context, harvest int64, v View) (c SeedCounts, err error) {
	// A seed that the harvest had met already has its fate on another line.
	_, err = index.First(ctx, s.index, index.Into(&c.All, &c.Reached, &c.Failed), `SELECT count(*), count(*) FILTER (WHERE reached), count(*) FILTER (WHERE failed) FROM (
			SELECT max(status) > 0 AS reached, count(*) FILTER (WHERE fate IN ('failed', 'missing', 'deleted')) > 0 AS failed
			FROM log WHERE harvest = $1 AND fate != 'retried' AND `+isOwnRequest+`
				AND url IN (SELECT url FROM log WHERE harvest = $1 AND `+v.condition()+`) GROUP BY url
		) AS seeds`, harvest)
	return c, err
}
