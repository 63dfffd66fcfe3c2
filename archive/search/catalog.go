package search

import (
	"context"
	"database/sql"
	"errors"

	"github.com/sheaf-archive/sheaf/internal/store/database"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// A label is the number of a name. Its first byte says what it names.
type label uint32

type labelKind byte

const (
	labelWARC       labelKind = 'w'
	labelSite       labelKind = 's'
	labelCollection labelKind = 'c'
	labelType       labelKind = 't'
	labelFormat     labelKind = 'f'
)

// totals are those of the index up to some batch.
type totals struct {
	batch, captures, contents, pages int
	titleWords, bodyWords            int64
}

const selectTotals = "SELECT id, captures, contents, pages, title_words, body_words FROM batches WHERE id > ? ORDER BY id DESC LIMIT 1"

func (t *totals) fields() []any {
	return []any{&t.batch, &t.captures, &t.contents, &t.pages, &t.titleWords, &t.bodyWords}
}

// A catalog is the index as it was after one commit. It never changes; the next
// shares its rows and labels.
type catalog struct {
	totals
	generation string
	rows       *rowFile
	labels     []string
	rendered   renderedRows
}

func (c *catalog) name(l label) string { return c.labels[l][1:] }

// marks says for each label whether it is of a kind and wanted.
func (c *catalog) marks(kind labelKind, wanted func(name string) bool) []bool {
	marks := make([]bool, len(c.labels))
	for i, name := range c.labels {
		marks[i] = labelKind(name[0]) == kind && wanted(name[1:])
	}
	return marks
}

// current reads only what has been added since it was last called.
func (x *Index) current(ctx context.Context) (*catalog, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	tx, err := x.db.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer tx.Rollback() //nolint:errcheck // it only reads
	var generation string
	if err := tx.QueryRowContext(ctx, "SELECT generation FROM state").Scan(&generation); err != nil {
		return nil, err
	}
	if generation != x.latest.generation || x.latest.rows == nil {
		x.latest = &catalog{generation: generation, rows: newRowFile(x.archive)}
	}
	next := *x.latest
	if err := tx.QueryRowContext(ctx, selectTotals, next.batch).Scan(next.fields()...); err != nil {
		return x.latest, database.UnlessNoRows(err)
	}
	labels, err := database.All(ctx, tx, database.Column[string], "SELECT name FROM labels WHERE id >= ? ORDER BY id", len(next.labels))
	if err != nil {
		return nil, err
	}
	next.labels = append(next.labels, labels...)
	err = next.addRows(ctx, tx, x.latest.totals)
	if errors.Is(err, spool.ErrWrite) {
		x.latest = &catalog{} // its file cannot be trusted
	}
	if err != nil {
		return nil, err
	}
	if err := next.pairRendered(ctx); err != nil {
		return nil, err
	}
	x.latest = &next
	return x.latest, nil
}

// addRows copies those of the batches after some totals.
func (c *catalog) addRows(ctx context.Context, tx *sql.Tx, after totals) error {
	c.captures = after.captures
	for added, err := range database.Each(ctx, tx, database.Column[sql.RawBytes], "SELECT added FROM batches WHERE id > ? ORDER BY id", after.batch) {
		if err != nil {
			return err
		}
		b := block{first: uint32(c.captures), bytes: added[:len(added)/rowSize*rowSize]}
		for at := b.first; at < b.first+b.len(); at++ {
			r := b.row(at)
			if !c.isSound(r) {
				return database.Damage("a capture refers to nothing")
			}
			if r.isRendered() {
				c.rendered.all = append(c.rendered.all, at)
			}
		}
		if err := c.rows.put(c.captures, b.bytes); err != nil {
			return err
		}
		c.captures += int(b.len())
	}
	return nil
}

// isSound keeps damage that SQLite cannot see from reaching beyond an array.
func (c *catalog) isSound(r *row) bool {
	return int(r.page()) < c.pages && int(r.content()) < c.contents && int(max(r.site(), r.mime(), r.format(), r.warc(), r.collection())) < len(c.labels)
}
