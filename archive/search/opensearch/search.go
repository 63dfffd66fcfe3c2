package opensearch

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/archive/internal/query"
	"github.com/sheaf-archive/sheaf/archive/search"
)

const (
	// The server counts distinct values nearly exactly up to here, and estimates beyond.
	exactUpTo = 40_000
	// Totals count the duplicates of this many URLs or sites.
	mostGroups  = 10_000
	deepestHit  = 50_000
	facetValues = 10
	mostMonths  = 12 * 200
)

// An inquiry is one search.
type inquiry struct {
	*Index
	search.Request
	parsed query.Query
	byDate bool
	// captures counts all that the index has.
	captures int
	matches  boolean
	scored   []scoredTerm
}

// Search implements search.Engine. Totals above 40,000 are estimates.
func (x *Index) Search(ctx context.Context, r search.Request) (*search.Results, error) {
	settled, byDate, err := r.Settle()
	if err != nil {
		return nil, err
	}
	if settled.Closed, err = x.closures.Current(ctx, r.Closed); err != nil {
		return nil, err
	}
	parsed, _ := query.Parse(r.Query) // Settle has refused a malformed one
	s := &inquiry{Index: x, Request: settled, parsed: parsed, byDate: byDate}
	if err := s.translate(ctx); err != nil {
		return nil, err
	}
	results, err := s.count(ctx)
	if err != nil || s.Start >= results.Total {
		return results, err
	} else if s.Start > deepestHit {
		return nil, &search.RequestError{Message: fmt.Sprintf("a page cannot begin after hit %d; narrow the query with date: or site:", deepestHit)}
	}
	shown, err := s.rank(ctx)
	if err == nil && len(shown) > 0 {
		results.Hits, err = s.hits(ctx, shown)
	}
	if err != nil {
		return nil, err
	}
	return results, nil
}

func (s *inquiry) count(ctx context.Context) (*search.Results, error) {
	top := func(f field, size int) aggregation { return aggregation{Terms: topValues(f, size)} }
	aggs := map[string]aggregation{"sites": top(fieldSite, facetValues), "types": top(fieldType, facetValues), "collections": top(fieldCollection, facetValues), "months": top(fieldMonth, mostMonths)}
	grouped := fieldPage
	if s.DedupField == search.DedupSite {
		grouped = fieldSite
	}
	if s.DedupField != search.DedupNone {
		aggs["distinct"] = aggregation{Cardinality: &distinct{grouped, exactUpTo}}
		if s.HitsPerDup > 1 {
			aggs["groups"] = aggregation{Terms: topValues(grouped, mostGroups), Aggs: inner(aggregation{Cardinality: &distinct{fieldPage, 100}})}
		}
	}
	counted, err := s.search(ctx, request{Query: unscored(clause{Bool: &s.matches}), Counts: true, Aggs: aggs})
	if err != nil {
		return nil, err
	}
	r := &search.Results{Captures: counted.Hits.Total.Value, Hits: []search.Hit{}, Facets: facetsOf(counted.Aggregations), DedupField: s.DedupField, ByDate: s.byDate, Reverse: s.Reverse}
	if r.Total = r.Captures; s.DedupField == search.DedupNone {
		return r, nil
	}
	total := counted.Aggregations["distinct"].Value
	for _, group := range counted.Aggregations["groups"].Buckets {
		if grouped == fieldSite {
			group.Documents = group.Inner.Value
		}
		total += min(group.Documents, s.HitsPerDup) - 1
	}
	r.Total = min(total, r.Captures)
	return r, nil
}

func facetsOf(aggs map[string]bucket) search.Facets {
	countsOf := func(name string) []search.Count {
		counts := []search.Count{}
		for _, b := range aggs[name].Buckets {
			counts = append(counts, search.Count{Value: string(b.Key), Captures: b.Documents})
		}
		return counts
	}
	f := search.Facets{Sites: countsOf("sites"), Types: countsOf("types"), Collections: countsOf("collections"), Months: countsOf("months"), Years: []search.Count{}}
	slices.SortFunc(f.Months, func(a, b search.Count) int { return strings.Compare(a.Value, b.Value) })
	for _, month := range f.Months {
		if year := month.Value[:len(month.Value)-2]; len(f.Years) == 0 || f.Years[len(f.Years)-1].Value != year {
			f.Years = append(f.Years, search.Count{Value: year})
		}
		f.Years[len(f.Years)-1].Captures += month.Captures
	}
	return f
}

func (s *inquiry) order() []order {
	forward, backward := ascending, descending
	if s.Reverse {
		forward, backward = backward, forward
	}
	if s.byDate {
		return []order{{fieldMicros: forward}, {fieldWARC: ascending}, {fieldOffset: ascending}}
	}
	return []order{{fieldScore: backward}, {fieldMicros: backward}, {fieldWARC: ascending}, {fieldOffset: ascending}}
}

// A quota limits the hits for each value of a field.
type quota struct {
	most  int
	taken map[string]int
	// full has the values that the server need not send again.
	full []string
}

func (q *quota) take(value string) {
	if q.taken[value]++; q.taken[value] == q.most {
		q.full = append(q.full, value)
	}
}

// rank reads the matches in order and drops duplicates, until it has the wanted page.
func (s *inquiry) rank(ctx context.Context) (shown []found, _ error) {
	pages, sites := quota{most: math.MaxInt, taken: map[string]int{}}, quota{most: math.MaxInt, taken: map[string]int{}}
	switch s.DedupField {
	case search.DedupURL:
		pages.most = s.HitsPerDup
	case search.DedupSite:
		pages.most, sites.most = 1, s.HitsPerDup
	}
	r := request{Size: min(pageSize, 4*(s.Start+s.Count)), Sort: s.order(), DocValues: []field{fieldPage, fieldSite}}
	for taken := 0; ; {
		r.Query = clause{Bool: &boolean{Must: []clause{{Bool: &s.matches}}, MustNot: []clause{isOneOf(fieldPage, pages.full), isOneOf(fieldSite, sites.full)}}}
		next, err := s.search(ctx, r)
		if err != nil {
			return nil, err
		}
		for _, h := range next.Hits.Hits {
			if r.After = h.Sort; pages.taken[h.page()] == pages.most || sites.taken[h.site()] == sites.most {
				continue
			}
			pages.take(h.page())
			sites.take(h.site())
			if taken++; taken > s.Start {
				if shown = append(shown, h); len(shown) == s.Count {
					return shown, nil
				}
			}
		}
		if len(next.Hits.Hits) < r.Size {
			return shown, nil
		}
	}
}

func (h found) page() string { return fmt.Sprint(h.Fields.Page[0]) }
func (h found) site() string { return strings.Join(h.Fields.Site, "") }
