package opensearch

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-archive/sheaf/archive/internal/query"
	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/archive/search/internal/bm25"
	"github.com/sheaf-archive/sheaf/archive/search/internal/intake"
	"github.com/sheaf-archive/sheaf/archive/search/internal/snippet"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
)

func (s *inquiry) hits(ctx context.Context, shown []found) ([]search.Hit, error) {
	var ids, pages, sites []string
	for _, h := range shown {
		ids, pages, sites = append(ids, h.ID), append(pages, h.page()), append(sites, h.site())
	}
	details, err := s.search(ctx, request{Query: clause{Bool: &s.matches}, PostFilter: new(isOneOf(fieldID, ids)), Size: len(ids), Source: true, Aggs: map[string]aggregation{
		"versions": {Filter: new(isOneOf(fieldPage, pages)), Aggs: inner(aggregation{Terms: topValues(fieldPage, len(ids))})},
		"urls":     {Filter: new(isOneOf(fieldSite, sites)), Aggs: inner(aggregation{Terms: topValues(fieldSite, len(ids)), Aggs: inner(aggregation{Cardinality: &distinct{fieldPage, pageSize}})})},
	}})
	if err != nil {
		return nil, err
	}
	otherVersions, otherURLs := map[string]int{}, map[string]int{}
	for _, b := range details.Aggregations["versions"].within() {
		otherVersions[string(b.Key)] = b.Documents - 1
	}
	for _, b := range details.Aggregations["urls"].within() {
		otherURLs[string(b.Key)] = b.Inner.Value - 1
	}
	slices.SortFunc(details.Hits.Hits, func(a, b found) int { return slices.Index(ids, a.ID) - slices.Index(ids, b.ID) })
	hits := make([]search.Hit, len(details.Hits.Hits))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(readsAtOnce)
	for i, h := range details.Hits.Hits {
		d, at := h.Source, time.UnixMicro(h.Source.Micros).UTC()
		hits[i] = search.Hit{
			URL: d.Address, Time: at, Timestamp: timestamp.Format(at), Title: d.Heading, Collection: d.Collection, WARC: d.WARC, Offset: d.Offset, Site: d.Site, Type: d.Type, Format: d.Format,
			OtherVersions: otherVersions[fmt.Sprint(d.Page)], MoreFromSite: otherURLs[d.Site], Fragments: []search.Fragment{}, Explanation: []search.Reason{},
		}
		group.Go(func() error { return s.describe(ctx, &hits[i], h) })
	}
	return hits, group.Wait()
}

func (s *inquiry) describe(ctx context.Context, hit *search.Hit, h found) error {
	d := h.Source
	e, err := archivestore.Of(s.archive).Captures.EntryAt(ctx, d.WARC, d.Offset)
	if err != nil {
		return err
	} else if e == nil {
		return fmt.Errorf("%s has a record at offset %d of %s, which the archive has not; run sheaf index --rebuild", s.service, d.Offset, d.WARC)
	}
	if d.IsRendered {
		hit.Route = intake.RouteWith(ctx, s.archive, *e, s.parsed.Phrases())
	}
	if d.IsCheap {
		again, _ := s.snippets.Of(ctx, *e) // a hit that cannot be read is still a hit, and replaying it says why
		d.Text = again.Text
	}
	for _, part := range snippet.Of(d.Text, s.parsed.Phrases()) {
		hit.Fragments, hit.Snippet = append(hit.Fragments, search.Fragment(part)), hit.Snippet+part.Text
	}
	for i, t := range s.scored {
		for _, f := range scoredFields() {
			if value := h.Scores[scoreName(i, f.field)]; value > 0 {
				hit.Score += value
				hit.Explanation = append(hit.Explanation, search.Reason{
					Term: t.Typed, Field: string(f.field), Count: min(max(1, t.countIn(f.field, d)), bm25.MaxCount), Weight: f.weight, Rarity: t.rarity, Frequency: value / f.weight / t.rarity, Value: value,
				})
			}
		}
	}
	return ctx.Err()
}

func (t scoredTerm) countIn(f field, d document) int {
	switch f {
	case fieldTitle:
		return snippet.Count(d.Heading, t.Phrase)
	case fieldBody:
		return snippet.Count(d.Text, t.Phrase)
	case fieldURL:
		return snippet.Count(query.URLText(d.Address), t.Phrase)
	}
	return t.links[fmt.Sprint(d.Target)]
}
