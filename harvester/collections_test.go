package harvester_test

import (
	"slices"
	"testing"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func urlsInCollection(t *testing.T, dir, collection string) (urls []string) {
	t.Helper()
	a, err := archive.OpenToRead(t.Context(), dir)
	testkit.Must(t, err)
	defer a.Close()
	for e, err := range a.Entries(t.Context(), archive.Selection{Collection: collection}) {
		testkit.Must(t, err)
		urls = append(urls, e.URL)
	}
	return slices.Compact(urls)
}

func TestEachCollectionIsPulledWholeAndThenIncrementally(t *testing.T) {
	bothWays(t, func(o *origin, first harvester.Options) {
		second := first
		second.Collection = "second"
		o.harvest(first, "5 new")
		o.harvest(second, "5 unchanged")
		o.wantRecords("revisit", 5)

		o.set(func() { o.put("a", "edited"); o.put("b", "") })
		for _, options := range []harvester.Options{second, first} {
			o.harvest(options, "1 changed, 1 deleted")
			o.wantAsked("from=", 1)
		}
		rebuildIndex(o.t, o.archive)
		o.harvest(second, "")
		o.wantAsked("GetRecord", 0)
		o.wantArchiveEqualsSite()
	})
}

func TestASecondCollectionHoldsAllThatTheFirstDoes(t *testing.T) {
	for _, mode := range []harvester.Mode{harvester.ModeAuto, harvester.ModeCrawl} {
		w, _ := cooperating(t)
		w.set(pages{"/": withETag("text/html", linksTo("/a"))})
		w.crawl(harvester.Options{Mode: mode, Collection: "first"})
		before, stored := w.summary, testkit.CountTypes(t, w.archive)
		w.crawl(harvester.Options{Mode: mode, Collection: "second"})

		w.wantFate("/", crawllog.FateUnchanged, "Status:200")
		if w.summary.Unchanged != before.New || w.summary.New > 0 {
			t.Errorf("%s: the summary is %+v, want %d unchanged", mode, w.summary, before.New)
		}
		if got, want := urlsInCollection(t, w.archive, "second"), urlsInCollection(t, w.archive, "first"); !slices.Equal(got, want) {
			t.Errorf("%s: it holds %q, want %q", mode, got, want)
		}
		if now := testkit.CountTypes(t, w.archive); now["response"] != stored["response"] || now["resource"] != stored["resource"] {
			t.Errorf("%s: the records went from %v to %v, want no bytes stored twice", mode, stored, now)
		}
	}
}
