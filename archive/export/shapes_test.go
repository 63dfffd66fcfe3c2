package export_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/export"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// unpackedExport returns the index of an archive's WACZ, and a folder with its records as an archive's only file.
func unpackedExport(t *testing.T, a *archive.Archive) (index, dir string) {
	t.Helper()
	var out bytes.Buffer
	_, err := export.WACZ(t.Context(), &out, a, export.Options{})
	testkit.Must(t, err)
	zipped, err := zip.NewReader(bytes.NewReader(out.Bytes()), int64(out.Len()))
	testkit.Must(t, err)
	lines, err := fs.ReadFile(zipped, "indexes/index.cdx")
	testkit.Must(t, err)
	records, err := fs.ReadFile(zipped, "archive/data.warc.gz")
	testkit.Must(t, err)
	return string(lines), testkit.Files{"warcs/exported/data.warc.gz": string(records)}.Write(t, t.TempDir())
}

func wantShapesForReplay(t *testing.T, dir string) {
	t.Helper()
	var heads, notModified, aliases int
	for _, r := range testkit.AllRecords(t, dir) {
		switch {
		case r.Type() == "metadata" && !strings.HasPrefix(r.Get("WARC-Target-URI"), "metadata://"):
			t.Errorf("a metadata record hides %s", r.URL())
		case r.Type() == "metadata" && strings.HasPrefix(r.Block, "HTTP/1.1 304 "):
			heads++
		case r.Get("Sheaf-Alias-Of") != "" && r.URL() == "http://town.example/":
			aliases++
		case strings.HasSuffix(r.Get("WARC-Profile"), "server-not-modified") && r.Block == "":
			notModified++
		case strings.HasPrefix(r.Block, "HTTP/1.1 304 "):
			t.Errorf("the %s of %s has a 304's head", r.Type(), r.URL())
		}
	}
	if heads == 0 || heads != notModified || aliases != 1 {
		t.Errorf("%d heads for %d empty revisits, and %d aliases, want one for each and 1", heads, notModified, aliases)
	}
}

func TestTheFirstReleasesRecordsAreExportedInTodaysShapes(t *testing.T) {
	dir := t.TempDir()
	testkit.Must(t, os.CopyFS(dir, os.DirFS(testkit.Root(t)+"/testdata/stored/1/archive")))
	released, err := archive.OpenToRead(t.Context(), dir)
	testkit.Must(t, err)
	defer released.Close()
	index, unpacked := unpackedExport(t, released)
	wantShapesForReplay(t, unpacked)
	if lines := strings.Split(strings.TrimSpace(index), "\n"); len(lines) != 15 || !slices.IsSorted(parseKeys(t, index)) {
		t.Errorf("want 14 captures and an alias, in order:\n%s", index)
	}

	// Read again, they are the same captures, and need no more rewriting.
	again, err := archive.Open(t.Context(), unpacked)
	testkit.Must(t, err)
	defer again.Close()
	_, err = again.Verify(t.Context(), func(d archive.Damage) { t.Errorf("verify: %+v", d) })
	testkit.Must(t, err)
	if differences := archivetest.Contents(t, again).Diff(archivetest.Contents(t, released)); differences != nil {
		t.Errorf("read again: %q", differences)
	}
	_, twice := unpackedExport(t, again)
	wantShapesForReplay(t, twice)
	var cdxj strings.Builder
	_, err = export.CDXJ(t.Context(), &cdxj, again, export.Options{})
	if got, want := parseKeys(t, cdxj.String()), parseKeys(t, index); !slices.Equal(got, want) || err != nil {
		t.Errorf("the CDXJ has %q, %v, want %q", got, err, want)
	}
}

func parseKeys(t *testing.T, index string) (keys []string) {
	t.Helper()
	for _, line := range parseCDXJ(t, index) {
		keys = append(keys, line.URLKey+" "+line.Timestamp)
	}
	return keys
}
