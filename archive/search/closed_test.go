package search_test

import (
	"testing"

	"github.com/ncruces/go-sqlite3/ext/fts5"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/internal/store/database"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const toSecondFormat = "DROP TABLE rendered_from; DROP TABLE link_origins; ALTER TABLE state DROP COLUMN link_origins_from; PRAGMA user_version = 2;"

func linkedPages(t *testing.T) *archive.Archive {
	t.Helper()
	return archivetest.New(t,
		page{URL: "http://a.test/gossip", Body: `<a href="/mayor">swindler</a>`},
		page{URL: "http://a.test/news", Body: `<a href="/mayor">elected</a>`},
		page{URL: "http://a.test/mayor", Body: "Welcome"})
}

func closeGossip(t *testing.T, a *archive.Archive) {
	t.Helper()
	target, err := access.ParseTarget("a.test/gossip")
	testkit.Must(t, err)
	testkit.Must(t, access.Close(t.Context(), a, access.Decision{Target: target, Reason: "libel"}))
}

func wantFound(t *testing.T, x engine, when string, want map[string]string) {
	t.Helper()
	for query, pages := range want {
		if got := sorted(find(t, x, search.Request{Query: query})); got != pages {
			t.Errorf("%s: %s is found in %q, want %q", when, query, got, pages)
		}
	}
}

func aClosedPagesLinksFindNothing(t *testing.T, o opener) {
	t.Helper()
	a := linkedPages(t)
	x := o.indexed(t, a)
	wantFound(t, x, "while it is open", map[string]string{"swindler": "gossip mayor"})
	closeGossip(t, a)
	wantFound(t, x, "once it is closed", map[string]string{"swindler": "", "welcome -swindler": "mayor", "elected": "mayor news"})
}

func TestAnIndexThatLacksTheOriginsOfLinksGivesNoneAway(t *testing.T) {
	a := linkedPages(t)
	indexed(t, a)
	db, _, err := database.Open(t.Context(), a.Dir()+"/search.sqlite", database.ToWrite, fts5.Register)
	testkit.Must(t, err)
	_, err = db.ExecContext(t.Context(), toSecondFormat)
	testkit.Must(t, err)
	testkit.Must(t, db.Close())
	closeGossip(t, a)
	want := map[string]string{"swindler": "", "welcome": "mayor"}
	wantFound(t, open(t, a), "as it is", want)
	update(t, open(t, a))
	wantFound(t, open(t, a), "migrated", want)
}
