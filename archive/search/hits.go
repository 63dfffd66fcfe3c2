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

func (s *search) hits(ctx context.Context, r ranking) ([]Hit, error) {
	hits := make([]Hit, len(r.shown))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, at := range r.shown {
		c, d := &s.all[at], &s.details[at]
		hits[i] = Hit{
			Collection: s.name(d.collection), WARC: s.name(d.warc), Offset: d.offset, Site: s.name(c.site), Type: s.name(d.mime), Format: s.name(d.format),
			OtherVersions: int(r.versions[c.page]) - 1, MoreFromSite: max(0, int(r.urls[c.site])-1), Explanation: []Reason{},
		}
		hits[i].Score = s.scorer().score(c, s.scored, func(reason Reason) { hits[i].Explanation = append(hits[i].Explanation, reason) })
		group.Go(func() error { return s.describe(ctx, &hits[i], at) })
	}
	return hits, group.Wait()
}

func (s *search) describe(ctx context.Context, h *Hit, at uint32) error {
	e, err := archivestore.Of(s.archive).Captures.EntryAt(ctx, h.WARC, h.Offset)
	if err != nil {
		return err
	} else if e == nil {
		return fmt.Errorf("the search index has a record at offset %d of %s, which the archive lacks; run sheaf index --rebuild", h.Offset, h.WARC)
	}
	h.URL, h.Time, h.Timestamp = e.URL, e.Time, timestamp.Format(e.Time)
	if s.rendered.has(at) {
		h.Route = intake.RouteWith(ctx, s.archive, *e, s.parsed.Phrases())
	}
	title, text, err := s.textOf(ctx, *e, s.all[at].content)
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
