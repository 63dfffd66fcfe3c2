//go:build linux

package main

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/services"
)

// rowsOfCSV returns each row by the names of its columns.
func rowsOfCSV(t *testing.T, file string) (rows []map[string]string) {
	t.Helper()
	lines, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(file, "\uFEFF"))).ReadAll()
	testkit.Must(t, err)
	for _, line := range lines[1:] {
		row := map[string]string{}
		for i, name := range lines[0] {
			row[name] = line[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestACrawlOfTheSampleFormatsGivesTheExpectedTable(t *testing.T) {
	testkit.Slow(t)
	samples := testkit.Shared(t, "formats")
	site := httptest.NewServer(http.FileServer(http.Dir(samples)))
	t.Cleanup(site.Close)
	dir := t.TempDir()
	run := onDisk(t, dir)
	harvestInto(t, site.URL, dir, "--mode", "crawl")
	harvestInto(t, site.URL, dir, "--mode", "crawl") // the server answers 304
	run("describe")
	table := filepath.Join(t.TempDir(), "captures.csv")
	run("export", table)
	rows := rowsOfCSV(t, testkit.ReadFile(t, table))

	expected := strings.Split(strings.TrimSpace(testkit.ReadFile(t, samples, "expected.tsv")), "\n")[1:]
	for _, line := range expected {
		fields := strings.Split(line, "\t")
		name, mime, puid := fields[0], format.Canonical(fields[1]), fields[2]
		size := strconv.Itoa(len(testkit.ReadFile(t, samples, name)))
		var got []string
		for _, row := range rows {
			if path.Base(row["url"]) == name {
				got = append(got, strings.Join([]string{row["status"], row["size"], row["detected_mime"], row["puid"]}, " "))
			}
		}
		facts := strings.Join([]string{size, mime, puid}, " ")
		if want := []string{"200 " + facts, "304 " + facts}; !slices.Equal(got, want) {
			t.Errorf("%s: %q, want %q", name, got, want)
		}
	}
	if len(expected) < 20 {
		t.Errorf("expected.tsv has only %d files", len(expected))
	}
}

func TestTheResearchersGuideHasTheAnswersThatDuckDBGives(t *testing.T) {
	testkit.Slow(t)
	const guide = "docs/guides/researcher.md"
	duckdb := testkit.Program(t, "duckdb", "conda-forge's duckdb-cli")
	desk := t.TempDir()
	testkit.Must(t, os.Symlink(filepath.Join(testkit.Root(t), "examples"), filepath.Join(desk, "examples")))
	for _, line := range commandsIn(t, guide) {
		if words := strings.Fields(line); slices.Contains([]string{"import", "describe", "export"}, words[1]) {
			cmd := command(t, words[1:]...)
			cmd.Dir = desk
			succeed(t, cmd)
		}
	}
	questions := regexp.MustCompile("(?s)```sql\n(.*?)```\\s+```text\n(.*?)```").FindAllStringSubmatch(testkit.ReadFile(t, testkit.Root(t), guide), -1)
	for _, question := range questions {
		query, want := question[1], question[2]
		cmd := exec.CommandContext(t.Context(), duckdb, "-init", os.DevNull, "-box", "-c", "SET autoinstall_known_extensions = false; SET TimeZone = 'UTC';"+query)
		cmd.Dir = desk
		if got := succeed(t, cmd); got != want {
			t.Errorf("%s\ngave:\n%s\nbut the guide has:\n%s", query, got, want)
		}
	}
	if len(questions) != 3 {
		t.Errorf("the guide has %d questions with answers, want 3", len(questions))
	}
}

func TestTheManualNamesEveryColumnOfEveryTable(t *testing.T) {
	run := onDisk(t, thaw(t)+"/archive")
	manual := testkit.ReadFile(t, testkit.Root(t), "docs/tables.md")
	for _, table := range []string{"captures", "links", "text"} {
		_, section, _ := strings.Cut(manual, "\n## `"+table+"`\n")
		section, _, _ = strings.Cut(section, "\n## ")
		var documented []string
		for _, found := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\|").FindAllStringSubmatch(section, -1) {
			documented = append(documented, found[1])
		}
		header, _, _ := strings.Cut(run("export", "-", "--format", "csv", "--table", table), "\n")
		if want := "\uFEFF" + strings.Join(documented, ","); header != want {
			t.Errorf("%s has the columns %q, and the manual %q", table, header, want)
		}
	}
}

// townWithFaults has the guide's sample as the collection "old town", and a file of noise in another.
func townWithFaults(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	onDisk(t, dir)("import", testkit.Root(t)+"/examples/town.warc", "--collection", "old town")
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprint(w, testkit.Noise(1, 500))
	}))
	defer site.Close()
	harvestInto(t, site.URL, dir, "--mode", "crawl")
	return dir
}

type formatsReport struct {
	Totals       map[string]int64
	Formats      []struct{ Format, PUID string }
	Invalid      []struct{ URL string }           `json:"invalid-files"`
	Unidentified []struct{ Size int64 }           `json:"unidentified"`
	WrongType    []struct{ URL, Detected string } `json:"wrong-type"`
}

func formatsOf(t *testing.T, dir string, flags ...string) (r formatsReport) {
	t.Helper()
	testkit.Must(t, json.Unmarshal([]byte(onDisk(t, dir)(append([]string{"report", "formats", "--format", "json"}, flags...)...)), &r))
	return r
}

func TestTheReportOnFormats(t *testing.T) {
	dir := townWithFaults(t)
	run := onDisk(t, dir)
	before := finish(t, command(t, "report", "formats", "--collection", "old town", "--archive", dir))
	if advice := "13 of 13 captures have not been described; to describe them: sheaf describe --archive " + dir + " --collection 'old town'\n"; before.stderr != advice {
		t.Errorf("before describing: %+v, want the advice %q", before, advice)
	}
	run("describe", "--plugins", "file,pronom,validate")

	want := "format,version,puid,captures,bytes,percent,invalid,wrong_type\n" +
		"Hypertext Markup Language,5,fmt/471,9,2310,64.3,0,0\n" +
		"Acrobat PDF 1.4 - Portable Document Format,1.4,fmt/18,4,2615,28.6,1,1\n" +
		"(unidentified),,,1,500,7.1,0,0\n"
	if got := run("report", "formats", "--format", "csv"); got != want {
		t.Errorf("formats:\n%s\nwant:\n%s", got, want)
	}
	all := formatsOf(t, dir)
	want = "[{http://town.example/minutes/2010.pdf}] [{500}] [{http://town.example/minutes/get?id=7 application/pdf}]"
	if got := fmt.Sprint(all.Invalid, all.Unidentified, all.WrongType); got != want {
		t.Errorf("the lists are %s, want %s", got, want)
	}
	if got := rowsOfCSV(t, run("report", "files", "--puid", "fmt/18", "--format", "csv")); len(got) != 4 {
		t.Errorf("the PDFs are %v, want 4", got)
	}

	run("close", "http://town.example/minutes/", "--reason", "a test")
	open := formatsOf(t, dir, "--collection", "old town")
	if open.Totals["captures"] != 10 || open.Totals["closed"] != 3 || open.Totals["invalid"] != 0 || strings.Contains(run("report", "files"), "minutes") {
		t.Errorf("with the minutes closed: %+v", open)
	}
}

func TestTheReportOnFormatsListsMoreFilesThanItKeepsInMemory(t *testing.T) {
	const count = 1100
	var records strings.Builder
	for i := range count {
		fmt.Fprintf(&records, "WARC/1.1\r\nWARC-Type: resource\r\nWARC-Date: 2020-01-01T00:00:00Z\r\nWARC-Record-ID: <urn:test:%d>\r\n"+
			"WARC-Target-URI: http://a.test/%[1]d\r\nContent-Type: application/json\r\nContent-Length: 3\r\n\r\n[1,\r\n\r\n", i)
	}
	dir := t.TempDir()
	run := onDisk(t, dir)
	run("import", testkit.Files{"a.warc": records.String()}.Write(t, t.TempDir())+"/a.warc")
	run("describe", "--plugins", "validate")
	if got := formatsOf(t, dir); len(got.Invalid) != count || got.Totals["invalid"] != count {
		t.Errorf("%d files are listed, and the totals are %v; want %d invalid", len(got.Invalid), got.Totals, count)
	}
	if page := run("report", "formats", "--format", "html"); !strings.Contains(page, "These are the first 1000. <code>sheaf report invalid-files --archive "+dir) {
		t.Errorf("the page does not say that it has only some: %s", page[len(page)-1000:])
	}
}

func TestACollectionsFormatsLeadToItsCaptures(t *testing.T) {
	dir := townWithFaults(t)
	onDisk(t, dir)("describe", "--plugins", "file,pronom,validate")
	server := browseArchive(t, dir)
	page := testkit.Get(t, server+"/collection?name=old+town").Body
	for _, link := range []string{
		`href="([^"]*)">Formats<`,
		`PDF 1.4 - Portable Document Format</span><svg.*?</svg><span class="number"><a href="([^"]*)">4<`,
		`href="([^"]*)">http://town.example/minutes/get\?id=7<`,
	} {
		found := regexp.MustCompile(link).FindStringSubmatch(page)
		if found == nil || strings.Contains(page, "127.0.0.1") {
			t.Fatalf("want a link like %s, and nothing of another collection, in:\n%s", link, page)
		}
		page = testkit.Get(t, server+html.UnescapeString(found[1])).Body
	}
	if !strings.Contains(page, "<h1>Capture of") || !strings.Contains(page, "application/msword") {
		t.Errorf("the links led to:\n%s", page)
	}
	wantPage(t, server+"/formats/closures", 404, "no such list")
	wantPage(t, server+"/formats?collection=none", 404, "no such collection")
	wantPage(t, server+"/formats/files?puid=%27", 400, "not a PUID")
}

func TestAClustersTablesAreThoseOfOneMachine(t *testing.T) {
	testkit.Slow(t)
	dir := townWithFaults(t)
	site := testkit.Files{"index.html": "<title>Pulled</title>"}.Write(t, t.TempDir())
	testkit.Must(t, os.Chtimes(site+"/index.html", time.Time{}, time.Now().Add(-time.Hour)))
	origin := serveFolder(t, site)
	for _, mode := range []string{"oai", "crawl", "crawl"} {
		harvestInto(t, origin.url, dir, "--mode", mode, "--collection", mode)
	}
	local := onDisk(t, dir)
	local("describe", "--collection", "old town", "--plugins", "file,pronom,validate")
	var pages []string
	for _, row := range rowsOfCSV(t, local("export", "-", "--format", "csv")) {
		if row["title"] == "Pulled" {
			pages = append(pages, strings.Join([]string{row["collection"], row["status"], row["mime"], row["size"], row["described_by"]}, " "))
		}
	}
	for _, want := range []string{"oai 200 text/html 21 server", "crawl 304 text/html 21 "} {
		if !slices.Contains(pages, want) {
			t.Errorf("the page's captures are %q, want %q among them", pages, want)
		}
	}

	c := newCluster(t, services.Postgres(t), "--archive", t.TempDir())
	c.succeed(t, "cluster", "move-in", dir)
	for _, args := range [][]string{
		{"export", "-", "--format", "jsonl"},
		{"export", "-", "--format", "jsonl", "--site", "town.example", "--from", "2010-01-01"},
		{"export", "-", "--format", "jsonl", "--table", "links"},
		{"report", "formats", "--format", "json"},
	} {
		if got, want := c.succeed(t, args...), local(args...); got != want {
			t.Errorf("%q in a cluster:\n%s\nwant:\n%s", args, got, want)
		}
	}
}
