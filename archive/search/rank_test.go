package search_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/archive/search"
)

func TestManyHitsComeOnceEachAndInOrder(t *testing.T) {
	random, all := rand.New(rand.NewPCG(3, 3)), make([]page, 500)
	for i := range all {
		all[i] = page{
			URL: fmt.Sprintf("http://a.test/%d", i), Type: "text/plain", At: fmt.Sprint(1996 + random.IntN(25)),
			Body: strings.Repeat("levee ", 1+random.IntN(5)) + strings.Repeat("mud ", random.IntN(5)),
		}
	}
	x := indexed(t, archivetest.New(t, all...))
	for query, order := range map[string]func(a, b search.Hit) int{
		"levee": func(a, b search.Hit) int {
			return cmp.Or(cmp.Compare(float32(b.Score), float32(a.Score)), b.Time.Compare(a.Time))
		},
		"levee sort:date":  func(a, b search.Hit) int { return a.Time.Compare(b.Time) },
		"levee sort:-date": func(a, b search.Hit) int { return b.Time.Compare(a.Time) },
	} {
		whole := find(t, x, search.Request{Query: query, Count: search.MaxCount})
		if distinct := slices.Compact(slices.Sorted(slices.Values(names(whole)))); len(distinct) != len(all) || !slices.IsSortedFunc(whole.Hits, order) {
			t.Fatalf("%s: %d of %d pages, as %v", query, len(distinct), len(all), names(whole))
		}
		if got, want := names(find(t, x, search.Request{Query: query, Start: 130})), names(whole)[130:140]; !slices.Equal(got, want) {
			t.Errorf("%s: from hit 130 on %v, want %v", query, got, want)
		}
	}
}

// A search takes the captures 2,048 at a time, and the second update begins within such a block.
func TestCountsAndOrderHoldAcrossThousandsOfCaptures(t *testing.T) {
	const pages, first = 5000, 3000
	text := func(n int) string {
		return fmt.Sprint("<p>mud ", n, strings.Repeat(" levee", n%3), strings.Repeat(" dredger", n/4990))
	}
	a := archivetest.New(t)
	x := open(t, a)
	from := 0
	for _, to := range []int{first, pages} {
		fill(t, a, from, to, text)
		update(t, x)
		from = to
		var want []string
		for n := range to {
			if n%3 != 0 {
				want = append(want, urlOfPage(n))
			}
		}
		start := len(want) - 700
		got := find(t, x, search.Request{Query: "levee sort:date", Start: start, Count: 40})
		var urls []string
		for _, h := range got.Hits {
			urls = append(urls, h.URL)
		}
		if got.Total != len(want) || got.Facets.Years[0].Captures != len(want) || !slices.Equal(urls, want[start:start+40]) {
			t.Errorf("of %d pages: %d hits in %v, want %d; from hit %d on %v", to, got.Total, got.Facets.Years, len(want), start, urls)
		}
		bySite := find(t, x, search.Request{Query: "mud -nowhere", DedupField: search.DedupSite, HitsPerDup: 2})
		if bySite.Total != 2*to/pagesOnASite || bySite.Hits[0].MoreFromSite != pagesOnASite-1 {
			t.Errorf("of %d pages: %d hits by site, with %d more from the first", to, bySite.Total, bySite.Hits[0].MoreFromSite)
		}
	}
	if got := find(t, x, search.Request{Query: "nowhere OR dredger"}); got.Total != 10 {
		t.Errorf("%d hits in the last block, want 10", got.Total)
	}
}

func TestEachOfManyTargetsIsCreditedWithItsOwnLinks(t *testing.T) {
	const targets, sites = 900, 3
	var all []page
	lists, want := make([]string, sites), map[string]int{}
	for i := range targets {
		target := fmt.Sprintf("http://a.test/%d", i*i*7919)
		all = append(all, page{URL: target, Type: "text/plain", Body: "mud"})
		for site := range i % (sites + 1) {
			lists[site] += fmt.Sprintf(`<a href="%s">dredger</a> `, target)
			want[target]++
		}
	}
	for site, list := range lists {
		all = append(all, page{URL: fmt.Sprintf("http://list%d.test/", site), Body: list})
	}
	hits := find(t, indexed(t, archivetest.New(t, all...)), search.Request{Query: "dredger site:a.test", Count: search.MaxCount}).Hits
	if len(hits) != len(want) {
		t.Errorf("%d hits, want %d", len(hits), len(want))
	}
	for _, h := range hits {
		if len(h.Explanation) != 1 || h.Explanation[0].Count != want[h.URL] {
			t.Errorf("%s is explained as %v, want %d links", h.URL, h.Explanation, want[h.URL])
		}
	}
}
