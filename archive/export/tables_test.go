package export_test

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/export"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

type tableWriter func(context.Context, io.Writer, *archive.Archive, export.Options) (export.Exported, error)

func written(t *testing.T, write tableWriter, a *archive.Archive, options export.Options) (string, export.Exported) {
	t.Helper()
	var out strings.Builder
	totals, err := write(t.Context(), &out, a, options)
	testkit.Must(t, err)
	return out.String(), totals
}

// columnsOf returns a line for each row of JSON Lines, with the named values as they are written.
func columnsOf(t *testing.T, table, columns string) (lines []string) {
	t.Helper()
	for line := range strings.Lines(table) {
		var row map[string]json.RawMessage
		testkit.Must(t, json.Unmarshal([]byte(line), &row))
		var values []string
		for column := range strings.FieldsSeq(columns) {
			values = append(values, strings.Trim(string(row[column]), `"`))
		}
		lines = append(lines, strings.Join(values, " | "))
	}
	return lines
}

func wantRows(t *testing.T, a *archive.Archive, options export.Options, columns string, want ...string) export.Exported {
	t.Helper()
	table, totals := written(t, export.JSONLines, a, options)
	if got := columnsOf(t, table, columns); !slices.Equal(got, want) || totals.Rows != len(want) {
		t.Errorf("%s, in %d rows:\n%s\nwant:\n%s", columns, totals.Rows, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	return totals
}

func indexOf(t *testing.T, a *archive.Archive) *sql.DB {
	t.Helper()
	db, err := sql.Open("sqlite3", filepath.Join(a.Dir(), "index.sqlite"))
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, db.Close()) })
	return db
}

func TestSizesAndTitlesAreTheSameFromTheIndexAndFromTheFiles(t *testing.T) {
	const home = "<title>Home</title>"
	packed := archivetest.Gzip("<title>Packed</title>")
	a := archivetest.New(t,
		page{URL: "http://a.test/", Body: home},
		page{URL: "http://a.test/", At: "2006", Body: home, Revisit: true},
		page{URL: "http://a.test/as-text", Type: "text/plain", Body: home, Revisit: true},
		page{URL: "http://a.test/empty", Status: 302, Type: "text/plain"},
		page{URL: "http://a.test/first-as-text", Type: "text/plain", Body: "<title>Later</title>"},
		page{URL: "http://a.test/first-as-text", At: "2006", Body: "<title>Later</title>", Revisit: true},
		page{URL: "http://a.test/orphan", Body: "never imported", Revisit: true},
		page{URL: "http://a.test/packed", Header: "Content-Encoding: gzip\r\n", Body: packed},
		page{URL: "http://a.test/russian", Type: "text/html; charset=windows-1251", Body: "<title>\xcc\xe8\xf0</title>"},
	)
	// Other programs give a 304 the digest of its empty body, and may give no digest at all.
	notModified := page{URL: "http://a.test/", At: "2007", Status: 304, Type: "none", Revisit: true}.Record()
	chunked := page{URL: "http://a.test/chunked", Header: "Transfer-Encoding: chunked\r\n", Body: "9\r\n<title>Pa\r\nb\r\nrts</title>\r\n0\r\n\r\n"}.Record()
	file := testkit.Files{"a.warc": notModified + strings.Replace(chunked, "WARC-Payload-Digest", "Unknown-Field", 1)}.Write(t, t.TempDir())
	_, err := a.Import(t.Context(), file+"/a.warc", archive.ImportOptions{})
	testkit.Must(t, err)

	want := []string{
		"http://a.test/ | 200 | content | text/html | 19 | Home",
		"http://a.test/ | 200 | revisit | text/html | 19 | Home",
		"http://a.test/ | 304 | revisit | text/html | 19 | Home",
		"http://a.test/as-text | 200 | revisit | text/plain | 19 | null",
		"http://a.test/chunked | 200 | content | text/html | 20 | Parts",
		"http://a.test/empty | 302 | content | text/plain | 0 | null",
		"http://a.test/first-as-text | 200 | content | text/plain | 20 | null",
		"http://a.test/first-as-text | 200 | revisit | text/html | 20 | Later",
		"http://a.test/orphan | 200 | revisit | text/html | null | null",
		fmt.Sprintf("http://a.test/packed | 200 | content | text/html | %d | Packed", len(packed)),
		"http://a.test/russian | 200 | content | text/html | 18 | Мир",
	}
	wantRows(t, a, export.Options{Selection: archive.Selection{URL: "http://a.test/", Match: archive.MatchHost}}, "url status kind mime size title", want...)
	fromIndex, _ := written(t, export.JSONLines, a, export.Options{})
	_, err = indexOf(t, a).ExecContext(t.Context(), "UPDATE records SET payload_size = NULL, page_title = NULL")
	testkit.Must(t, err)
	if fromFiles, _ := written(t, export.JSONLines, a, export.Options{}); fromFiles != fromIndex {
		t.Errorf("as an earlier release indexed them:\n%s\nwant:\n%s", fromFiles, fromIndex)
	}
}

func TestTheCapturesTableNeedsOnlyTheIndexAndKeepsItsOrder(t *testing.T) {
	var pages []page
	var want []string
	for i := range 700 {
		p := page{URL: fmt.Sprintf("http://a.test/%04d", i), Body: fmt.Sprintf("<title>%04d</title>", i)}
		pages = append(pages, p, page{URL: p.URL, At: "2006", Body: p.Body, Revisit: true})
		want = append(want, fmt.Sprintf("2005-01-01T00:00:00Z | 19 | %04d", i), fmt.Sprintf("2006-01-01T00:00:00Z | 19 | %04d", i))
	}
	a := archivetest.New(t, pages...)
	testkit.Must(t, os.RemoveAll(filepath.Join(a.Dir(), "warcs")))
	wantRows(t, a, export.Options{}, "timestamp size title", want...)
	wantRows(t, a, export.Options{Selection: archive.Selection{URL: "http://a.test/", Match: archive.MatchPrefix}}, "timestamp size title", want...)
	later := slices.DeleteFunc(want, func(row string) bool { return strings.HasPrefix(row, "2005") })
	wantRows(t, a, export.Options{Selection: archive.Selection{From: time.Date(2006, 1, 1, 0, 0, 0, 0, time.UTC)}}, "timestamp size title", later...)
}

func TestTheTablesOfAnArchiveOfTheFirstRelease(t *testing.T) {
	a, discard := archivetest.Sample()
	t.Cleanup(discard)
	table, _ := written(t, export.JSONLines, a, export.Options{})
	var want []string
	for e, err := range a.Entries(t.Context(), archive.Selection{}) {
		testkit.Must(t, err)
		if !e.Kind.HasPayload() {
			continue
		}
		response, err := a.Response(t.Context(), e)
		testkit.Must(t, err)
		payload, err := response.Payload()
		testkit.Must(t, err)
		size, err := io.Copy(io.Discard, payload)
		testkit.Must(t, errors.Join(err, response.Close()))
		want = append(want, fmt.Sprint(e.URL, " | ", size))
	}
	got := columnsOf(t, table, "url size")
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) || len(got) != 14 {
		t.Errorf("sizes %q, want %q", got, want)
	}
	text, _ := written(t, export.JSONLines, a, export.Options{Table: export.TableText})
	links, _ := written(t, export.JSONLines, a, export.Options{Table: export.TableLinks})
	if strings.Count(text, "The bridge is open.") != 2 || !strings.Contains(links, `"target":"http://town.example/minutes.txt"`) {
		t.Errorf("text:\n%s\nlinks:\n%s", text, links)
	}
}

var awkwardTitles = []string{`=HYPERLINK("http://a.test/")`, "+1", "-2", "@SUM(A1)", "a;=1+1", `Café, "naïve" 日本`}

func awkwardArchive(t *testing.T) *archive.Archive {
	t.Helper()
	var pages []page
	for i, title := range awkwardTitles {
		pages = append(pages, page{URL: fmt.Sprint("http://a.test/", i), Body: "<title>" + title + "</title><a href=/>" + title + "</a>"})
	}
	return archivetest.New(t, append(pages, page{URL: "http://a.test/z\xe9", Type: "text/plain", Body: "=one\r\ntwo"})...)
}

func TestCrawledTextStaysTextInASpreadsheet(t *testing.T) {
	a := awkwardArchive(t)
	want := []string{`'=HYPERLINK("http://a.test/")`, "'+1", "'-2", "'@SUM(A1)", "a;=1+1", `Café, "naïve" 日本`}
	for table, column := range map[export.Table]string{export.TableCaptures: "title", export.TableLinks: "anchor_text", export.TableText: "text"} {
		file, _ := written(t, export.CSV, a, export.Options{Table: table})
		file, hasMark := strings.CutPrefix(file, "\uFEFF")
		rows, err := csv.NewReader(strings.NewReader(file)).ReadAll()
		testkit.Must(t, err)
		var got []string
		for _, row := range rows[1 : 1+len(want)] {
			got = append(got, row[slices.Index(rows[0], column)])
		}
		if !slices.Equal(got, want) || !hasMark || !strings.Contains(file, `,"a;=1+1"`) {
			t.Errorf("%s has %q, want %q after a byte-order mark, and any semicolon in quotes", table, got, want)
		}
	}
}

func TestDuckDBReadsTheSameRowsInParquetAndJSONLines(t *testing.T) {
	duckdb := testkit.Program(t, "duckdb", "conda-forge's duckdb-cli")
	a := awkwardArchive(t)
	dir := t.TempDir()
	query := func(sql string) string {
		cmd := exec.CommandContext(t.Context(), duckdb, "-init", os.DevNull, "-list", "-noheader", "-c", "SET autoinstall_known_extensions = false; SET TimeZone = 'Asia/Tokyo'; "+sql)
		cmd.Dir = dir
		out, err := cmd.Output()
		if failure, failed := errors.AsType[*exec.ExitError](err); failed {
			t.Fatalf("%s: %s", sql, failure.Stderr)
		}
		testkit.Must(t, err)
		return strings.TrimSpace(string(out))
	}
	for _, table := range []export.Table{export.TableCaptures, export.TableLinks, export.TableText} {
		parquet, _ := written(t, export.Parquet, a, export.Options{Table: table})
		lines, totals := written(t, export.JSONLines, a, export.Options{Table: table})
		testkit.Files{string(table) + ".parquet": parquet, string(table) + ".jsonl": lines}.Write(t, dir)
		got := query(fmt.Sprintf(`CREATE TABLE t AS FROM '%s.parquet' LIMIT 0; COPY t FROM '%[1]s.jsonl'; SELECT count(*) FROM (FROM t INTERSECT FROM '%[1]s.parquet')`, table))
		if got != fmt.Sprint(totals.Rows) {
			t.Errorf("%s: %s of %d rows are the same", table, got, totals.Rows)
		}
	}
	got := query(`SELECT title FROM 'captures.parquet' WHERE title IS NOT NULL;
		SELECT url, timestamp, typeof(size), typeof(valid), valid IS NULL, typeof(duration) FROM 'captures.parquet' WHERE title IS NULL`)
	want := strings.Join(awkwardTitles, "\n") + "\nhttp://a.test/z%E9|2005-01-01 09:00:00+09|BIGINT|BOOLEAN|true|DOUBLE"
	if got != want {
		t.Errorf("DuckDB read:\n%s\nwant:\n%s", got, want)
	}
}

func TestLinks(t *testing.T) {
	const body = `<base href="/docs/"><a href="a.html#part">The
		<b>first</b></a> <a href="#top">top</a> <a href="mailto:a@a.test">mail</a> <a name=x>none</a> <img src=logo.png>
		<a href="//B.test:8080/"><img src=b.png></a> <a href=".."><img alt="Home"></a> <map><area href="north" alt="North"></map>`
	a := archivetest.New(t,
		page{URL: "http://a.test/", Body: body},
		page{URL: "http://a.test/gone", Status: 404, Body: "<a href=/>home</a>"},
		page{URL: "http://a.test/one/", Body: "<a href=x>é</a>"},
		page{URL: "http://a.test/one/", At: "2006", Body: "<a href=x>é</a>", Revisit: true},
		page{URL: "http://a.test/source.txt", Type: "text/plain", Body: "<a href=/>home</a>"},
		page{URL: "http://a.test/two/", Body: "<a href=x>é</a>", Revisit: true},
	)
	wantRows(t, a, export.Options{Table: export.TableLinks}, "source timestamp target target_host anchor_text",
		"http://a.test/ | 2005-01-01T00:00:00Z | http://a.test/docs/a.html | a.test | The first",
		"http://a.test/ | 2005-01-01T00:00:00Z | http://b.test:8080/ | b.test | null",
		"http://a.test/ | 2005-01-01T00:00:00Z | http://a.test/ | a.test | Home",
		"http://a.test/ | 2005-01-01T00:00:00Z | http://a.test/docs/north | a.test | North",
		"http://a.test/one/ | 2005-01-01T00:00:00Z | http://a.test/one/x | a.test | é",
		"http://a.test/one/ | 2006-01-01T00:00:00Z | http://a.test/one/x | a.test | é",
		"http://a.test/two/ | 2005-01-01T00:00:00Z | http://a.test/two/x | a.test | é",
	)
}

func TestTextIsThatOfPagesAndDocuments(t *testing.T) {
	a := archivetest.New(t,
		page{URL: "http://a.test/", Body: "<title>Home</title><script>code()</script><p>One<p>Two"},
		page{URL: "http://a.test/gone", Status: 404, Body: "Not found"},
		page{URL: "http://a.test/letter", Type: "application/octet-stream", Body: `{\rtf1\ansi Dear caf\'e9}`},
		page{URL: "http://a.test/orphan", Body: "never imported", Revisit: true},
		page{URL: "http://a.test/style.css", Type: "text/css", Body: "p {}"},
	)
	totals := wantRows(t, a, export.Options{Table: export.TableText}, "url mime title text",
		`http://a.test/ | text/html | Home | One\nTwo`, "http://a.test/letter | text/rtf | null | Dear café")
	if totals.Unresolved != 1 {
		t.Errorf("%+v, want one unresolved revisit", totals)
	}
}

func closeURL(t *testing.T, a *archive.Archive, address string) {
	t.Helper()
	target, err := access.ParseTarget(address)
	testkit.Must(t, err)
	testkit.Must(t, access.Close(t.Context(), a, access.Decision{Target: target, Reason: "a test"}))
}

func TestWhatIsClosedIsInNoTable(t *testing.T) {
	a := archivetest.New(t,
		page{URL: "http://a.test/", Body: `<p><a href="secret/plan">Plan</a> <a href="open">Open</a>`},
		page{URL: "http://a.test/secret/plan", Body: `<title>Secret</title><a href="/">Back</a>`},
	)
	w, err := archivestore.Of(a).Begin(t.Context(), archivestore.RunOptions{})
	testkit.Must(t, err)
	testkit.Must(t, w.Captures.AddRendering(t.Context(), captures.Rendering{
		URL: "http://a.test/", Time: time.Now(), Text: "Plan Open\nLoaded later",
		Sources: []captures.Source{{URL: "http://a.test/secret/data.json", Status: 200, MIME: "application/json"}},
	}))
	testkit.Must(t, w.Close(t.Context(), "done"))
	closeURL(t, a, "http://a.test/secret/")

	wantRows(t, a, export.Options{}, "url", "http://a.test/")
	wantRows(t, a, export.Options{Table: export.TableText}, "rendered text", "false | Plan Open")
	totals := wantRows(t, a, export.Options{Table: export.TableLinks}, "target", "http://a.test/open")
	if totals.Closed != 1 || totals.ClosedLinks != 1 {
		t.Errorf("%+v, want one closed capture and one closed link", totals)
	}
	wantRows(t, a, export.Options{Table: export.TableText, IncludeClosed: true}, "rendered text", `true | Plan Open\nLoaded later`, "false | Back")
}

func TestATableDoesNotOutlastAClosure(t *testing.T) {
	for table, closed := range map[export.Table]string{export.TableCaptures: "http://a.test/", export.TableLinks: "http://b.test/"} {
		a := archivetest.New(t, page{URL: "http://a.test/", Body: "<a href=//b.test/>B</a>"})
		options := export.Options{Table: table, Progress: func(int, int) { closeURL(t, a, closed) }}
		if _, err := export.CSV(t.Context(), io.Discard, a, options); err == nil || !strings.Contains(err.Error(), "closed meanwhile") {
			t.Errorf("%s, while %s was closed: %v", table, closed, err)
		}
	}
}

func TestADamagedRecordIsNamedAndTheTableGoesOn(t *testing.T) {
	a := archivetest.New(t, page{URL: "http://a.test/a", Body: testkit.Noise(1, 100_000)}, page{URL: "http://a.test/b", Body: "sound"})
	files, err := a.Files(t.Context())
	testkit.Must(t, err)
	name := filepath.Join(a.Dir(), "warcs", files[0].Name)
	content := []byte(testkit.ReadFile(t, name))
	content[len(content)/2]++
	testkit.Must(t, os.WriteFile(name, content, 0o644))

	var out bytes.Buffer
	var damaged []string
	options := export.Options{Table: export.TableText, Damaged: func(d archive.Damage) { damaged = append(damaged, d.URL) }}
	_, err = export.JSONLines(t.Context(), &out, a, options)
	rows := columnsOf(t, out.String(), "text")
	if !errors.Is(err, export.ErrIncomplete) || !slices.Equal(damaged, []string{"http://a.test/a"}) || !slices.Equal(rows, []string{"sound"}) {
		t.Errorf("rows %.100q, damaged %q, error %v", rows, damaged, err)
	}
}
