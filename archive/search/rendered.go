package search

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/archive/search/internal/intake"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// The index only grows, so a capture gets another row whenever it gains rendered
// text. A search takes the last such row, and passes over the capture's others.

// decideOnText plans the record of a rendered text.
func (p *planner) decideOnText(ctx context.Context, t *task) error {
	rendering, err := intake.RenderingWith(ctx, p.archive, t.entry)
	if err != nil {
		return err
	}
	if rendering == nil {
		t.action = actionWait
		return nil
	}
	isKnown, err := p.knows(ctx, rendering.Fingerprint)
	if err != nil || isKnown || !intake.Wants(rendering.Capture) {
		return err
	}
	p.planned.Add(rendering.Fingerprint, struct{}{})
	t.action = actionIndexRendering
	t.rendering = rendering
	t.fingerprint = rendering.Fingerprint
	t.read = make(chan struct{})
	return nil
}

func (w *writer) addRendering(ctx context.Context, t *task) {
	for _, key := range t.sources {
		w.batch.Exec(ctx, "INSERT INTO rendered_from VALUES (?, ?)", key, w.batch.captures)
	}
	w.addRow(ctx, t.rendering.Capture, w.content(ctx, t), true)
}

// renderedRows tells which rows of a catalog stand for the same capture.
type renderedRows struct {
	// all has the rows with rendered text, in order.
	all []uint32
	// plain has, for each that is its capture's last, the row with the plain text. That may be yet to come.
	plain map[uint32]uint32
	// passedOver is in order.
	passedOver []uint32
}

func (r *renderedRows) has(at uint32) bool {
	_, found := slices.BinarySearch(r.all, at)
	return found
}

// pair fills in the rest, once all is set.
func (r *renderedRows) pair(rows []details) {
	if len(r.all) == 0 {
		return
	}
	type record struct {
		warc   label
		offset int64
	}
	last := make(map[record]uint32, len(r.all))
	for _, at := range r.all {
		last[record{rows[at].warc, rows[at].offset}] = at
	}
	r.plain = make(map[uint32]uint32, len(last))
	r.passedOver = nil
	for i, row := range rows {
		at := uint32(i)
		searched, isRendered := last[record{row.warc, row.offset}]
		if !isRendered || searched == at {
			continue
		}
		r.passedOver = append(r.passedOver, at)
		if !r.has(at) {
			r.plain[searched] = at
		}
	}
}

// findRenderings has the plain text searched where a rendered text may have come from something closed.
func (p *closedPart) findRenderings(ctx context.Context, db *sql.DB) error {
	const query = "SELECT DISTINCT capture FROM rendered_from WHERE key >= ? AND key < ? AND capture BETWEEN 0 AND ?"
	rendered := &p.catalog.rendered
	if len(rendered.all) == 0 {
		return nil
	}
	passedOver := map[uint32]bool{}
	for _, at := range rendered.passedOver {
		passedOver[at] = true
	}
	now := time.Now()
	for _, c := range p.rules.Closures() {
		for at, err := range database.Each(ctx, db, database.Column[uint32], query, c.First, c.End, len(p.catalog.all)-1) {
			if err != nil {
				return err
			}
			if !c.Closes(time.UnixMicro(p.catalog.all[at].micros), now) {
				continue
			}
			passedOver[at] = true
			if plain, hasPlain := rendered.plain[at]; hasPlain {
				delete(passedOver, plain)
			}
		}
	}
	p.passedOver = slices.Sorted(maps.Keys(passedOver))
	return nil
}
