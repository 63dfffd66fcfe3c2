package access_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func decision(t *testing.T, address string) access.Decision {
	t.Helper()
	target, err := access.ParseTarget(address)
	testkit.Must(t, err)
	return access.Decision{Target: target, Reason: "asked"}
}

func wantClosed(t *testing.T, a *archive.Archive, want map[string]bool) {
	t.Helper()
	rules, err := access.Of(t.Context(), a)
	testkit.Must(t, err)
	for address, isClosed := range want {
		if got := rules.ClosesURL(address, time.Now()); got != isClosed {
			t.Errorf("%s: closed is %t, want %t", address, got, isClosed)
		}
	}
}

func TestAnExactClosureTakesOnePageUnderAllItsNames(t *testing.T) {
	a := archivetest.New(t)
	exact := decision(t, "a.test/staff/")
	exact.Target.Scope = access.ScopeExact
	testkit.Must(t, access.Close(t.Context(), a, exact))
	wantClosed(t, a, map[string]bool{"https://www.a.test/staff": true, "http://a.test/staff/index.html": true, "http://a.test/staff/ada": false, "http://a.test/staff?page=2": false})
}

func TestReopeningLiftsOnlyTheClosuresOfItsOwnURL(t *testing.T) {
	a := archivetest.New(t)
	for _, address := range []string{"a.test/staff", "a.test/staff/", "https://www.a.test/staff/", "a.test/staff/ada"} {
		testkit.Must(t, access.Close(t.Context(), a, decision(t, address)))
	}
	if lifted, err := access.Reopen(t.Context(), a, decision(t, "A.test/staff/")); len(lifted) != 2 || err != nil {
		t.Errorf("lifted %+v, %v; want the folder's two", lifted, err)
	}
	wantClosed(t, a, map[string]bool{"a.test/staff/bob": true})
	if _, err := access.Reopen(t.Context(), a, decision(t, "a.test/staff/bob")); err == nil || !strings.Contains(err.Error(), "http://a.test/staff") {
		t.Errorf("reopening a part of a closure: %v", err)
	}
	_, err := access.Reopen(t.Context(), a, decision(t, "a.test/staff"))
	testkit.Must(t, err)
	wantClosed(t, a, map[string]bool{"a.test/staff/bob": false, "a.test/staff/ada": true})
	testkit.Must(t, access.Close(t.Context(), a, decision(t, "a.test/staff")))
	wantClosed(t, a, map[string]bool{"a.test/staff/bob": true})
}

func TestAnotherArchivesDecisionsAreNotObeyed(t *testing.T) {
	ours, theirs := archivetest.New(t), archivetest.New(t)
	testkit.Must(t, access.Close(t.Context(), ours, decision(t, "a.test/")))
	for _, address := range []string{"a.test/", "b.test/"} {
		testkit.Must(t, access.Close(t.Context(), theirs, decision(t, address)))
	}
	_, err := access.Reopen(t.Context(), theirs, decision(t, "a.test/"))
	testkit.Must(t, err)
	files, err := filepath.Glob(theirs.Dir() + "/warcs/*/*/*.warc.gz")
	if err != nil || len(files) != 3 {
		t.Fatalf("their decisions are in %q, %v", files, err)
	}
	for _, file := range files {
		_, err := ours.Import(t.Context(), file, archive.ImportOptions{})
		testkit.Must(t, err)
	}
	dir := t.TempDir()
	testkit.Must(t, os.CopyFS(dir+"/warcs", os.DirFS(ours.Dir()+"/warcs")))
	rebuilt, err := archive.Rebuild(t.Context(), dir)
	testkit.Must(t, err)
	defer rebuilt.Close()
	for _, a := range []*archive.Archive{ours, rebuilt} {
		wantClosed(t, a, map[string]bool{"a.test/": true, "b.test/": false})
	}
}
