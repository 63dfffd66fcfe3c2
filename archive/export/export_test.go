package export_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/export"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/archive/internal/cdx"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

type page = archivetest.Page

func parseCDXJ(t *testing.T, text string) (lines []cdx.Line) {
	t.Helper()
	for line := range strings.Lines(text) {
		parts := strings.SplitN(line, " ", 3)
		parsed := cdx.Line{URLKey: parts[0], Timestamp: parts[1]}
		testkit.Must(t, json.Unmarshal([]byte(parts[2]), &parsed))
		lines = append(lines, parsed)
	}
	return lines
}

func TestOtherProgramsFilesImportAndAgreeWithPywbsIndexes(t *testing.T) {
	a, dir := archivetest.New(t), testkit.Shared(t, "warcs")
	files, _ := filepath.Glob(dir + "/*/*.*")
	var want []cdx.Line
	for _, file := range files {
		if strings.HasSuffix(file, ".cdxj") {
			want = append(want, parseCDXJ(t, testkit.ReadFile(t, file))...)
		} else if found, err := a.Import(t.Context(), file, archive.ImportOptions{}); err != nil || found.Damaged > 0 || found.Captures+found.Held == 0 {
			t.Errorf("%s: %+v, %v", file, found, err)
		}
	}
	var index strings.Builder
	totals, err := export.CDXJ(t.Context(), &index, a, export.Options{})
	if err != nil || totals.Unresolved > 0 || len(want) < 170 {
		t.Fatalf("%+v, %v, against %d lines", totals, err, len(want))
	}
	got := parseCDXJ(t, index.String())
	for _, line := range want {
		if !slices.ContainsFunc(got, func(ours cdx.Line) bool {
			if ours.Collection = ""; line.MIME == "" { // one of the indexes has neither
				ours.MIME, ours.Status = "", ""
			}
			return ours == line
		}) {
			t.Errorf("our index lacks %+v", line)
		}
	}
	if indexed := slices.DeleteFunc(got, func(ours cdx.Line) bool {
		return !slices.ContainsFunc(want, func(line cdx.Line) bool { return line.Filename == ours.Filename })
	}); len(indexed) != len(want) {
		t.Errorf("%d lines for those files, want %d", len(indexed), len(want))
	}
}

func twoCollections(t *testing.T) *archive.Archive {
	t.Helper()
	a := archivetest.New(t, page{URL: "http://z.test/", Body: "<title>Shared</title>"}, page{URL: "http://a.test/old", Body: "old"})
	archivetest.Add(t, a, "news",
		page{URL: "http://a.test/", At: "2006", Body: "<title>Shared</title>", Revisit: true},
		page{URL: "http://www.a.test/logo", At: "2007", Type: "image/png", Body: "logo"},
		page{URL: "http://a.test/orphan", At: "2007", Body: "never imported", Revisit: true})
	return a
}

func TestAWACZStandsOnItsOwn(t *testing.T) {
	var out bytes.Buffer
	totals, err := export.WACZ(t.Context(), &out, twoCollections(t), export.Options{Selection: archive.Selection{Collection: "news"}})
	if err != nil || totals != (export.Exported{Captures: 2, Originals: 1, Unresolved: 1}) {
		t.Fatalf("%+v, %v", totals, err)
	}
	other, dir := archivetest.New(t), testkit.Files{"a.wacz": out.String()}.Write(t, t.TempDir())
	_, err = other.Import(t.Context(), dir+"/a.wacz", archive.ImportOptions{})
	testkit.Must(t, err)
	if differences := archivetest.Contents(t, other).Diff(testkit.Files{
		"20060101000000 http://a.test/": "<title>Shared</title>", "20070101000000 http://www.a.test/logo": "logo",
	}); differences != nil {
		t.Errorf("imported again: %q", differences)
	}

	zipped, err := zip.NewReader(bytes.NewReader(out.Bytes()), int64(out.Len()))
	testkit.Must(t, err)
	member := func(name string) []byte {
		content, err := fs.ReadFile(zipped, name)
		testkit.Must(t, err)
		return content
	}
	var manifest struct{ Resources []struct{ Path, Hash string } }
	testkit.Must(t, json.Unmarshal(member("datapackage.json"), &manifest))
	for _, r := range manifest.Resources {
		if r.Hash != fmt.Sprintf("sha256:%x", sha256.Sum256(member(r.Path))) {
			t.Errorf("the manifest has the wrong hash for %s", r.Path)
		}
	}
	if pages := string(member("pages/pages.jsonl")); len(manifest.Resources) != 4 || strings.Count(pages, "\n") != 2 || !strings.Contains(pages, `"url":"http://a.test/","ts":"2006-01-01T00:00:00Z","title":"Shared"`) {
		t.Errorf("%d resources, and the pages:\n%s", len(manifest.Resources), pages)
	}

	testkit.Files{"data.warc.gz": string(member("archive/data.warc.gz"))}.Write(t, dir)
	indexed, err := exec.CommandContext(t.Context(), testkit.Program(t, "warcio", "npm's warcio"), "cdx-index", "--format", "cdxj", dir+"/data.warc.gz").Output()
	testkit.Must(t, err)
	places := func(index []byte) (places []string) {
		for _, l := range parseCDXJ(t, string(index)) {
			places = append(places, fmt.Sprintln(l.URLKey, l.Timestamp, l.URL, l.Offset, l.Length, l.Filename))
		}
		return places
	}
	if got, want := places(member("indexes/index.cdx")), slices.Sorted(slices.Values(places(indexed))); !slices.Equal(got, want) {
		t.Errorf("the index is %q, and warcio's %q", got, want)
	}
}

func TestTheKeysOfPOSTsAreThoseOfWarcio(t *testing.T) {
	post := func(address, contentType, body string) page {
		return page{URL: address, Request: archivetest.Request{Method: "POST", Type: contentType, Body: body}}
	}
	a := archivetest.New(t,
		page{URL: "http://a.test/api"},
		page{URL: "http://a.test/api/below"},
		post("http://a.test/api", "application/json", `{"query":"two","variables":{"ids":[1]}}`),
		post("http://a.test/api", "application/json", `{"query":"One"}`),
		post("http://a.test/api", "text/plain", `{"query":"three"}`),
		post("http://a.test/api", "application/octet-stream", "hello"),
		post("http://a.test/api?z=1", "application/x-www-form-urlencoded", "q=a+b&page=2"),
		post("http://a.test/api", "multipart/form-data; boundary=XX", "--XX\r\nContent-Disposition: form-data; name=\"q\"\r\n\r\nfour\r\n--XX--\r\n"))
	var out bytes.Buffer
	_, err := export.WACZ(t.Context(), &out, a, export.Options{})
	testkit.Must(t, err)
	zipped, err := zip.NewReader(bytes.NewReader(out.Bytes()), int64(out.Len()))
	testkit.Must(t, err)
	dir := t.TempDir()
	testkit.Must(t, os.CopyFS(dir, zipped))
	ours := testkit.ReadFile(t, dir, "indexes/index.cdx")
	if !slices.IsSorted(slices.Collect(strings.Lines(ours))) {
		t.Errorf("the index is not sorted:\n%s", ours)
	}
	if pages := testkit.ReadFile(t, dir, "pages/pages.jsonl"); strings.Count(pages, `"url"`) != 2 {
		t.Errorf("the pages are not just the two GETs:\n%s", pages)
	}

	theirs, err := exec.CommandContext(t.Context(), testkit.Program(t, "warcio", "npm's warcio"), "cdx-index", dir+"/archive/data.warc.gz").Output()
	testkit.Must(t, err)
	requests := func(index string) (requests []string) {
		for _, l := range parseCDXJ(t, index) {
			requests = append(requests, fmt.Sprintln(l.URLKey, l.URL, l.Offset, l.Method, l.RequestBody))
		}
		return slices.Sorted(slices.Values(requests))
	}
	if got, want := requests(ours), requests(string(theirs)); !slices.Equal(got, want) {
		t.Errorf("the index is\n%s and warcio's\n%s", got, want)
	}
}

func TestAWACZHasARequestThatIsDatedBeforeItsResponse(t *testing.T) {
	record := page{URL: "http://a.test/api", Request: archivetest.Request{Method: "POST", Body: "q"}}.Record()
	dir := testkit.Files{"a.warc": strings.Replace(record, "2005-01-01T00:00:00Z", "2004-12-31T23:59:59Z", 1)}.Write(t, t.TempDir())
	a, again := archivetest.New(t), archivetest.New(t)
	_, err := a.Import(t.Context(), dir+"/a.warc", archive.ImportOptions{})
	testkit.Must(t, err)
	var wacz, index strings.Builder
	_, err = export.WACZ(t.Context(), &wacz, a, export.Options{})
	testkit.Must(t, err)
	_, err = again.Import(t.Context(), testkit.Files{"a.wacz": wacz.String()}.Write(t, dir)+"/a.wacz", archive.ImportOptions{})
	testkit.Must(t, err)
	_, err = export.CDXJ(t.Context(), &index, again, export.Options{})
	if want := "test,a)/api?__wb_method=post&__wb_post_data=cq== "; err != nil || !strings.HasPrefix(index.String(), want) {
		t.Errorf("imported again: %s, %v; want the key %s", &index, err, want)
	}
}

func TestSelections(t *testing.T) {
	a, year := twoCollections(t), func(y int) time.Time { return time.Date(y, 1, 1, 0, 0, 0, 0, time.UTC) }
	for want, s := range map[string]archive.Selection{
		"test,a)/ test,a)/logo test,a)/old": {URL: "a.test", Match: archive.MatchDomain},
		"test,a)/old test,z)/":              {Until: year(2005)},
		"test,a)/logo":                      {From: year(2007)},
		"test,a)/old":                       {URL: "a.test/o", Match: archive.MatchPrefix},
	} {
		var out strings.Builder
		_, err := export.CDXJ(t.Context(), &out, a, export.Options{Selection: s})
		var keys []string
		for _, line := range parseCDXJ(t, out.String()) {
			keys = append(keys, line.URLKey)
		}
		if got := strings.Join(keys, " "); got != want || err != nil {
			t.Errorf("%+v: %q, %v, want %q", s, got, err, want)
		}
	}
	if _, err := export.WACZ(t.Context(), io.Discard, a, export.Options{Selection: archive.Selection{Collection: "nwes"}}); !errors.Is(err, export.ErrNothing) {
		t.Errorf("an unknown collection: %v", err)
	}
}

func TestEveryURLGetsAFileOfItsOwnInsideTheTarget(t *testing.T) {
	pages := []page{
		{URL: "http://a.test/", Body: "first"}, {URL: "http://a.test/", At: "2006", Body: "latest"},
		{URL: "http://a.test/packed.css", Header: "Content-Encoding: gzip\r\n", Body: archivetest.Gzip("unpacked")},
	}
	want := testkit.Files{"http://a.test/ 2005": "first", "http://a.test/ 2006": "latest", "http://a.test/packed.css 2005": "unpacked"}
	for _, address := range []string{
		"http://a.test/../../../out", "http://a.test/%2e%2e/%2e%2e/%2e%2e/out", "http://a.test/..%2f..%2f..%2fout", `http://a.test/..\..\out`, "http://../../out",
		"http://a.test//etc/x", "http://a.test/a", "http://a.test/a/b", "http://a.test/A", "https://a.test/a", "http://a.test/a?x=/../../..", "http://a.test/nul.txt",
		"http://a.test/%00", "http://a.test/index.html", "http://a.test/" + strings.Repeat("é", 400), "http://a.test/" + strings.Repeat("deep/", 1000),
	} {
		pages, want[address+" 2005"] = append(pages, page{URL: address, Body: address}), address
	}
	a, outer := archivetest.New(t, pages...), t.TempDir()
	const inner = "1/2/3/target/"
	_, err := export.Files(t.Context(), filepath.Join(outer, inner), a, export.Options{})
	testkit.Must(t, err)
	written, got := testkit.ReadFiles(t, outer), testkit.Files{}
	for line := range strings.Lines(written[inner+"manifest.jsonl"]) {
		var entry struct{ URL, Time, File string }
		testkit.Must(t, json.Unmarshal([]byte(line), &entry))
		got[entry.URL+" "+entry.Time[:4]] = written[inner+entry.File]
	}
	if differences := got.Diff(want); differences != nil || len(written) != len(want)+2 || written[inner+"files/a.test/a/b"] == "" {
		t.Errorf("%d files were written: %.300q", len(written), differences)
	}
	if _, err := export.Files(t.Context(), outer, a, export.Options{}); err == nil || !strings.Contains(err.Error(), "is not empty") {
		t.Errorf("into a folder that has files: %v", err)
	}
}
