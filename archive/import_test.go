package archive_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/archivetest"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func threePages() (records []string, want testkit.Files) {
	want = testkit.Files{}
	for i := range 3 {
		p := archivetest.Page{URL: fmt.Sprint("http://a.test/", i), Body: fmt.Sprint("page ", i, "\n", testkit.Noise(byte(i), 300))}
		records, want["20050101000000 "+p.URL] = append(records, p.Record()), p.Body
	}
	return records, want
}

func eachPacked(parts []string) (packed []string) {
	for _, part := range parts {
		packed = append(packed, archivetest.Gzip(part))
	}
	return packed
}

func importText(t *testing.T, a *archive.Archive, content string) (found archive.Imported, damage []archive.Damage, err error) {
	t.Helper()
	file := testkit.Files{"given": content}.Write(t, t.TempDir()) + "/given"
	found, err = a.Import(t.Context(), file, archive.ImportOptions{Damaged: func(d archive.Damage) { damage = append(damage, d) }})
	return found, damage, err
}

func wantContents(t *testing.T, a *archive.Archive, want testkit.Files) {
	t.Helper()
	if differences := archivetest.Contents(t, a).Diff(want); differences != nil {
		t.Errorf("the archive: %q", differences)
	}
	if damage, _ := verify(t, a.Dir()); damage != nil {
		t.Errorf("verify: %+v", damage)
	}
}

func TestImportTakesEveryPackingOnce(t *testing.T) {
	records, want := threePages()
	plain := strings.Join(records, "")
	const arcVersion = "1 0 Test\nURL IP-address Archive-date Content-type Archive-length\n"
	arc := []string{fmt.Sprintf("filedesc://a.arc 0.0.0.0 20050101000000 text/plain %d\n%s\n", len(arcVersion), arcVersion)}
	for name, body := range want {
		block := "HTTP/1.0 200 OK\nContent-Type: text/html\n\n" + body
		arc = append(arc, fmt.Sprintf("%s 192.0.2.1 20050101000000 text/html %d\n%s\n", strings.Fields(name)[1], len(block), block))
	}
	var blocks []string
	for block := range slices.Chunk([]byte(plain), 500) {
		blocks = append(blocks, string(block))
	}
	for name, content := range map[string]string{
		"plain":                   plain,
		"WARC 1.1":                strings.ReplaceAll(plain, "WARC/1.0", "WARC/1.1"),
		"URIs in angle brackets":  strings.NewReplacer("http://a.test/0", "<http://a.test/0>").Replace(plain),
		"a member a record":       strings.Join(eachPacked(records), ""),
		"one member":              archivetest.Gzip(plain),
		"members of a fixed size": strings.Join(eachPacked(blocks), ""),
		"ARC":                     strings.Join(arc, ""),
		"compressed ARC":          strings.Join(eachPacked(arc), ""),
		"WACZ":                    testkit.Files{"archive/../../a.warc": records[0], "archive/b.warc.gz": archivetest.Gzip(records[1] + records[2]), "datapackage.json": "{}"}.Zip(t),
	} {
		t.Run(name, func(t *testing.T) {
			a := archivetest.New(t)
			if found, damage, err := importText(t, a, content); found.Captures != 3 || damage != nil || err != nil {
				t.Errorf("first import: %+v, %+v, %v", found, damage, err)
			}
			if found, _, err := importText(t, a, content); found.Records != 0 || found.Held != 3 || len(found.WARCs) != 0 || err != nil {
				t.Errorf("second import: %+v, %v", found, err)
			}
			wantContents(t, a, want)
		})
	}
}

func TestImportNamesDamageAndReadsOn(t *testing.T) {
	records, want := threePages()
	delete(want, "20050101000000 http://a.test/1")
	packed := eachPacked(records)
	for _, tt := range []struct {
		name    string
		sound   []string
		damaged string
	}{
		{"changed content", records, strings.Replace(records[1], "page 1", "page 7", 1)},
		{"a length too long", records, strings.Replace(records[1], "Content-Length: 3", "Content-Length: 4", 1)},
		{"a length beyond the file", records, strings.Replace(records[1], "Content-Length: ", "Content-Length: 99999999999", 1)},
		{"no date", records, strings.Replace(records[1], "WARC-Date", "Nothing", 1)},
		{"cut off", records, records[1][:len(records[1])-100]},
		{"a member cut off", packed, packed[1][:200]},
		{"a member overwritten", packed, packed[1][:100] + strings.Repeat("\x00", 50) + packed[1][150:]},
		{"a member's header lost", packed, "xxxx" + packed[1][4:]},
	} {
		t.Run(tt.name, func(t *testing.T) {
			a := archivetest.New(t)
			found, damage, err := importText(t, a, tt.sound[0]+tt.damaged+tt.sound[2])
			if err != nil || found.Damaged != 1 || damage[0].Offset != int64(len(tt.sound[0])) || filepath.Base(damage[0].File) != "given" {
				t.Errorf("%+v, %+v, %v; want one damage at %d", found, damage, err, len(tt.sound[0]))
			}
			wantContents(t, a, want)
			if found, _, _ := importText(t, a, strings.Join(tt.sound, "")); found.Captures != 1 {
				t.Errorf("a sound copy added %d captures, want 1", found.Captures)
			}
		})
	}
}

func TestImportRefusesOtherFiles(t *testing.T) {
	a := archivetest.New(t)
	for content, want := range map[string]string{
		"": "no record that can be read", "<html>": "no record that can be read", archivetest.Gzip("text"): "no record that can be read",
		testkit.Files{"a.txt": ""}.Zip(t): "nothing under archive/", "PK\x03\x04 and no more": "may be cut off",
	} {
		if _, _, err := importText(t, a, content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: %v, want %q", content, err, want)
		}
	}
	wantContents(t, a, nil)
}

func TestARevisitFindsAnOriginalThatComesLater(t *testing.T) {
	a := archivetest.New(t, archivetest.Page{URL: "http://b.test/", At: "2006", Body: "same", Revisit: true})
	if got := archivetest.Contents(t, a)["20060101000000 http://b.test/"]; !strings.Contains(got, "import the file that has it") {
		t.Errorf("without its original: %q", got)
	}
	archivetest.Add(t, a, "other", archivetest.Page{URL: "http://a.test/", Body: "same"})
	wantContents(t, a, testkit.Files{"20050101000000 http://a.test/": "same", "20060101000000 http://b.test/": "same"})
}

func TestRevisitsOfOtherPrograms(t *testing.T) {
	original := archivetest.Page{URL: "http://a.test/", Body: "same"}.Record()
	revisit := archivetest.Page{URL: "http://a.test/", At: "2006", Body: "same", Revisit: true}.Record()
	id := regexp.MustCompile(`<(urn:.*)>`).FindStringSubmatch(original)[1]
	byID := func(written string) string {
		return regexp.MustCompile(`WARC-Payload-Digest: \S+`).ReplaceAllString(revisit, "WARC-Refers-To: "+written)
	}
	first := testkit.Files{"20050101000000 http://a.test/": "same"}
	both := testkit.Files{"20050101000000 http://a.test/": "same", "20060101000000 http://a.test/": "same"}
	for _, tt := range []struct {
		name, file string
		want       testkit.Files
	}{
		{"a reference without brackets", original + byID(id), both},
		{"an id without brackets", strings.Replace(original, "<"+id+">", id, 1) + byID("<"+id+">"), both},
		{"Heritrix's own profile", original + strings.Replace(revisit, "identical", "uri-agnostic-identical", 1), both},
		{"an unknown profile", original + strings.Replace(revisit, "identical-payload-digest", "diff", 1), first},
	} {
		t.Run(tt.name, func(t *testing.T) {
			a := archivetest.New(t)
			if found, damage, err := importText(t, a, tt.file); err != nil || damage != nil || found.Records != 2 {
				t.Errorf("imported %+v with damage %v, error %v; want both records kept", found, damage, err)
			}
			wantContents(t, a, tt.want)
		})
	}
}

func TestRebuildRestoresTheIndexFromTheFiles(t *testing.T) {
	dir := t.TempDir()
	w, end := begin(t, dir, archivestore.RunOptions{Collection: "own"})
	for _, c := range []captures.Capture{fetched("a", "one"), pulled("b", "one"), deleted("b")} {
		add(t, w, c)
	}
	if _, err := archive.Rebuild(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "is writing to it") {
		t.Errorf("beside a harvest: %v", err)
	}
	end()
	listAndClose := func(a *archive.Archive) (lines []string) {
		for e, err := range a.Entries(t.Context(), archive.Selection{}) {
			testkit.Must(t, err)
			lines = append(lines, fmt.Sprint(e.URL, e.Time, e.Kind, e.Collection, e.Digest, e.WARC, e.Offset))
		}
		testkit.Must(t, a.Close())
		return lines
	}
	a, err := archive.Open(t.Context(), dir)
	testkit.Must(t, err)
	archivetest.Add(t, a, "Their news/2005", archivetest.Page{URL: "http://a.test/"})
	want := listAndClose(a)
	for _, damaged := range []bool{false, true} {
		if damaged {
			testkit.Must(t, os.WriteFile(dir+"/index.sqlite", []byte(testkit.Noise(1, 9000)), 0o644))
			if _, err := archive.OpenExisting(t.Context(), dir); err == nil || !strings.Contains(err.Error(), "sheaf index --rebuild") {
				t.Errorf("opening a damaged index: %v", err)
			}
		}
		a, err = archive.Rebuild(t.Context(), dir)
		testkit.Must(t, err)
		if got := listAndClose(a); !slices.Equal(got, want) || len(got) != 4 {
			t.Errorf("damaged %t: rebuilt as %q, want %q", damaged, got, want)
		}
	}
}
