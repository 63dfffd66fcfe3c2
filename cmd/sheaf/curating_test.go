//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf-archive/sheaf/archive/export"
	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/testkit/services"
)

// storedArchive returns a copy of the first release's.
func storedArchive(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	testkit.Must(t, os.CopyFS(dir, os.DirFS(testkit.Root(t)+"/testdata/stored/1/archive")))
	return dir
}

func TestACuratorsCommandsSayWhatTheyDid(t *testing.T) {
	dir, out := storedArchive(t), t.TempDir()
	for _, tt := range []struct {
		line   string
		status int
		want   string
	}{
		{"close town.example/", 2, "--reason"},
		{"close town.example/ --reason r --until 01/02/2099", 2, "which is the day"},
		{"close town.example/ --reason r --until 2001-01-01", 2, "has passed"},
		{"close town.example/map.txt;2026-01-01 --reason r", 2, "another column"},
		{"close *.town.example --exact --reason r", 2, "only one of them"},
		{"close town.example --reason r --dry-run", 0, "14 captures match"},
		{"reopen town.example --reason r", 1, "is not closed"},
		{"close town.example/mpa.txt --reason slip", 0, "no capture matches http://town.example/mpa.txt"},
		{"close town.example/map.txt\u200b --exact --reason embargo --until 2099/1/31", 0, "closed: http://town.example/map.txt (exact) until 2099-01-31"},
		{"close *.town.example --reason =order", 0, "also in force: http://town.example/map.txt"},
		{"export " + out + "/a.wacz", 1, "14 are closed"},
		{"reopen town.example/minutes.txt --reason r", 1, "name one as it was closed: *.town.example"},
		{"reopen *.town.example --reason appeal", 0, "still closed: http://town.example/map.txt"},
		{"report closures --format csv", 0, ",close,*.town.example,domain,,lifted,14," + currentUser() + ",'=order\n"},
		{"export " + out + "/a.wacz --site http://127.0.0.1:8081/web/2020/http://town.example/ --from 2001/1/1", 0, "closed captures left out"},
		{"export " + out + "/b.wacz --site /news/", 2, "--site"},
		{"collection puled", 1, `did you mean "pulled"`},
		{"collection --title T", 2, "name the collection"},
		{"collection puled --title T", 0, "has no captures yet"},
		{"collection puled --title=", 0, "no captures"},
		{"collection puled", 1, "no collection"},
		{"collection pulled --title Town --rights CC0", 0, "title        Town"},
		{"collection pulled --curator Ada --json", 0, `"title":"Town","description":"","curator":"Ada","rights":"CC0","captures":5,`},
	} {
		said := finish(t, command(t, append(strings.Fields(tt.line), "--archive", dir)...))
		if said.status != tt.status || !strings.Contains(said.stdout+said.stderr, tt.want) {
			t.Errorf("%s: %+v, want %d with %q", tt.line, said, tt.status, tt.want)
		}
	}
}

func TestClosuresAndDescriptionsHoldInAClusterAndItsCopy(t *testing.T) {
	shared := t.TempDir()
	c := newCluster(t, services.Postgres(t), "--archive", shared)
	local := storedArchive(t)
	onDisk(t, local)("close", "town.example/minutes.txt", "--reason", "before the move")
	c.succeed(t, "cluster", "move-in", local)
	address := testkit.FreeAddress(t)
	background(t, c.command(t, "browse", "--listen", address), "tcp", address)
	server := "http://" + address
	const page = "/web/2999id_/http://town.example/map.txt"
	wantPage(t, server+page, http.StatusOK, "Memento-Datetime")

	if said := c.succeed(t, "close", "town.example/map.txt", "--reason", "asked"); !strings.Contains(said, "captures match") {
		t.Errorf("close said:\n%s", said)
	}
	c.succeed(t, "collection", "pulled", "--title", "Café & <town>")
	copied := filepath.Join(t.TempDir(), "copy")
	onDisk(t, shared)("cluster", "copy-out", copied)
	for _, server := range []string{server, browseArchive(t, copied)} {
		wantPage(t, server+page, http.StatusUnavailableForLegalReasons, "blocked")
		wantPage(t, server+"/web/2999id_/http://town.example/minutes.txt", http.StatusUnavailableForLegalReasons, "blocked")
		wantPage(t, server+"/collection?name=pulled", http.StatusOK, "Café &amp; &lt;town&gt;")
	}
	if got, want := onDisk(t, copied)("report", "closures"), c.succeed(t, "report", "closures"); got != want {
		t.Errorf("the copy's closures are\n%s and the cluster's\n%s", got, want)
	}
	out := t.TempDir()
	c.succeed(t, "export", out+"/bag", "--format", "bagit", "--collection", "pulled")
	if bag := unpacked(t, os.DirFS(out)); strings.Contains(bag, "town.example/map.txt") || !strings.Contains(bag, "Title: Café & <town>") {
		t.Errorf("the bag has:\n%.3000s", bag)
	}

	c.succeed(t, "reopen", "town.example/map.txt", "--reason", "settled")
	wantPage(t, server+page, http.StatusOK, "Memento-Datetime")
}

func TestADamagedRecordIsNamedAndTheRestIsExported(t *testing.T) {
	dir := t.TempDir()
	server := serveFolder(t, testkit.Files{"a.bin": testkit.Noise(1, 50_000), "b.txt": "sound"}.Write(t, t.TempDir()), "--plugins", "none")
	harvestInto(t, server.url, dir)
	file := testkit.WARCFiles(t, dir)[0]
	content := []byte(testkit.ReadFile(t, file))
	content[len(content)/2] ^= 0xFF
	testkit.Must(t, os.Chmod(file, 0o644))
	testkit.Must(t, os.WriteFile(file, content, 0o644))
	for format, name := range map[string]string{"warc": "a.warc.gz", "wacz": "a.wacz", "bagit": "bag", "files": "files"} {
		out := t.TempDir()
		said := finish(t, command(t, "export", filepath.Join(out, name), "--format", format, "--archive", dir))
		isNamed := strings.Contains(said.stderr, "/a.bin") && strings.Contains(said.stderr, filepath.Base(file)+" at offset")
		if said.status != 1 || !isNamed || !strings.Contains(said.stdout, "1 capture written") || !strings.Contains(unpacked(t, os.DirFS(out)), "sound") {
			t.Errorf("%s: %+v", format, said)
		}
	}
}

// isWritingInto reports whether a process has a file open in a folder, with a name or without.
func isWritingInto(pid int, dir string) bool {
	open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid)) // the pattern is sound
	for _, descriptor := range open {
		name, _ := os.Readlink(descriptor) // it may have been closed
		if info, err := os.Stat(descriptor); err == nil && strings.HasPrefix(name, dir+"/") && info.Size() > 0 && !info.IsDir() {
			return true
		}
	}
	return false
}

func TestAKillOrAFullDiskLeavesNoPartOfAnExport(t *testing.T) {
	testkit.Slow(t)
	dir := manyCaptures(t, 4000)
	for _, format := range []string{"warc", "wacz", "bagit", "files"} {
		out := t.TempDir()
		args := []string{"export", out + "/export", "--format", format, "--collection", "main", "--archive", dir}
		script := fmt.Sprintf(`mount -t tmpfs -o size=100k small '%s' && "$@"; status=$?; ls -A '%[1]s'; exit $status`, out)
		if said := finish(t, withMounts(t, command(t, args...), script)); said.status != 1 || said.stdout != "" || !strings.Contains(said.stderr, "make room") {
			t.Errorf("%s onto a full disk: %+v", format, said)
		}

		killed := command(t, args...)
		testkit.Must(t, killed.Start())
		for !isWritingInto(killed.Process.Pid, out) {
			if _, isAlive := peakMB(killed.Process.Pid); !isAlive {
				t.Fatalf("%s: it ended before it could be killed", format)
			}
		}
		testkit.Must(t, killed.Process.Kill())
		_ = killed.Wait() // it was killed
		// Plain files are too many to stay without names, so the next attempt removes them.
		if format == "files" {
			succeed(t, command(t, append(args, "--site", "site1.test")...))
			testkit.Must(t, os.RemoveAll(out+"/export"))
		}
		if left, err := os.ReadDir(out); len(left) > 0 || err != nil {
			t.Errorf("%s: a kill has left %v, %v", format, left, err)
		}
	}
}

// Later collections of the same site are nearly all revisits of the first, with 304s and folder aliases.
func TestACollectionsExportRefersToNothingOutsideIt(t *testing.T) {
	testkit.Slow(t)
	dir := complainedOfArchive(t)
	for _, name := range []string{"survey", "pulled"} {
		out := testkit.Files{"warcs/exported/.keep": ""}.Write(t, t.TempDir())
		var totals export.Exported
		testkit.Must(t, json.Unmarshal([]byte(onDisk(t, dir)("export", out+"/warcs/exported/a.warc.gz", "--collection", name, "--json")), &totals))
		records := testkit.AllRecords(t, out)
		for _, r := range records {
			isReferredTo := func(other testkit.Record) bool { return other.Get("WARC-Record-ID") == r.Get("WARC-Refers-To") }
			if r.Get("WARC-Refers-To") != "" && !slices.ContainsFunc(records, isReferredTo) || strings.Contains(r.Block, `"town"`) {
				t.Errorf("%s: the %s of %s refers to another collection", name, r.Type(), r.URL())
			}
		}
		again := t.TempDir()
		onDisk(t, again)("import", out+"/warcs/exported/a.warc.gz")
		want, got := t.TempDir(), t.TempDir()
		onDisk(t, dir)("export", want, "--collection", name)
		onDisk(t, again)("export", got)
		if differences := testkit.ReadFiles(t, got+"/files").Diff(testkit.ReadFiles(t, want+"/files")); differences != nil || totals.Originals < 5 {
			t.Errorf("%s: %+v, and imported again: %q", name, totals, differences)
		}
	}
}
