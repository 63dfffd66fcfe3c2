package search

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"math"
	"strings"

	"github.com/ncruces/go-sqlite3/driver"
	"golang.org/x/sync/errgroup"

	"github.com/sheaf-archive/sheaf/archive/internal/query"
	"github.com/sheaf-archive/sheaf/archive/internal/words"
	"github.com/sheaf-archive/sheaf/archive/search/internal/bm25"
	"github.com/sheaf-archive/sheaf/archive/search/internal/intake"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// A field is named like its table.
type field string

const (
	fieldTitle field = "title"
	fieldBody  field = "body"
	fieldURL   field = "url"
	fieldLinks field = "links"
)

// postings say how often one phrase is in each field of everything.
type postings struct {
	term             query.Term
	title, body, url []uint8
	links            linkCounts
	rarity           float64
	isEmpty          bool
}

// has avoids branching on the counts, which a processor cannot foresee.
func (p *postings) has(r *row) bool {
	found := p.url[r.page()]
	if p.body != nil {
		if found |= p.body[r.content()] | p.title[r.content()]; p.links.mayHave(r.target()) && found == 0 {
			found = p.links.of(r.target())
		}
	}
	return found != 0
}

func (x *Index) postingsOf(ctx context.Context, c *catalog, term query.Term, hidden *closedPart) (*postings, error) {
	p := &postings{term: term, url: make([]uint8, c.pages)}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return x.fill(ctx, fieldURL, term.Phrase, p.url, 0) })
	if term.Field == query.Text {
		p.title, p.body = make([]uint8, c.contents), make([]uint8, c.contents)
		group.Go(func() error { return x.fill(ctx, fieldTitle, term.Phrase, p.title, 0) })
		// By far the most work, so in two halves.
		group.Go(func() error { return x.fill(ctx, fieldBody, term.Phrase, p.body[:c.contents/2], 0) })
		group.Go(func() error { return x.fill(ctx, fieldBody, term.Phrase, p.body, c.contents/2) })
		group.Go(func() error {
			return x.eachPosting(ctx, fieldLinks, term.Phrase, []rowRange{{0, math.MaxInt64}}, func(row int64, _ int) {
				if !hidden.hasLink(row) {
					p.links.add(uint64(row) >> intake.LinkBits)
				}
			})
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	having := contentsHaving(p)
	p.rarity = bm25.Rarity(having, len(p.body))
	p.isEmpty = having == 0 && len(p.links.targets) == 0 && bytes.Count(p.url, []byte{0}) == len(p.url)
	return p, nil
}

// A rowRange runs from first up to but without end.
type rowRange struct{ first, end int64 }

// fill sets the counts from some row on: from the table common where that has
// them, and from FTS5 in between.
func (x *Index) fill(ctx context.Context, f field, phrase words.Phrase, counts []uint8, from int) error {
	type dense struct {
		first  int
		packed sql.RawBytes
	}
	var gaps []rowRange
	if len(phrase.Tokens) == 1 && !phrase.Open {
		var unpacked []byte
		for d, err := range database.Each(ctx, x.db, func(rows *sql.Rows, d *dense) error { return rows.Scan(&d.first, &d.packed) },
			"SELECT first, counts FROM common WHERE field = ? AND token = ? AND first >= ? AND first < ? ORDER BY first", string(f), phrase.Tokens[0], from, len(counts)) {
			if err != nil {
				return err
			} else if unpacked, err = x.unpacker.DecodeAll(d.packed, unpacked[:0]); err != nil {
				return database.Damage(err.Error())
			}
			gaps, from = append(gaps, rowRange{int64(from), int64(d.first)}), d.first+copy(counts[d.first:], unpacked)
		}
	}
	return x.eachPosting(ctx, f, phrase, append(gaps, rowRange{int64(from), int64(len(counts))}), func(row int64, count int) { counts[row] = uint8(min(count, math.MaxUint8)) })
}

// eachPosting steps through SQLite's rows itself, since database/sql would double the time.
func (x *Index) eachPosting(ctx context.Context, f field, phrase words.Phrase, ranges []rowRange, visit func(row int64, count int)) error {
	connection, err := x.db.Conn(ctx)
	if err != nil {
		return err
	}
	defer connection.Close()
	return connection.Raw(func(held any) error {
		table, count := string(f), "occurrences("+string(f)+")"
		if f == fieldLinks {
			count = "1"
		}
		rows, _, err := held.(driver.Conn).Raw().Prepare("SELECT rowid, " + count + " FROM " + table + " WHERE " + table + " MATCH ? AND rowid >= ? AND rowid < ? ORDER BY rowid")
		if err != nil {
			return err
		}
		defer rows.Close()
		for _, r := range ranges {
			if r.first >= r.end {
				continue
			}
			if err := errors.Join(rows.BindText(1, expression(phrase)), rows.BindInt64(2, r.first), rows.BindInt64(3, r.end)); err != nil {
				return err
			}
			for n := 1; rows.Step() && (n%1024 != 0 || ctx.Err() == nil); n++ {
				visit(rows.ColumnInt64(0), rows.ColumnInt(1))
			}
			if err := errors.Join(ctx.Err(), rows.Err(), rows.Reset()); err != nil {
				return err
			}
		}
		return nil
	})
}

// expression is safe because a token has no quotation mark, or any other ASCII punctuation.
func expression(phrase words.Phrase) string {
	quoted := `"` + strings.Join(phrase.Tokens, " ") + `"`
	if phrase.Open {
		return quoted + "*"
	}
	return quoted
}
