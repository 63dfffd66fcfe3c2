package search

import (
	"context"
	"database/sql"
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// A closedPart is what some rules close of one catalog. It never changes.
type closedPart struct {
	rules   *access.Rules
	catalog *catalog
	byPage  []*closure
	// links has the IDs of the links whose text came from a closed capture, in order.
	links []int64
	// allLinks says that the index cannot tell which those are.
	allLinks bool
	// passedOver replaces that of the catalog's renderedRows.
	passedOver []uint32
}

type closure struct {
	access.Closure
	other *closure
}

func (p *closedPart) closes(r *row, now time.Time) bool {
	for closure := p.byPage[r.page()]; closure != nil; closure = closure.other {
		if closure.Closes(time.UnixMicro(r.micros()), now) {
			return true
		}
	}
	return false
}

// hasLink takes a nil closedPart too.
func (p *closedPart) hasLink(id int64) bool {
	if p == nil {
		return false
	}
	_, found := slices.BinarySearch(p.links, id)
	return found || p.allLinks
}

// closedPart returns nil if nothing is closed. It remembers its last answer.
func (s *search) closedPart(ctx context.Context) (*closedPart, error) {
	rules, err := s.closures.Current(ctx, s.Closed)
	if err != nil || len(rules.Closures()) == 0 {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed != nil && s.closed.rules == rules && s.closed.catalog == s.catalog {
		return s.closed, nil
	}
	part := &closedPart{rules: rules, catalog: s.catalog}
	if err := part.findPages(ctx, s.db); err != nil {
		return nil, err
	}
	if err := part.findLinks(ctx, s.db); err != nil {
		return nil, err
	}
	if err := part.findRenderings(ctx, s.db); err != nil {
		return nil, err
	}
	s.closed = part
	return part, nil
}

func (p *closedPart) findPages(ctx context.Context, db *sql.DB) error {
	const query = "SELECT id FROM pages WHERE key >= ? AND key < ? AND id BETWEEN 0 AND ?"
	p.byPage = make([]*closure, p.catalog.pages)
	for _, c := range p.rules.Closures() {
		alone := &closure{Closure: c}
		for page, err := range database.Each(ctx, db, database.Column[int], query, c.First, c.End, p.catalog.pages-1) {
			if err != nil {
				return err
			}
			if p.byPage[page] == nil {
				p.byPage[page] = alone
			} else {
				p.byPage[page] = &closure{c, p.byPage[page]}
			}
		}
	}
	return nil
}

func (p *closedPart) findLinks(ctx context.Context, db *sql.DB) error {
	now := time.Now()
	var closed []int
	err := p.catalog.eachRow(ctx, func(at uint32, r *row) {
		if p.closes(r, now) {
			closed = append(closed, int(at))
		}
	})
	if err != nil || len(closed) == 0 {
		return err
	}
	knownFrom, err := linkOriginsFrom(ctx, db)
	if err != nil {
		return err
	}
	if closed[0] < knownFrom {
		p.allLinks = true
		return nil
	}
	list, _ := json.Marshal(closed) // numbers cannot fail
	const query = "SELECT links FROM link_origins WHERE capture IN (SELECT value FROM json_each(?))"
	for ids, err := range database.Each(ctx, db, database.Column[sql.RawBytes], query, string(list)) {
		if err != nil {
			return err
		}
		for ; len(ids) >= 8; ids = ids[8:] {
			p.links = append(p.links, int64(binary.LittleEndian.Uint64(ids)))
		}
	}
	slices.Sort(p.links)
	return nil
}

// linkOriginsFrom returns the first capture whose links are recorded. An index that has
// not been migrated has none.
func linkOriginsFrom(ctx context.Context, db *sql.DB) (int, error) {
	var isMigrated bool
	err := db.QueryRowContext(ctx, "SELECT count(*) > 0 FROM sqlite_schema WHERE name = 'link_origins'").Scan(&isMigrated)
	if err != nil || !isMigrated {
		return math.MaxInt, err
	}
	var first int
	err = db.QueryRowContext(ctx, "SELECT link_origins_from FROM state").Scan(&first)
	return first, err
}
