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

// pairRendered fills in the rest of the renderedRows, once all is set.
func (c *catalog) pairRendered(ctx context.Context) error {
	rendered := &c.rendered
	if len(rendered.all) == 0 {
		return nil
	}
	type record struct {
		warc   label
		offset int64
	}
	last := make(map[record]uint32, len(rendered.all))
	err := c.eachRow(ctx, func(at uint32, r *row) {
		if r.isRendered() {
			last[record{r.warc(), r.offset()}] = at
		}
	})
	if err != nil {
		return err
	}
	rendered.plain = make(map[uint32]uint32, len(last))
	rendered.passedOver = nil
	return c.eachRow(ctx, func(at uint32, r *row) {
		searched, isRendered := last[record{r.warc(), r.offset()}]
		if !isRendered || searched == at {
			return
		}
		rendered.passedOver = append(rendered.passedOver, at)
		if !r.isRendered() {
			rendered.plain[searched] = at
		}
	})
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
		for at, err := range database.Each(ctx, db, database.Column[uint32], query, c.First, c.End, p.catalog.captures-1) {
			if err != nil {
				return err
			}
			r, err := p.catalog.rowAt(at)
			if err != nil {
				return err
			}
			if !c.Closes(time.UnixMicro(r.micros()), now) {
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
