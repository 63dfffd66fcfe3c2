package crawllog

import (
	"context"
	"iter"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
)

// A Reader lists what is committed to the log. It may be shared between goroutines.
type Reader struct{ index index.Index }

// NewReader returns the Reader of an archive's log.
func NewReader(x index.Index) *Reader { return &Reader{x} }

// scanEntry scans index.LogColumns into e, and any further columns into more.
func scanEntry(row index.Row, e *Entry, more ...any) error {
	var micros int64
	columns := []any{
		&micros, &e.URL, &e.Fate, &e.Cause, &e.Reason, &e.Status, &e.MIME, &e.Size, &e.Digest,
		&e.Via, &e.Hops, &e.Rule, &e.Robots, &e.Pattern, &e.Redirect, &e.Original, &e.Server, &e.Step,
	}
	err := row.Scan(append(columns, more...)...)
	e.Time = time.UnixMicro(micros)
	return err
}

// Entries yields a view of a harvest's log, in the order it was written. The
// caller may make other queries meanwhile.
func (r *Reader) Entries(ctx context.Context, harvest int64, v View) iter.Seq2[Entry, error] {
	query := "SELECT " + index.LogColumns + ", rowid FROM log WHERE harvest = $1 AND rowid > $2 AND " + v.condition() + " ORDER BY rowid LIMIT $3"
	return func(yield func(Entry, error) bool) {
		var lastRow int64
		scan := func(row index.Row, e *Entry) error { return scanEntry(row, e, &lastRow) }
		entries := index.Pages(func(*Entry) ([]Entry, bool, error) {
			page, err := index.All(ctx, r.index, scan, query, harvest, lastRow, index.PageSize)
			return page, len(page) == index.PageSize, err
		})
		entries(yield)
	}
}

// EntriesOf returns one harvest's entries about a URL, in the order they were written.
func (r *Reader) EntriesOf(ctx context.Context, harvest int64, url string) ([]Entry, error) {
	scan := func(row index.Row, e *Entry) error { return scanEntry(row, e) }
	return index.All(ctx, r.index, scan, r.index.SQL(index.LogEntriesOfURL), url, harvest)
}

// HarvestsOf returns the IDs of the harvests that logged a URL, the latest first.
func (r *Reader) HarvestsOf(ctx context.Context, url string) ([]int64, error) {
	return index.All(ctx, r.index, index.Column[int64], r.index.SQL(index.HarvestsOfURL), url)
}

// FirstSeeds returns up to limit of a harvest's seeds. It looks only at the
// beginning of the log, so it is quick however large that is.
func (r *Reader) FirstSeeds(ctx context.Context, harvest int64, limit int) ([]string, error) {
	return index.All(ctx, r.index, index.Column[string], `SELECT url
		FROM (SELECT url, fate, cause, reason, rule, rowid AS line FROM log WHERE harvest = $1 ORDER BY rowid LIMIT 2000) AS beginning
		WHERE `+isSeed+` GROUP BY url ORDER BY min(line) LIMIT $2`, harvest, limit)
}
