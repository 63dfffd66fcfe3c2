package search

import (
	"context"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/archive/internal/query"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// A test says whether a row matches a part of the query.
type test func(*row) bool

// A search is one request against one catalog.
type search struct {
	*Index
	*catalog
	plan
	// scored has the postings of the terms that add to a score.
	scored []*postings
	scorer scorer
	// hidden is nil if nothing is closed.
	hidden *closedPart
	// A row matches if it passes all tests, and is not passed over for another of its capture.
	tests      []test
	passedOver []uint32

	// scan fills in these.
	heats      []heat
	duplicates duplicates
	counts     facetCounts
}

// Search implements Engine. Its counts are exact.
func (x *Index) Search(ctx context.Context, r Request) (*Results, error) {
	p, err := r.plan()
	if err != nil {
		return nil, err
	}
	results, err := (&search{Index: x, plan: p}).run(ctx)
	return results, explain(err)
}

func (s *search) run(ctx context.Context) (_ *Results, err error) {
	s.catalog, err = s.current(ctx)
	if err != nil {
		return nil, err
	}
	mayMatch, err := s.prepare(ctx)
	if err != nil {
		return nil, err
	}
	if mayMatch {
		s.duplicates = s.newDuplicates()
		s.counts = newFacetCounts(len(s.labels))
		if err := s.scan(ctx); err != nil {
			return nil, err
		}
	}
	shown, err := s.rank(ctx)
	if err != nil {
		return nil, err
	}
	hits, err := s.hits(ctx, shown)
	if err != nil {
		return nil, err
	}
	return &Results{
		Total: s.duplicates.total, Captures: s.counts.captures, Hits: hits, Facets: s.facets(),
		DedupField: s.DedupField, ByDate: s.byDate, Reverse: s.Reverse,
	}, nil
}

// prepare turns the query into tests. It stops at a clause that nothing can match.
func (s *search) prepare(ctx context.Context) (mayMatch bool, err error) {
	s.hidden, err = s.closedPart(ctx)
	if err != nil {
		return false, err
	}
	s.scorer = newScorer(s.totals)
	for _, clause := range s.parsed.Clauses {
		var options []test
		for _, term := range clause {
			has, err := s.testOf(ctx, term)
			switch {
			case err != nil:
				return false, err
			case term.Negated:
				options = append(options, not(has))
			case has != nil:
				options = append(options, has)
			}
		}
		if len(options) == 0 {
			return false, nil
		}
		s.tests = append(s.tests, anyOf(options))
	}
	s.passedOver = s.rendered.passedOver
	if s.hidden != nil {
		now := time.Now()
		s.passedOver = s.hidden.passedOver
		s.tests = append(s.tests, func(r *row) bool { return !s.hidden.closes(r, now) })
	}
	return true, nil
}

// not takes nil for a test that no row passes.
func not(has test) test {
	return func(r *row) bool { return has == nil || !has(r) }
}

func anyOf(tests []test) test {
	if len(tests) == 1 {
		return tests[0]
	}
	return func(r *row) bool {
		passed := 0
		for _, passes := range tests {
			passed += oneIf(passes(r))
		}
		return passed > 0
	}
}

// oneIf compiles to no branch.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// inParts shares the places up to n among the cores, and returns what work does for each part.
func inParts[T any](n int, work func(from, to int) T) []T {
	const least = 1 << 14
	results := make([]T, max(1, min(runtime.GOMAXPROCS(0), n/least)))
	var parts sync.WaitGroup
	for i := range results {
		parts.Go(func() { results[i] = work(n*i/len(results), n*(i+1)/len(results)) })
	}
	parts.Wait()
	return results
}

// testOf returns nil for words that are nowhere.
func (s *search) testOf(ctx context.Context, term query.Term) (test, error) {
	isValue := func(name string) bool { return strings.EqualFold(name, term.Value) }
	switch term.Field {
	case query.Site:
		marks := s.marks(labelSite, term.HasSite)
		return func(r *row) bool { return marks[r.site()] }, nil
	case query.Type:
		marks := s.marks(labelType, term.HasType)
		return func(r *row) bool { return marks[r.mime()] }, nil
	case query.Collection:
		marks := s.marks(labelCollection, isValue)
		return func(r *row) bool { return marks[r.collection()] }, nil
	case query.Format:
		marks := s.marks(labelFormat, isValue)
		return func(r *row) bool { return marks[r.format()] }, nil
	case query.Date:
		first, last := term.Period.First.UnixMicro(), term.Period.Last.UnixMicro()
		return func(r *row) bool { return first <= r.micros() && r.micros() <= last }, nil
	case query.ExactURL:
		page := int64(-1)
		err := s.db.QueryRowContext(ctx, "SELECT id FROM pages WHERE key = ?", term.Value).Scan(&page)
		return func(r *row) bool { return int64(r.page()) == page }, database.UnlessNoRows(err)
	}
	p, err := s.postingsOf(ctx, s.catalog, term, s.hidden)
	if err != nil {
		return nil, err
	}
	if p.isEmpty {
		return nil, nil
	}
	if term.Field == query.Text && !term.Negated {
		s.scored = append(s.scored, p)
	}
	return p.has, nil
}
