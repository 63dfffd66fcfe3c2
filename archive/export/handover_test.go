package export_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/collection"
	"github.com/sheaf-archive/sheaf/archive/export"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func gunzip(t *testing.T, packed string) string {
	t.Helper()
	in, err := gzip.NewReader(strings.NewReader(packed))
	testkit.Must(t, err)
	plain, err := io.ReadAll(in)
	testkit.Must(t, err)
	return string(plain)
}

// replayed has the status, type and content of each selected capture.
func replayed(t *testing.T, a *archive.Archive, s archive.Selection) testkit.Files {
	t.Helper()
	all := testkit.Files{}
	for e, err := range a.Entries(t.Context(), s) {
		testkit.Must(t, err)
		name := fmt.Sprint(e.Time, e.Method, e.URL, e.ID)
		all[name] = "no payload"
		if !e.Kind.HasPayload() {
			continue
		}
		response, err := a.Response(t.Context(), e)
		testkit.Must(t, err)
		content, err := response.Content()
		testkit.Must(t, err)
		text, err := io.ReadAll(content)
		testkit.Must(t, errors.Join(err, response.Close()))
		all[name] = fmt.Sprint(response.Status, response.Header.Get("Content-Type"), string(text))
	}
	return all
}

// exportAndImport returns the records of a WARC export, and a new archive that has them.
func exportAndImport(t *testing.T, a *archive.Archive, s archive.Selection) (records string, again *archive.Archive) {
	t.Helper()
	var out bytes.Buffer
	_, err := export.WARC(t.Context(), &out, a, export.Options{Selection: s})
	testkit.Must(t, err)
	file := testkit.Files{"a.warc.gz": out.String()}.Write(t, t.TempDir()) + "/a.warc.gz"
	again = archivetest.New(t)
	if found, err := again.Import(t.Context(), file, archive.ImportOptions{}); err != nil || found.Damaged > 0 {
		t.Fatalf("importing it: %+v, %v", found, err)
	}
	if differences := replayed(t, again, archive.Selection{}).Diff(replayed(t, a, s)); differences != nil {
		t.Errorf("%+v, imported again: %q", s, differences)
	}
	if found, err := a.Import(t.Context(), file, archive.ImportOptions{Collection: "back"}); err != nil || found.Captures > 0 {
		t.Errorf("%+v, imported where it came from: %+v, %v", s, found, err)
	}
	return gunzip(t, out.String()), again
}

func TestNothingOfAnotherCollectionThatHasTheSameBytesIsExported(t *testing.T) {
	const shared = "<title>Shared</title> with a text"
	a := archivetest.New(t)
	archivetest.Add(t, a, "secret-project", page{URL: "http://secret.test/plan", Header: "Set-Cookie: secret=1\r\n", Body: shared})
	archivetest.Add(t, a, "news",
		page{URL: "http://a.test/", At: "2006", Header: "Transfer-Encoding: chunked\r\nServer: own\r\n", Body: shared, Revisit: true},
		page{URL: "http://a.test/", At: "2007", Body: shared, Revisit: true},
		page{URL: "http://a.test/as-text", At: "2007", Type: "text/plain", Status: 404, Body: shared, Revisit: true})
	headless := page{URL: "http://a.test/headless", Body: shared, Revisit: true}.Record()
	headless, _, _ = strings.Cut(headless, "Content-Length")
	headless += "WARC-Refers-To-Target-URI: http://secret.test/plan\r\nContent-Length: 0\r\n\r\n\r\n\r\n"
	_, err := a.Import(t.Context(), testkit.Files{"a.warc": headless}.Write(t, t.TempDir())+"/a.warc", archive.ImportOptions{Collection: "news"})
	testkit.Must(t, err)
	testkit.Must(t, collection.Describe(t.Context(), a, collection.Edit{Name: "secret-project", Title: new("A secret")}))

	options := export.Options{Selection: archive.Selection{Collection: "news"}, IncludeClosed: true}
	records, _ := exportAndImport(t, a, options.Selection)
	if strings.Count(records, shared) != 3 || !strings.Contains(records, "Server: own") {
		t.Errorf("want the payload once for each URL, under its own head:\n%s", records)
	}
	dir := t.TempDir()
	_, bagErr := export.Bag(t.Context(), dir+"/bag", a, options)
	_, filesErr := export.Files(t.Context(), dir+"/files", a, options)
	var index strings.Builder
	_, indexErr := export.CDXJ(t.Context(), &index, a, options)
	testkit.Must(t, errors.Join(bagErr, filesErr, indexErr))
	outputs := testkit.ReadFiles(t, dir)
	outputs["warc"], outputs["cdxj"] = records, index.String()
	for name, content := range outputs {
		if strings.HasSuffix(name, ".gz") {
			content = gunzip(t, content)
		}
		if strings.Contains(name+content, "secret") {
			t.Errorf("%s has something of the other collection:\n%s", name, content)
		}
	}
}

// The first release's archive has crawls, pulls, 304s and revisits across its collections.
func TestEachPartOfAnArchiveComesBackTheSame(t *testing.T) {
	a, discard := archivetest.Sample()
	defer discard()
	selections := []archive.Selection{{}, {Collection: "pulled"}, {Collection: "crawled"}}
	for e, err := range a.Entries(t.Context(), archive.Selection{}) {
		testkit.Must(t, err)
		if e.Kind == archive.KindRevisit {
			selections = append(selections, archive.Selection{URL: e.URL, From: e.Time})
		}
	}
	var filledIn int
	for _, s := range selections {
		records, again := exportAndImport(t, a, s)
		filledIn += strings.Count(records, "Sheaf-Filled-In")
		_, err := again.Verify(t.Context(), func(d archive.Damage) { t.Errorf("%+v: %+v", s, d) })
		testkit.Must(t, err)
	}
	if filledIn < len(selections)-3 {
		t.Errorf("only %d revisits of %d selections were filled in", filledIn, len(selections))
	}
}

func TestRenderingsGoWithTheirPagesAndComeBack(t *testing.T) {
	a := archivetest.New(t, page{URL: "http://a.test/", Body: "a"}, page{URL: "http://b.test/", Body: "b"})
	w, err := archivestore.Of(a).Begin(t.Context(), archivestore.RunOptions{})
	testkit.Must(t, err)
	for _, address := range []string{"http://a.test/", "http://a.test/#/route", "http://b.test/"} {
		testkit.Must(t, w.Captures.AddRendering(t.Context(), captures.Rendering{URL: address, Time: time.Now(), Screenshot: []byte("PNG"), Text: "text"}))
	}
	testkit.Must(t, w.Close(t.Context(), "done"))
	records, again := exportAndImport(t, a, archive.Selection{URL: "a.test", Match: archive.MatchHost})
	for e, err := range again.Entries(t.Context(), archive.Selection{}) {
		testkit.Must(t, err)
		rendering, err := archivestore.Of(again).Captures.Rendering(t.Context(), e)
		if err != nil || rendering.Screenshot == nil || rendering.Text == nil || len(rendering.Routes) != 2 || strings.Contains(records, "b.test") {
			t.Errorf("%+v, %v, from:\n%s", rendering, err, records)
		}
	}
}

func TestARenderingStaysBehindIfAnythingThatItLoadedIsClosed(t *testing.T) {
	a := archivetest.New(t, page{URL: "http://a.test/one", Body: "a"}, page{URL: "http://a.test/two", Body: "b"},
		page{URL: "http://a.test/three", Body: `<img src="//data.test/g%6Fssip">`})
	w, err := archivestore.Of(a).Begin(t.Context(), archivestore.RunOptions{})
	testkit.Must(t, err)
	for address, text := range map[string]string{"http://a.test/one": "gossip", "http://a.test/two": "weather", "http://a.test/three": "photo"} {
		sources := []captures.Source{{URL: "http://data.test/" + text}}
		testkit.Must(t, w.Captures.AddRendering(t.Context(), captures.Rendering{URL: address, Time: time.Now(), Text: text, Sources: sources}))
	}
	testkit.Must(t, w.Close(t.Context(), "done"))
	target, err := access.ParseTarget("data.test/gossip")
	testkit.Must(t, err)
	testkit.Must(t, access.Close(t.Context(), a, access.Decision{Target: target, Reason: "libel"}))
	records, _ := exportAndImport(t, a, archive.Selection{})
	if strings.Contains(records, "gossip") || strings.Contains(records, "photo") ||
		strings.Contains(records, "urn:text:http://a.test/one") || !strings.Contains(records, "data.test/weather") {
		t.Errorf("want only the second page's rendering, with what it loaded:\n%s", records)
	}
}

func TestABagIsValidAndItsIndexPointsAtItsRecords(t *testing.T) {
	a, discard := archivetest.Sample()
	defer discard()
	archivetest.Add(t, a, "élections 100%", page{URL: "http://a.test/", Body: "votes"})
	edit := collection.Edit{Name: "élections 100%", Title: new("Votes"), Description: new("One line.\r\nPayload-Oxum: 1.1\u2028Élu: oui")}
	testkit.Must(t, collection.Describe(t.Context(), a, edit))
	bagit := testkit.Program(t, "bagit.py", "conda-forge's bagit")
	for name, want := range map[string][]string{
		"":               {`"title":"Votes"`, `"name":"pulled"`, `"fate":"unchanged"`},
		"élections 100%": {"External-Description: One line. Payload-Oxum: 1.1 Élu: oui\n", `"description":"One line.\r\nPayload`},
	} {
		dir := filepath.Join(t.TempDir(), "bag")
		totals, err := export.Bag(t.Context(), dir, a, export.Options{Selection: archive.Selection{Collection: name}})
		testkit.Must(t, err)
		if said, err := exec.CommandContext(t.Context(), bagit, "--validate", dir).CombinedOutput(); err != nil {
			t.Errorf("bagit: %v\n%s", err, said)
		}
		bag := testkit.ReadFiles(t, dir)
		for _, text := range want {
			if described := bag["bag-info.txt"] + bag["data/collections.jsonl"] + bag["data/log.jsonl"]; !strings.Contains(described, text) {
				t.Errorf("no %q in:\n%s", text, described)
			}
		}
		lines := parseCDXJ(t, bag["data/index.cdxj"])
		for _, line := range lines {
			offset, _ := strconv.Atoi(line.Offset)
			length, _ := strconv.Atoi(line.Length)
			if record := gunzip(t, bag["data/warcs/"+line.Filename][offset:offset+length]); !strings.Contains(record, "WARC-Target-URI: "+line.URL+"\r\n") {
				t.Errorf("%+v points at %.300s", line, record)
			}
		}
		if len(lines) < totals.Captures {
			t.Errorf("%d lines for %+v", len(lines), totals)
		}

		testkit.Must(t, os.WriteFile(dir+"/data/index.cdxj", []byte(strings.ToUpper(bag["data/index.cdxj"])), 0o644))
		if exec.CommandContext(t.Context(), bagit, "--validate", dir).Run() == nil {
			t.Error("bagit passes a bag that was changed")
		}
	}
}

func TestAnIndexWithMorePOSTsThanFitInMemoryIsSorted(t *testing.T) {
	testkit.Slow(t)
	var pages []page
	for i := range 1200 {
		body := fmt.Sprintf("q=%d&pad=%s", i*7919%1200, strings.Repeat("x", 4000))
		pages = append(pages, page{URL: "http://a.test/api", At: "2005010100" + fmt.Sprintf("%02d%02d", i/60, i%60),
			Request: archivetest.Request{Method: "POST", Type: "application/x-www-form-urlencoded", Body: body}})
	}
	var index strings.Builder
	_, err := export.CDXJ(t.Context(), &index, archivetest.New(t, append(pages, page{URL: "http://a.test/"}, page{URL: "http://a.test/z"})...), export.Options{})
	if lines := slices.Collect(strings.Lines(index.String())); err != nil || len(lines) != 1202 || !slices.IsSorted(lines) || index.Len() < 9<<20 {
		t.Errorf("%d lines in %d bytes, sorted: %t, %v", len(lines), index.Len(), slices.IsSorted(lines), err)
	}
}

func TestADamagedRecordTakesOnlyWhatDependsOnIt(t *testing.T) {
	get, post := archivetest.Request{Method: "GET"}, archivetest.Request{Method: "POST", Body: "q"}
	a := archivetest.New(t,
		page{URL: "http://a.test/get", Body: "kept", Request: get}, page{URL: "http://a.test/post", Body: "answer", Request: post},
		page{URL: "http://a.test/z-original", Body: "lost"}, page{URL: "http://a.test/revisit", Body: "lost", Revisit: true})
	for e, err := range a.Entries(t.Context(), archive.Selection{}) {
		testkit.Must(t, err)
		records, err := archivestore.Of(a).Captures.Records(t.Context(), e)
		testkit.Must(t, err)
		if first := records[0]; e.Kind != archive.KindRevisit {
			name := filepath.Join(a.Dir(), "warcs", first.WARC)
			content := []byte(testkit.ReadFile(t, name))
			content[first.Offset+first.Length/2] ^= 0xFF
			testkit.Must(t, errors.Join(os.Chmod(name, 0o644), os.WriteFile(name, content, 0o644)))
		}
	}
	var out strings.Builder
	var named []string
	totals, err := export.WARC(t.Context(), &out, a, export.Options{Damaged: func(d archive.Damage) { named = append(named, filepath.Base(d.URL)) }})
	if !errors.Is(err, export.ErrIncomplete) || totals != (export.Exported{Captures: 1, Damaged: 4}) || strings.Join(named, " ") != "get post revisit z-original" {
		t.Errorf("%+v, %v, and %q are named", totals, err, named)
	}
	if records := gunzip(t, out.String()); strings.Count(records, "WARC-Target-URI: http") != 1 || !strings.Contains(records, "kept") {
		t.Errorf("exported:\n%s", records)
	}
}

func TestAnExportDoesNotOutlastATakedownOfWhatItHas(t *testing.T) {
	for address, wantKept := range map[string]bool{"a.test/": false, "b.test/": true} {
		a := archivetest.New(t, page{URL: "http://a.test/"}, page{URL: "http://b.test/"})
		target, err := access.ParseTarget(address)
		testkit.Must(t, err)
		dir := t.TempDir() + "/bag"
		_, err = export.Bag(t.Context(), dir, a, export.Options{Selection: archive.Selection{URL: "a.test/"}, Progress: func(done, total int) {
			if done != 1 || total != 1 {
				t.Errorf("progress: %d of %d, want 1 of 1", done, total)
			}
			testkit.Must(t, access.Close(t.Context(), a, access.Decision{Target: target, Reason: "asked"}))
		}})
		if _, missing := os.Stat(dir); (err == nil) != wantKept || (missing == nil) != wantKept {
			t.Errorf("closing %s meanwhile: %v, and %v", address, err, missing)
		}
	}
}
