package search_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func TestAnUpdateReadsOnlyWhatIsNew(t *testing.T) {
	const menu = `<a href="/b">beacon</a> `
	a := archivetest.New(t, page{URL: "http://a.test/a", Body: menu + "same"}, page{URL: "http://a.test/b", Body: menu + "same"})
	x := open(t, a)
	for _, tt := range []struct {
		added               []page
		captures, extracted int
		found               string
	}{
		{nil, 2, 1, "a b"},
		{nil, 0, 0, "a b"},
		{[]page{{URL: "http://a.test/c", Body: menu + "same", Revisit: true}, {URL: "http://a.test/early", Body: menu + "same again", Revisit: true}}, 1, 0, "a b c"},
		{[]page{{URL: "http://a.test/late", Body: menu + "same again"}}, 2, 1, "a b c early late"},
	} {
		if tt.added != nil {
			archivetest.Add(t, a, "", tt.added...)
		}
		if p, found := update(t, x), sorted(find(t, x, search.Request{Query: "same"})); p.Captures != tt.captures || p.Extracted != tt.extracted || found != tt.found {
			t.Errorf("after %v: %+v and %q, want %+v", tt.added, p, found, tt)
		}
	}
	if h := find(t, x, search.Request{Query: "beacon"}).Hits[0]; h.URL != "http://a.test/b" || h.Explanation[1].Count != 1 {
		t.Errorf("a site's menu should count as one link: %+v", h)
	}
}

func TestAnIndexIsSearchableWhileItGrowsAndGoesOnAfterAStop(t *testing.T) {
	pages := make([]page, 8600)
	for i := range pages {
		pages[i] = page{URL: fmt.Sprint("http://a.test/", i), Body: fmt.Sprint("text ", i%100)}
	}
	a := archivetest.New(t, pages...)
	x, other := open(t, a), open(t, a)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	first, err := x.Update(ctx, search.UpdateOptions{Committed: func(p search.Progress) {
		if _, err := other.Update(ctx, search.UpdateOptions{}); !errors.Is(err, search.ErrBusy) {
			t.Errorf("a second update: %v", err)
		}
		if results, err := other.Search(t.Context(), search.Request{Query: "text"}); err != nil || results.Total != p.Captures {
			t.Errorf("after %d captures: %+v, %v", p.Captures, results, err)
		}
		stop()
	}})
	if !errors.Is(err, context.Canceled) || first.Captures == 0 || first.Captures == len(pages) {
		t.Fatalf("the first update: %+v, %v", first, err)
	}
	if second, all := update(t, other), find(t, x, search.Request{Query: "text"}); first.Captures+second.Captures != len(pages) || all.Captures != len(pages) {
		t.Errorf("%d and %d captures were indexed, and %d are found", first.Captures, second.Captures, all.Captures)
	}
}

func TestRebuildMendsADamagedIndex(t *testing.T) {
	a := archivetest.New(t, page{URL: "http://a.test/a", Body: "text"})
	testkit.Must(t, os.WriteFile(a.Dir()+"/search.sqlite", []byte(testkit.Noise(1, 9000)), 0o644))
	if _, err := search.Open(t.Context(), a); err == nil || !strings.Contains(err.Error(), "sheaf index --rebuild") {
		t.Errorf("opening it: %v", err)
	}
	var rebuilt []*search.Index
	for range 2 {
		x, err := search.Rebuild(t.Context(), a)
		testkit.Must(t, err)
		defer x.Close()
		rebuilt = append(rebuilt, x)
		if p, got := update(t, x), find(t, rebuilt[0], search.Request{Query: "text"}); p.Extracted != 1 || got.Captures != 1 {
			t.Errorf("%+v, and %d captures are found", p, got.Captures)
		}
	}
}
