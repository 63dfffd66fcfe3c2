package browse

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/cdx"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
)

// pywb pages by the blocks of a ZipNum index. Here a block is a fixed number of open captures.
const (
	linesPerBlock   = 3000
	defaultPageSize = 10
)

// cdxContentType returns "" for an output that is unknown.
func cdxContentType(output string) string {
	return map[string]string{"cdxj": "text/x-cdxj", "json": "text/x-ndjson", "link": linkFormat, "text": "text/plain"}[output]
}

func (v *visit) cdx() error {
	q, err := parseCDXQuery(v.r.URL.Query())
	if err != nil {
		return err
	}
	v.w.Header().Set("X-Content-Type-Options", "nosniff")
	listing := v.finder.List(q.url, q.match)
	if q.showNumPages {
		return v.sendPageCount(listing, q.pageSize)
	}
	if q.page != nil {
		listing, err = cdxPage(v.ctx, listing, *q.page, q.pageSize)
		if err != nil {
			return err
		}
	}
	if q.closest != nil {
		return v.sendCDX(q, closestFirst(v.ctx, listing, q))
	}
	return v.sendCDX(q, listing.Entries(v.ctx, q.scope))
}

func countPages(ctx context.Context, listing captures.Listing, pageSize int) (pages, blocks int64, err error) {
	lines, err := listing.Count(ctx)
	blocks = divideRoundingUp(lines, linesPerBlock)
	return divideRoundingUp(blocks, int64(pageSize)), blocks, err
}

func divideRoundingUp(n, by int64) int64 { return (n + by - 1) / by }

func (v *visit) sendPageCount(listing captures.Listing, pageSize int) error {
	pages, blocks, err := countPages(v.ctx, listing, pageSize)
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "application/json")
	_, _ = fmt.Fprintf(v.w, `{"pages": %d, "pageSize": %d, "blocks": %d}`+"\n", pages, pageSize, blocks) // the client has gone
	return nil
}

// cdxPage divides a listing before any filter or order applies, as pywb does. Page 0
// of an empty listing is empty, and no error.
func cdxPage(ctx context.Context, listing captures.Listing, page, pageSize int) (captures.Listing, error) {
	lines := int64(pageSize) * linesPerBlock
	skip := min(int64(page), math.MaxInt64/lines) * lines
	part, found, err := listing.Slice(ctx, skip, lines)
	if err != nil || found || page == 0 {
		return part, err
	}
	pages, _, err := countPages(ctx, listing, pageSize)
	if err != nil {
		return part, err
	}
	return part, badRequest("Page %d invalid: First Page is 0, Last Page is %d", page, max(0, pages-1))
}

// closestFirst reads outwards from the wanted time, so a limit ends it early.
func closestFirst(ctx context.Context, listing captures.Listing, q *cdxQuery) iter.Seq2[archive.Entry, error] {
	wanted := *q.closest
	earlier := q.scope
	earlier.Reverse = true
	if earlier.Until.IsZero() || !earlier.Until.Before(wanted.First) {
		earlier.Until = wanted.First.Add(-time.Microsecond)
	}
	later := q.scope
	later.Reverse = false
	if later.From.Before(wanted.First) {
		later.From = wanted.First
	}
	byDistance := func(a, b archive.Entry) int { return cmp.Compare(wanted.Distance(a.Time), wanted.Distance(b.Time)) }
	return captures.Merge(listing.Entries(ctx, earlier), listing.Entries(ctx, later), byDistance)
}

func (v *visit) sendCDX(q *cdxQuery, entries iter.Seq2[archive.Entry, error]) error {
	v.w.Header().Set("Content-Type", cdxContentType(q.output))
	out := bufio.NewWriter(v.w)
	written := 0
	for e, err := range entries {
		if err != nil && written == 0 {
			return err
		}
		if err != nil {
			v.abort(err)
		}
		line := cdx.WithStatus(e)
		if !e.Kind.HasPayload() || !q.wants(&line) {
			continue
		}
		if written > 0 && q.output == "link" {
			_, _ = out.WriteString(",\n") // the next write fails too
		}
		if _, err := out.WriteString(v.cdxText(q, e, &line)); err != nil {
			break
		}
		written++
		if written == q.limit {
			break
		}
	}
	_ = out.Flush() // the client has gone
	return nil
}

func (v *visit) cdxText(q *cdxQuery, e archive.Entry, line *cdx.Line) string {
	switch {
	case q.output == "link":
		return v.links.mementoLink(e, nil, "")
	case q.output == "text" && q.fields == nil:
		return line.Text(cdx.Names())
	case q.output == "text":
		return line.Text(q.fields)
	}
	if q.fields != nil {
		line = new(line.Only(q.fields))
	}
	if q.output == "json" {
		return line.JSON()
	}
	return line.CDXJ()
}
