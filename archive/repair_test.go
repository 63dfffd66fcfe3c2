package archive_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// damagedArchive has a byte of its one file spoilt, counted from the end if at is negative.
func damagedArchive(t *testing.T, at int) (dir, sound, name string) {
	t.Helper()
	dir, sound = t.TempDir(), t.TempDir()
	w, end := begin(t, dir, archivestore.RunOptions{Collection: "news"})
	add(t, w, fetched("a", "one"))
	add(t, w, fetched("b", "two"))
	end()
	testkit.Must(t, os.CopyFS(sound, os.DirFS(dir)))
	file := testkit.WARCFiles(t, dir)[0]
	content := []byte(testkit.ReadFile(t, file))
	content[(at+len(content))%len(content)] ^= 0xFF
	testkit.Must(t, os.WriteFile(file, content, 0o644))
	return dir, sound, "news/" + filepath.Base(file)
}

func TestARepairIsWholeOrRefused(t *testing.T) {
	for _, rebuilt := range []bool{false, true} {
		dir, sound, name := damagedArchive(t, -40)
		open := archive.Open
		if rebuilt { // so that the index knows nothing of the last record
			open = archive.Rebuild
		}
		a, err := open(t.Context(), dir)
		testkit.Must(t, err)
		err = a.Repair(t.Context(), name, archive.Folder(sound))
		testkit.Must(t, a.Close())
		isWhole := testkit.ReadFile(t, dir, "warcs", name) == testkit.ReadFile(t, sound, "warcs", name)
		if isWhole == rebuilt || strings.Contains(fmt.Sprint(err), "by hand") != rebuilt {
			t.Errorf("rebuilt %t: whole %t, %v", rebuilt, isWhole, err)
		}
	}
}

func TestAFileWhoseWarcinfoIsDamagedKeepsItsCollection(t *testing.T) {
	dir, _, _ := damagedArchive(t, 60)
	a, err := archive.Rebuild(t.Context(), dir)
	testkit.Must(t, err)
	defer a.Close()
	if files, err := a.Files(t.Context()); err != nil || len(files) != 1 || files[0].Collection != "news" {
		t.Errorf("%+v, %v", files, err)
	}
}

// There are more readers than connections.
func TestReadersOfALongLogMayAskTheIndexMeanwhile(t *testing.T) {
	const lines, readers = 1001, 5
	dir := t.TempDir()
	w, end := begin(t, dir, archivestore.RunOptions{})
	for i := range lines {
		w.Log.Add(crawllog.Entry{URL: fmt.Sprint("http://a.test/", i), Fate: crawllog.FateFailed})
	}
	harvest := w.HarvestID()
	end()
	a, err := archive.OpenToRead(t.Context(), dir)
	testkit.Must(t, err)
	defer a.Close()
	var read func(depth int)
	read = func(depth int) {
		seen := 0
		for line, err := range archivestore.Of(a).Log.Entries(t.Context(), harvest, crawllog.ViewAll) {
			if err != nil || line.URL != fmt.Sprint("http://a.test/", seen) {
				t.Fatalf("line %d: %+v, %v", seen, line, err)
			} else if seen++; seen == 1 && depth < readers {
				read(depth + 1)
			}
		}
		if seen != lines {
			t.Errorf("%d lines of %d", seen, lines)
		}
	}
	read(1)
}
