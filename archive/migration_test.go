package archive_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/locks"
	"github.com/sheaf-archive/sheaf/internal/store/database"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// released returns a copy of an archive that the first release wrote.
func released(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	testkit.Must(t, os.CopyFS(dir, os.DirFS(testkit.Root(t)+"/testdata/stored/1/archive")))
	return dir
}

func indexVersion(t *testing.T, dir string) int {
	t.Helper()
	db, version, err := database.Open(t.Context(), filepath.Join(dir, "index.sqlite"), database.ToRead, nil)
	testkit.Must(t, err)
	testkit.Must(t, db.Close())
	return version
}

func wantTheReleasedCaptures(t *testing.T, a *archive.Archive) {
	t.Helper()
	if got := archivetest.Contents(t, a)["20261227055011 http://town.example/minutes.txt"]; got != "The bridge is closed.\n" {
		t.Errorf("the minutes are %q", got)
	}
	var requests []string
	for e, err := range a.Entries(t.Context(), archive.Selection{URL: "http://town.example/minutes.txt", Collection: "crawled"}) {
		testkit.Must(t, err)
		request, err := a.Request(t.Context(), e)
		testkit.Must(t, err)
		requests = append(requests, e.Method+" "+request.Target)
		testkit.Must(t, request.Close())
	}
	if !slices.Equal(requests, []string{"GET /minutes.txt"}) {
		t.Errorf("the requests are %q", requests)
	}
	if damage, totals := verify(t, a.Dir()); damage != nil || totals.Files < 4 {
		t.Errorf("verify: %+v, %+v", damage, totals)
	}
}

func TestReadingAReleasedArchiveDoesNotMigrateIt(t *testing.T) {
	for name, open := range map[string]func(context.Context, string) (*archive.Archive, error){
		"Open": archive.Open, "OpenExisting": archive.OpenExisting, "OpenToRead": archive.OpenToRead,
	} {
		dir := released(t)
		before := testkit.ReadFile(t, dir, "index.sqlite")
		a, err := open(t.Context(), dir)
		testkit.Must(t, err)
		wantTheReleasedCaptures(t, a)
		testkit.Must(t, a.Close())
		if testkit.ReadFile(t, dir, "index.sqlite") != before {
			t.Errorf("%s has changed the index", name)
		}
	}
}

func TestWritingMigratesAReleasedArchive(t *testing.T) {
	for name, write := range map[string]func(dir string, a *archive.Archive){
		"a harvest": func(dir string, _ *archive.Archive) {
			w, end := begin(t, dir, archivestore.RunOptions{})
			add(t, w, fetched("a", "one"))
			end()
		},
		"an import": func(_ string, a *archive.Archive) {
			archivetest.Add(t, a, "", archivetest.Page{URL: "http://a.test/"})
		},
		"a rebuild": func(dir string, _ *archive.Archive) {
			rebuilt, err := archive.Rebuild(t.Context(), dir)
			testkit.Must(t, err)
			testkit.Must(t, rebuilt.Close())
		},
		"a recovery": func(dir string, _ *archive.Archive) {
			file := testkit.WARCFiles(t, dir)[0]
			testkit.Must(t, os.Rename(file, file+".open"))
			recovered, err := archive.Open(t.Context(), dir)
			testkit.Must(t, err)
			testkit.Must(t, recovered.Close())
		},
	} {
		dir := released(t)
		a, err := archive.Open(t.Context(), dir)
		testkit.Must(t, err)
		write(dir, a)
		if version := indexVersion(t, dir); version != 9 {
			t.Errorf("after %s the index has version %d, want 9", name, version)
		}
		wantTheReleasedCaptures(t, a)
		testkit.Must(t, a.Close())
	}
}

// The first release kept one state for all collections, so a change went only into
// the collection that was harvested next.
func TestMigrationGivesTheStateOfPullsToTheCollectionThatHoldsTheItems(t *testing.T) {
	const endpoint = "http://town.example/oai"
	dir := released(t)
	db, _, err := database.Open(t.Context(), filepath.Join(dir, "index.sqlite"), database.ToWriteDurably, nil)
	testkit.Must(t, err)
	_, err = db.ExecContext(t.Context(), `INSERT INTO warcs (id, name, collection, size, imported) VALUES (99, 'other/x.warc.gz', 'other', 0, false);
		UPDATE records SET warc = 99 WHERE url LIKE '%/map.txt' AND mime = 'application/xml'`)
	testkit.Must(t, errors.Join(err, db.Close()))

	for collection, want := range map[string]string{"pulled": "true [http://town.example/map.txt]", "other": "false []", "crawled": "false []"} {
		w, end := begin(t, dir, archivestore.RunOptions{Collection: collection})
		pending, err := w.Pulls.Pending(t.Context(), endpoint, "", "")
		testkit.Must(t, err)
		progress, err := w.Pulls.Progress(t.Context(), endpoint, "")
		testkit.Must(t, err)
		if got := fmt.Sprint(!progress.Mark.IsZero(), pending); got != want {
			t.Errorf("%s has a mark and pending items: %s, want %s", collection, got, want)
		}
		end()
	}
}

func TestAnIndexIsNotMigratedUnderAnOlderHarvest(t *testing.T) {
	dir := released(t)
	a, err := archivestore.Open(t.Context(), dir)
	testkit.Must(t, err)
	defer a.Close()
	older, err := locks.In(dir).Lock(t.Context(), "oldertoken")
	testkit.Must(t, err)
	defer older.Close()
	_, err = a.Begin(t.Context(), archivestore.RunOptions{})
	if version := indexVersion(t, dir); version != 1 || !strings.Contains(fmt.Sprint(err), "older Sheaf") {
		t.Errorf("version %d and error %v, want 1 and a refusal", version, err)
	}
}
