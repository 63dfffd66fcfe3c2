package search

import (
	"context"
	"database/sql"
	"encoding/binary"
	"slices"

	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// A capture is what matching and ranking need of each. They are kept in one array,
// because reading a million from a table would take seconds.
type capture struct {
	micros int64
	// target is what links to its URL are filed under.
	target                uint64
	page, content         uint32
	site                  label
	titleWords, bodyWords uint16
}

// details are the rest of a capture. They have an array of their own, since a search
// spends much of its time waiting for memory.
type details struct {
	offset                         int64
	warc, collection, mime, format label
}

// renderedBit marks the stored target of a row with rendered text. No target has it.
const renderedBit = 1 << 63

// captureSize includes the details.
const captureSize = 56

func appendCapture(b []byte, c capture, d details) []byte {
	for _, n := range []uint64{uint64(c.micros), uint64(d.offset), c.target} {
		b = binary.LittleEndian.AppendUint64(b, n)
	}
	for _, n := range []uint32{c.page, c.content, uint32(d.mime), uint32(d.format), uint32(d.warc), uint32(c.site), uint32(d.collection), uint32(c.titleWords) | uint32(c.bodyWords)<<16} {
		b = binary.LittleEndian.AppendUint32(b, n)
	}
	return b
}

func captureIn(b []byte) (capture, details) {
	long, short := binary.LittleEndian.Uint64, binary.LittleEndian.Uint32
	c := capture{
		micros: int64(long(b)), target: long(b[16:]), page: short(b[24:]), content: short(b[28:]), site: label(short(b[44:])),
		titleWords: uint16(short(b[52:])), bodyWords: uint16(short(b[52:]) >> 16),
	}
	return c, details{offset: int64(long(b[8:])), mime: label(short(b[32:])), format: label(short(b[36:])), warc: label(short(b[40:])), collection: label(short(b[48:]))}
}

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
// shares its arrays.
type catalog struct {
	totals
	generation string
	all        []capture
	details    []details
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
	} else if generation != x.latest.generation {
		x.latest = &catalog{generation: generation}
	}
	next := *x.latest
	if err := tx.QueryRowContext(ctx, selectTotals, next.batch).Scan(next.fields()...); err != nil {
		return x.latest, database.UnlessNoRows(err)
	}
	more := next.captures - len(next.all)
	next.all, next.details = slices.Grow(next.all, more), slices.Grow(next.details, more)
	for added, err := range database.Each(ctx, tx, database.Column[sql.RawBytes], "SELECT added FROM batches WHERE id > ? ORDER BY id", x.latest.batch) {
		if err != nil {
			return nil, err
		}
		for ; len(added) >= captureSize; added = added[captureSize:] {
			c, d := captureIn(added)
			if c.target&renderedBit != 0 {
				c.target &^= renderedBit
				next.rendered.all = append(next.rendered.all, uint32(len(next.all)))
			}
			next.all, next.details = append(next.all, c), append(next.details, d)
		}
	}
	labels, err := database.All(ctx, tx, database.Column[string], "SELECT name FROM labels WHERE id >= ? ORDER BY id", len(next.labels))
	if err != nil {
		return nil, err
	}
	next.labels = append(next.labels, labels...)
	if err := next.check(len(x.latest.all)); err != nil {
		return nil, err
	}
	next.rendered.pair(next.details)
	x.latest = &next
	return x.latest, nil
}

// check keeps damage that SQLite cannot see from reaching beyond an array.
func (c *catalog) check(from int) error {
	for i := range c.all[from:] {
		v, d := &c.all[from+i], &c.details[from+i]
		if int(v.page) >= c.pages || int(v.content) >= c.contents || int(max(v.site, d.mime, d.format, d.warc, d.collection)) >= len(c.labels) {
			return database.Damage("a capture refers to nothing")
		}
	}
	return nil
}
