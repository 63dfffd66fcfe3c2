package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"

	"github.com/sheaf-archive/sheaf/internal/archive/describer"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func describeWith(t *testing.T, run func(...string) string, flags ...string) (totals describer.Totals) {
	t.Helper()
	testkit.Must(t, json.Unmarshal([]byte(run(append([]string{"describe", "--json"}, flags...)...)), &totals))
	return totals
}

// warcText returns all the records of an archive's collections.
func warcText(t *testing.T, dir string) string {
	t.Helper()
	names, err := filepath.Glob(dir + "/warcs/*/*.warc.gz")
	testkit.Must(t, err)
	var text strings.Builder
	for _, name := range names {
		records, err := gzip.NewReader(strings.NewReader(testkit.ReadFile(t, name)))
		testkit.Must(t, err)
		_, err = io.Copy(&text, records)
		testkit.Must(t, err)
	}
	return text.String()
}

func TestDescribeAddsToAPulledResourceOnlyWhatItsServerLeftOut(t *testing.T) {
	site := serveFolder(t, testkit.Files{"index.html": "<!DOCTYPE html><title>Town</title>", "a.json": `{"a": [1,2`}.Write(t, t.TempDir()))
	dir := t.TempDir()
	harvestInto(t, site.url, dir)
	run := onDisk(t, dir)
	before := warcText(t, dir)
	crawled := strings.Count(before, "WARC-Type: response")
	if got := describeWith(t, run, "--plugins", "default"); got.Described > crawled || got.Captures != crawled+2 {
		t.Errorf("with the server's own plugins: %+v, where %d captures were not pulled", got, crawled)
	}
	describeWith(t, run)

	made := map[string][]string{}
	for record := range strings.SplitSeq(warcText(t, dir), "WARC/1.1\r\n") {
		_, maker, isCrate := strings.Cut(record, "Sheaf-Made-By: ")
		if isCrate && strings.Contains(record, "/a.json\r\n") {
			maker, _, _ = strings.Cut(maker, "\r\n")
			made[maker] = append(made[maker], fmt.Sprint(strings.Contains(record, "<name>pronom<"), strings.Contains(record, "<wellFormed>false<")))
		}
	}
	if got, want := fmt.Sprint(made), "map[archive:[false true] server:[true false]]"; got != want {
		t.Errorf("whether each maker's record has a format and a verdict: %s, want %s", got, want)
	}
	run("verify")
}

func TestDescribeRunsBesideAHarvestAndFollowsA304(t *testing.T) {
	reached, release := make(chan struct{}), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != "/":
			http.NotFound(w, r)
		case r.Header.Get("If-None-Match") != "":
			close(reached)
			<-release
			w.WriteHeader(http.StatusNotModified)
		default:
			w.Header().Set("ETag", `"1"`)
			fmt.Fprint(w, "<!DOCTYPE html><title>Town</title>")
		}
	}))
	defer server.Close()
	dir := t.TempDir()
	harvestInto(t, server.URL, dir, "--mode", "crawl")
	repeat := command(t, harvestArgs(server.URL, dir, "--mode", "crawl")...)
	testkit.Must(t, repeat.Start())
	<-reached
	beside := describeWith(t, onDisk(t, dir))
	close(release)
	testkit.Must(t, repeat.Wait())

	after := describeWith(t, onDisk(t, dir))
	if beside.Described != 2 || after.Described != 0 || after.Captures <= beside.Captures {
		t.Errorf("beside the harvest: %+v, and after it: %+v; want the page and the 404 described once", beside, after)
	}
	onDisk(t, dir)("verify")
}

func TestDescribeTakesOtherToolsFilesAndAnEarlierRelease(t *testing.T) {
	dir := filepath.Join(thaw(t), "archive")
	run := onDisk(t, dir)
	if stored := describeWith(t, run); stored.Described == 0 || stored.Failed > 0 {
		t.Errorf("an archive of the first release: %+v", stored)
	}
	run("import", testkit.Shared(t, "warcs/pywb/iana.warc.gz"), testkit.Shared(t, "warcs/pywb/example.arc.gz"), "--collection", "iana")
	imported := describeWith(t, run, "--collection", "iana")
	if imported.Described == 0 || imported.Described > imported.Captures/2 || imported.Failed > 0 {
		t.Errorf("imported files, which are mostly revisits: %+v", imported)
	}
	testkit.Must(t, os.Remove(filepath.Join(dir, "index.sqlite")))
	if rebuilt := describeWith(t, run); rebuilt.Described != 0 {
		t.Errorf("after the index was lost: %+v", rebuilt)
	}
}

func TestDescribeExplainsWrongUseWithAnArchive(t *testing.T) {
	dir := filepath.Join(thaw(t), "archive")
	for args, want := range map[string]string{
		"":                             "2 name the files",
		"--collection pulled":          "2 --archive DIR",
		"--archive DIR a.pdf":          "2 not both",
		"--archive DIR --type a/b":     "2 --type is for files",
		"--archive DIR --plugins md":   `2 unknown plugin "md"`,
		"--archive DIR --collection p": `1 no collection "p"`,
		"--archive DIR/none":           "1 is not an archive",
	} {
		got := finish(t, command(t, strings.Fields("describe "+strings.Replace(args, "DIR", dir, 1))...))
		status, message, _ := strings.Cut(want, " ")
		if fmt.Sprint(got.status) != status || !strings.Contains(got.stderr, message) {
			t.Errorf("describe %s: %+v, want %s", args, got, want)
		}
	}
}
