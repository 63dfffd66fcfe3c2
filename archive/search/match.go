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

// A test takes a place in the catalog.
type test func(at uint32) bool

// A search is one request against one catalog.
type search struct {
	*Index
	*catalog
	plan
	// scored has the postings of the terms that add to a score.
	scored []*postings
	// matches are places in the catalog.
	matches []uint32
	// hidden is nil if nothing is closed.
	hidden *closedPart
}

// Search implements Engine. Its counts are exact.
func (x *Index) Search(ctx context.Context, r Request) (*Results, error) {
	p, err := r.plan()
	if err != nil {
		return nil, err
	}
	s := &search{Index: x, plan: p}
	if s.catalog, err = x.current(ctx); err == nil {
		err = s.match(ctx)
	}
	if err != nil {
		return nil, explain(err)
	}
	results := &Results{Captures: len(s.matches), DedupField: s.DedupField, ByDate: s.byDate, Reverse: s.Reverse}
	counted := make(chan Facets, 1)
	go func() { counted <- s.facets() }()
	ranked := s.rank()
	results.Total = ranked.total
	results.Hits, err = s.hits(ctx, ranked)
	results.Facets = <-counted
	if err != nil {
		return nil, explain(err)
	}
	return results, nil
}

func (s *search) match(ctx context.Context) error {
	var err error
	if s.hidden, err = s.closedPart(ctx); err != nil {
		return err
	}
	s.begin()
	for _, clause := range s.parsed.Clauses {
		tests := make([]test, len(clause))
		for j, term := range clause {
			has, err := s.testOf(ctx, term)
			if err != nil {
				return err
			}
			if tests[j] = has; term.Negated {
				tests[j] = func(at uint32) bool { return !has(at) }
			}
		}
		if s.keep(anyOf(tests)); len(s.matches) == 0 {
			return nil
		}
	}
	if s.hidden != nil {
		now := time.Now()
		s.keep(func(at uint32) bool { return !s.hidden.closes(&s.all[at], now) })
	}
	return nil
}

func anyOf(tests []test) test {
	if len(tests) == 1 {
		return tests[0]
	}
	return func(at uint32) bool {
		passed := 0
		for _, passes := range tests {
			passed += oneIf(passes(at))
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

func (s *search) begin() {
	passedOver := s.rendered.passedOver
	if s.hidden != nil {
		passedOver = s.hidden.passedOver
	}
	s.matches = make([]uint32, 0, len(s.all))
	for at := range uint32(len(s.all)) {
		if len(passedOver) > 0 && passedOver[0] == at {
			passedOver = passedOver[1:]
			continue
		}
		s.matches = append(s.matches, at)
	}
}

func (s *search) keep(passes test) {
	parts := inParts(len(s.matches), func(from, to int) []uint32 {
		part, kept := s.matches[from:to], 0
		for _, at := range part {
			part[kept] = at
			kept += oneIf(passes(at))
		}
		return part[:kept]
	})
	s.matches = s.matches[:0]
	for _, part := range parts {
		s.matches = append(s.matches, part...)
	}
}

func (s *search) testOf(ctx context.Context, term query.Term) (test, error) {
	isValue := func(name string) bool { return strings.EqualFold(name, term.Value) }
	all, details := s.all, s.details
	switch term.Field {
	case query.Site:
		marks := s.marks(labelSite, term.HasSite)
		return func(at uint32) bool { return marks[all[at].site] }, nil
	case query.Type:
		marks := s.marks(labelType, term.HasType)
		return func(at uint32) bool { return marks[details[at].mime] }, nil
	case query.Collection:
		marks := s.marks(labelCollection, isValue)
		return func(at uint32) bool { return marks[details[at].collection] }, nil
	case query.Format:
		marks := s.marks(labelFormat, isValue)
		return func(at uint32) bool { return marks[details[at].format] }, nil
	case query.Date:
		first, last := term.Period.First.UnixMicro(), term.Period.Last.UnixMicro()
		return func(at uint32) bool { return first <= all[at].micros && all[at].micros <= last }, nil
	case query.ExactURL:
		page := int64(-1)
		err := s.db.QueryRowContext(ctx, "SELECT id FROM pages WHERE key = ?", term.Value).Scan(&page)
		return func(at uint32) bool { return int64(all[at].page) == page }, database.UnlessNoRows(err)
	}
	p, err := s.postingsOf(ctx, s.catalog, term, s.hidden)
	if err != nil {
		return nil, err
	}
	if term.Field == query.Text && !term.Negated {
		s.scored = append(s.scored, p)
	}
	return func(at uint32) bool { return p.has(&all[at]) }, nil
}
