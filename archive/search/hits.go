package search

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/archive/search/internal/intake"
	"github.com/sheaf-archive/sheaf/archive/search/internal/snippet"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

func (s *search) hits(ctx context.Context, shown []uint32) ([]Hit, error) {
	hits := make([]Hit, len(shown))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, at := range shown {
		group.Go(func() error {
			r, err := s.rowAt(at)
			if err != nil {
				return err
			}
			hits[i] = s.hitOf(r)
			return s.describe(ctx, &hits[i], r)
		})
	}
	return hits, group.Wait()
}

func (s *search) hitOf(r *row) Hit {
	h := Hit{
		Collection: s.name(r.collection()), WARC: s.name(r.warc()), Offset: r.offset(), Site: s.name(r.site()), Type: s.name(r.mime()), Format: s.name(r.format()),
		OtherVersions: int(s.duplicates.versions[r.page()]) - 1, MoreFromSite: max(0, int(s.duplicates.urls[r.site()])-1), Explanation: []Reason{},
	}
	h.Score = s.scorer.score(r, s.scored, func(reason Reason) { h.Explanation = append(h.Explanation, reason) })
	return h
}

func (s *search) describe(ctx context.Context, h *Hit, r *row) error {
	e, err := archivestore.Of(s.archive).Captures.EntryAt(ctx, h.WARC, h.Offset)
	if err != nil {
		return err
	} else if e == nil {
		return fmt.Errorf("the search index has a record at offset %d of %s, which the archive lacks; run sheaf index --rebuild", h.Offset, h.WARC)
	}
	h.URL, h.Time, h.Timestamp = e.URL, e.Time, timestamp.Format(e.Time)
	if r.isRendered() {
		h.Route = intake.RouteWith(ctx, s.archive, *e, s.parsed.Phrases())
	}
	title, text, err := s.textOf(ctx, *e, r.content())
	h.Title, h.Fragments = title, []Fragment{}
	for _, part := range snippet.Of(text, s.parsed.Phrases()) {
		h.Fragments, h.Snippet = append(h.Fragments, Fragment(part)), h.Snippet+part.Text
	}
	return err
}

// textOf reads a page again from its WARC file: to keep its text would double the index.
func (s *search) textOf(ctx context.Context, e archive.Entry, content uint32) (title, text string, err error) {
	var packed []byte
	err = s.db.QueryRowContext(ctx, "SELECT title, text FROM texts WHERE content = ?", content).Scan(&title, &packed)
	if errors.Is(err, sql.ErrNoRows) {
		d, _ := s.snippets.Of(ctx, e) // a hit that cannot be read is still a hit, and replaying it says why
		return d.Title, d.Text, ctx.Err()
	} else if err != nil {
		return "", "", err
	}
	unpacked, err := s.unpacker.DecodeAll(packed, nil)
	if err != nil {
		return "", "", database.Damage(err.Error())
	}
	return title, string(unpacked), nil
}
