package archive_test

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const site, endpoint = "https://example.org", "https://example.org/oai"

func begin(t *testing.T, dir string, h archivestore.RunOptions) (w *archivestore.Writer, end func()) {
	t.Helper()
	a, err := archive.Open(t.Context(), dir)
	testkit.Must(t, err)
	w, err = archivestore.Of(a).Begin(t.Context(), h)
	testkit.Must(t, err)
	end = sync.OnceFunc(func() {
		testkit.Must(t, w.Close(context.WithoutCancel(t.Context()), "done"))
		testkit.Must(t, a.Close())
	})
	t.Cleanup(end)
	return w, end
}

func pulled(name, content string) captures.Capture {
	return captures.Capture{
		URL: site + "/" + name, Time: time.Now(), Metadata: strings.NewReader("<record/>"),
		Payload: &captures.Payload{ContentType: "text/plain", Size: int64(len(content)), SHA256: sha256.Sum256([]byte(content)), Bytes: strings.NewReader(content)},
		Item:    &pulls.Item{Endpoint: endpoint, Identifier: "id 100%\r\n" + name, Datestamp: time.Unix(1, 0), Sets: []string{"a:b"}, Fingerprint: "f"},
	}
}

func fetched(name, content string) captures.Capture {
	const head = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
	c := pulled(name, content)
	c.Payload.Bytes, c.Payload.Fetch = nil, &captures.Fetch{
		Request: []byte("GET / HTTP/1.1\r\n\r\n"), HeadLength: int64(len(head)), Status: 200,
		Response: strings.NewReader(fmt.Sprintf("%s%x\r\n%s\r\n0\r\n\r\n", head, len(content), content)),
	}
	return c
}

func deleted(name string) captures.Capture {
	c := pulled(name, "")
	c.Payload, c.Item.Deleted, c.Metadata = nil, true, strings.NewReader(`<record><header status="deleted"></header></record>`)
	return c
}

func add(t *testing.T, w *archivestore.Writer, c captures.Capture) crawllog.Fate {
	t.Helper()
	fate, err := w.Captures.Add(t.Context(), c)
	testkit.Must(t, err)
	testkit.Must(t, w.Commit(t.Context()))
	return fate
}

func verify(t *testing.T, dir string) (found []archive.Damage, totals archive.Verification) {
	t.Helper()
	totals, err := archive.Verify(t.Context(), dir, func(d archive.Damage) { found = append(found, d) })
	testkit.Must(t, err)
	return found, totals
}

func wantSound(t *testing.T, dir string, want testkit.Files) {
	t.Helper()
	if damage, totals := verify(t, dir); damage != nil || totals.Unfinished > 0 {
		t.Errorf("verify: %+v, %+v", damage, totals)
	}
	if differences := testkit.Archived(t, dir, site).Diff(want); differences != nil {
		t.Errorf("the archive: %q", differences)
	}
}

func TestFatesAndRevisits(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "odd ?#%20 name")
	w, end := begin(t, dir, archivestore.RunOptions{Collection: "../News 2026"})
	vouched := pulled("a", "two")
	vouched.Payload.Bytes = nil
	var fates []crawllog.Fate
	for _, c := range []captures.Capture{pulled("a", "one"), fetched("a", "one"), fetched("a", "two"), pulled("a", "one"), deleted("a"), vouched} {
		c.Time = time.Now()
		fates = append(fates, add(t, w, c))
	}
	end()
	if got := fmt.Sprint(fates); got != "[new unchanged changed changed deleted new]" {
		t.Errorf("fates: %s", got)
	}
	want := map[string]int{"warcinfo": 1, "resource": 1, "request": 2, "response": 1, "revisit": 3, "metadata": 6}
	if got := testkit.CountTypes(t, dir); !maps.Equal(got, want) {
		t.Errorf("records: %v, want %v", got, want)
	}
	wantSound(t, dir, testkit.Files{"a": "two"})

	byID := map[string]testkit.Record{}
	for _, r := range testkit.Records(t, dir) {
		byID[r.Get("WARC-Record-ID")] = r
		other := byID[r.Get("WARC-Refers-To")]
		switch {
		case r.Get("WARC-Block-Digest") != fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(r.Block))):
			t.Errorf("wrong block digest in %v", r.MIMEHeader)
		case r.Type() == "warcinfo" && !strings.Contains(r.Block, "isPartOf: ../News 2026\r\n"):
			t.Errorf("warcinfo lacks the collection:\n%s", r.Block)
		case r.Type() == "revisit" && (r.Get("WARC-Refers-To-Date") != other.Get("WARC-Date") || r.Get("WARC-Refers-To-Target-URI") != other.URL()):
			t.Errorf("the revisit %v does not name %v", r.MIMEHeader, other.MIMEHeader)
		case r.Type() == "metadata" && r.Get("Sheaf-Status") == "" && other.URL() != r.URL():
			t.Errorf("the metadata %v points to no capture of its URL", r.MIMEHeader)
		}
	}
}

func TestFilesRotateAndLargeRecordsStayOneMember(t *testing.T) {
	dir, want := t.TempDir(), testkit.Files{"large": testkit.Noise(99, 9<<20)}
	for i := range byte(30) {
		want[fmt.Sprint(i)] = testkit.Noise(i, 10_000)
	}
	w, end := begin(t, dir, archivestore.RunOptions{MaxWARCSize: 50_000})
	for name, content := range want {
		_, err := w.Captures.Add(t.Context(), pulled(name, content))
		testkit.Must(t, err)
	}
	end()
	files, oversized := testkit.WARCFiles(t, dir), 0
	for _, file := range files {
		if len(testkit.ReadFile(t, file)) > 62_000 {
			oversized++
		}
	}
	if len(files) < 6 || oversized != 1 || testkit.CountTypes(t, dir)["warcinfo"] != len(files) {
		t.Errorf("%d files, %d oversized, with %v", len(files), oversized, testkit.CountTypes(t, dir))
	}
	wantSound(t, dir, want)
}

func TestHarvestsAndAReaderShareAnArchive(t *testing.T) {
	dir := t.TempDir()
	first, endFirst := begin(t, dir, archivestore.RunOptions{})
	add(t, first, pulled("a", "a"))
	second, endSecond := begin(t, dir, archivestore.RunOptions{}) // whose recovery must leave the first alone
	add(t, second, pulled("b", "b"))
	add(t, first, pulled("c", "c"))
	if damage, totals := verify(t, dir); damage != nil || totals.Unfinished != 2 {
		t.Errorf("verify beside two harvests: %+v, %+v", damage, totals)
	}
	endFirst()
	endSecond()
	wantSound(t, dir, testkit.Files{"a": "a", "b": "b", "c": "c"})
}

// killed returns an archive in which a is committed, and the bytes of a file
// that goes on to hold b and c.
func killed(t *testing.T) (dir, name, content string, ends []int) {
	t.Helper()
	live := t.TempDir()
	w, _ := begin(t, live, archivestore.RunOptions{Collection: "news"})
	for _, c := range []captures.Capture{pulled("a", "a"), fetched("b", "b"), pulled("c", "c")} {
		add(t, w, c)
		open, _ := filepath.Glob(filepath.Join(live, "warcs", "*", "*.open"))
		name, content = strings.TrimPrefix(open[0], live), testkit.ReadFile(t, open[0])
		if ends = append(ends, len(content)); dir == "" {
			dir = testkit.ReadFiles(t, live).Write(t, t.TempDir())
		}
	}
	return dir, name, content, ends
}

func TestRecoveryKeepsWholeCapturesWhereverTheFileEnds(t *testing.T) {
	before, name, content, ends := killed(t)
	cuts := []int{ends[1] - 1, ends[1], ends[1] + 1, ends[2] - 1, ends[2]}
	for cut := ends[0]; cut < ends[2]; cut += 97 {
		cuts = append(cuts, cut)
	}
	for offset := ends[0]; offset < ends[2]; offset++ {
		if strings.HasPrefix(content[offset:], "\x1f\x8b\x08") {
			cuts = append(cuts, offset) // between the records of one capture
		}
	}
	for _, cut := range cuts {
		dir := testkit.ReadFiles(t, before).Write(t, t.TempDir())
		testkit.Files{name: content[:cut]}.Write(t, dir)
		if damage, _ := verify(t, dir); damage != nil {
			t.Errorf("cut at %d, before recovery: %+v", cut, damage)
		}
		w, end := begin(t, dir, archivestore.RunOptions{Collection: "news"})
		want := testkit.Files{}
		for i, name := range []string{"a", "b", "c"} {
			held, err := w.Pulls.StoredItem(t.Context(), endpoint, pulled(name, "").Item.Identifier)
			if cut >= ends[i] {
				want[name] = name
			}
			if err != nil || (held != nil) != (cut >= ends[i]) {
				t.Errorf("cut at %d: %s is held as %+v, %v", cut, name, held, err)
			}
		}
		end()
		wantSound(t, dir, want)
	}
}

func TestRecoverySetsAsideWhatItCannotRead(t *testing.T) {
	dir, name, content, ends := killed(t)
	tail := strings.Repeat("\x00", 100) + content[ends[1]:]
	testkit.Files{name: content[:ends[1]] + tail}.Write(t, dir)
	_, end := begin(t, dir, archivestore.RunOptions{})
	end()
	wantSound(t, dir, testkit.Files{"a": "a", "b": "b"})
	if kept := slices.Collect(maps.Values(testkit.ReadFiles(t, filepath.Join(dir, "salvage")))); len(kept) != 1 || kept[0] != tail {
		t.Errorf("set aside %q, want the tail", kept)
	}
}

func small(t *testing.T) (dir, file string) {
	t.Helper()
	dir = t.TempDir()
	w, end := begin(t, dir, archivestore.RunOptions{})
	add(t, w, pulled("a", "first"))
	add(t, w, fetched("b", "second"))
	add(t, w, deleted("a"))
	end()
	return dir, testkit.WARCFiles(t, dir)[0]
}

func TestALostIndexIsRebuiltFromTheWARCs(t *testing.T) {
	dir, _ := small(t)
	testkit.Must(t, os.Remove(filepath.Join(dir, "index.sqlite")))
	if damage, totals := verify(t, dir); len(damage) != 1 || !strings.Contains(damage[0].Reason, "index is missing") || totals.Records != 7 {
		t.Errorf("verify without an index: %+v, %+v", damage, totals)
	}
	w, end := begin(t, dir, archivestore.RunOptions{})
	held, err := w.Pulls.StoredItem(t.Context(), endpoint, pulled("a", "").Item.Identifier)
	if fate := add(t, w, pulled("b", "second")); err != nil || held == nil || !held.Deleted || fate != crawllog.FateUnchanged {
		t.Errorf("after the rebuild a is %+v (%v) and b is %s", held, err, fate)
	}
	end()
	wantSound(t, dir, testkit.Files{"b": "second"})
}

func TestVerifyNamesTheRecordOfAnyFlippedBit(t *testing.T) {
	dir, file := small(t)
	content, start := testkit.ReadFile(t, file), 0
	for offset := range len(content) {
		if strings.HasPrefix(content[offset:], "\x1f\x8b\x08\x00") {
			start = offset
		}
		if offset-start > 10 && offset%41 != 0 {
			continue
		}
		flipped := []byte(content)
		flipped[offset] ^= 0x10
		testkit.Must(t, os.WriteFile(file, flipped, 0o644))
		if damage, totals := verify(t, dir); len(damage) != 1 || damage[0].File != file || damage[0].Offset != int64(start) || totals.Records != 6 {
			t.Fatalf("a flip at %d: got %+v and %+v, want one damage at %d and the other records read", offset, damage, totals, start)
		}
	}
}

func TestVerifyFindsOtherDamage(t *testing.T) {
	for want, damage := range map[string]func(dir, file string) error{
		"the file is missing":   func(_, file string) error { return os.Remove(file) },
		"the record is cut off": func(_, file string) error { return os.Truncate(file, int64(len(testkit.ReadFile(t, file))-5)) },
		"are not in the index":  func(_, file string) error { return os.WriteFile(file, []byte(testkit.ReadFile(t, file)+"more"), 0o644) },
		"index.sqlite is damaged": func(dir, _ string) error {
			return os.WriteFile(filepath.Join(dir, "index.sqlite"), []byte(testkit.Noise(1, 8192)), 0o644)
		},
		"does not have the payload digest": func(dir, _ string) error {
			w, end := begin(t, dir, archivestore.RunOptions{})
			defer end()
			lying := fetched("c", "third")
			lying.Payload.SHA256[0]++
			add(t, w, lying)
			return nil
		},
		"refers to a record that is not in the archive": func(dir, file string) error {
			w, end := begin(t, dir, archivestore.RunOptions{})
			add(t, w, pulled("b", "second"))
			end()
			err := errors.Join(os.Remove(file), os.Remove(filepath.Join(dir, "index.sqlite")))
			_, end = begin(t, dir, archivestore.RunOptions{})
			end()
			return err
		},
	} {
		dir, file := small(t)
		testkit.Must(t, damage(dir, file))
		if found, _ := verify(t, dir); len(found) == 0 || !strings.Contains(found[0].Reason, want) {
			t.Errorf("got %+v, want %q", found, want)
		}
	}
	if _, err := archive.Verify(t.Context(), t.TempDir(), nil); !strings.Contains(fmt.Sprint(err), "is not an archive") {
		t.Errorf("an empty folder: %v", err)
	}
}

func TestANewerArchiveIsRefused(t *testing.T) {
	dir, _ := small(t)
	db, err := sql.Open("sqlite3", filepath.Join(dir, "index.sqlite"))
	testkit.Must(t, err)
	_, err = db.ExecContext(t.Context(), "PRAGMA user_version = 1000")
	testkit.Must(t, errors.Join(err, db.Close()))
	_, openErr := archive.Open(t.Context(), dir)
	_, verifyErr := archive.Verify(t.Context(), dir, nil)
	if got := fmt.Sprint(openErr, verifyErr); strings.Count(got, "upgrade Sheaf") != 2 {
		t.Errorf("got %s, want two refusals", got)
	}
}
