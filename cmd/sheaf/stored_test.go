//go:build linux

package main

import (
	"encoding/binary"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const town = "http://town.example"

// thaw returns a copy of the samples of format 1.
func thaw(t *testing.T) (dir string) {
	t.Helper()
	return thawFormat(t, "1")
}

func thawFormat(t *testing.T, format string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	testkit.Must(t, os.CopyFS(dir, os.DirFS(testkit.Root(t)+"/testdata/stored/"+format)))
	return dir
}

// serveTown returns the server, and the arguments of a harvest of it.
func serveTown(t *testing.T, dir string, flags ...string) (served, []string) {
	t.Helper()
	s := served{url: "http://" + testkit.FreeAddress(t)}
	address := strings.TrimPrefix(s.url, "http://")
	args := []string{"serve", dir + "/site", "--state", dir + "/state", "--base-url", town, "--plugins", "none", "--listen", address}
	background(t, command(t, append(args, flags...)...), "tcp", address)
	testkit.AwaitEndpoint(t, s.url)
	return s, []string{"harvest", town + "/", "--delay", "0", "--connect-to", "*=" + address}
}

func TestAStoredServerStateKeepsItsIdentityDatesAndDeletions(t *testing.T) {
	// The home page links to every file, and to the one that was deleted.
	for _, listing := range []string{"all", "linked"} {
		s, _ := serveTown(t, thaw(t), "--list", listing)
		wantTheTownsRecords(t, s)
	}
}

// A copy counts as a restored backup, so its datestamps are new.
func TestAStoredServerStateRemembersWhatWasPublishedDeletedAndWithdrawn(t *testing.T) {
	s, _ := serveTown(t, thawFormat(t, "2"), "--list", "linked")
	list := testkit.Get(t, s.url+"/oai?verb=ListIdentifiers&metadataPrefix=oai_dc").Body
	var got []string
	for _, header := range regexp.MustCompile(`<header ?(.*?)><identifier>.*/(.+)</identifier>`).FindAllStringSubmatch(list, -1) {
		got = append(got, strings.TrimSpace(header[2]+" "+header[1]))
	}
	slices.Sort(got)
	want := []string{`draft.txt status="deleted"`, "index.html", "map.txt", "minutes.txt"}
	if !slices.Equal(got, want) {
		t.Errorf("it lists %q, want %q", got, want)
	}
}

func wantTheTownsRecords(t *testing.T, s served) {
	t.Helper()
	wantPage(t, s.url+"/oai?verb=Identify", 200, ">E44XN2CJU54DHFPAGLUHILCLG5<")
	var got []string
	for _, header := range regexp.MustCompile(`<header ?(.*?)><identifier>.*/(.+)</identifier><datestamp>(.+?)<`).FindAllStringSubmatch(testkit.Get(t, s.url+"/oai?verb=ListIdentifiers&metadataPrefix=oai_dc").Body, -1) {
		got = append(got, strings.TrimSpace(strings.Join(header[1:], " ")))
	}
	want := []string{"index.html 2026-12-27T05:50:05Z", "map.txt 2026-12-27T05:50:05Z", `status="deleted" draft.txt 2026-12-27T05:50:08Z`, "minutes.txt 2026-12-27T05:50:08Z"}
	if !slices.Equal(got, want) {
		t.Errorf("it lists %q, want %q", got, want)
	}
}

// An expectedOutput says how many times a command prints a text.
type expectedOutput struct {
	args  []string
	text  string
	times int
}

func wantOutputs(t *testing.T, run func(...string) string, expected []expectedOutput) {
	t.Helper()
	for _, want := range expected {
		if got := run(want.args...); strings.Count(got, want.text) != want.times {
			t.Errorf("%q: want %q %d times in:\n%s", want.args, want.text, want.times, got)
		}
	}
}

// wantTheTownsCaptures holds for whatever has the sample's WARC files.
func wantTheTownsCaptures(t *testing.T, run func(...string) string) {
	t.Helper()
	wantOutputs(t, run, []expectedOutput{
		{[]string{"verify"}, " 0 problems", 1},
		{[]string{"export", "-", "--format", "cdxj"}, "example,town)/", 14},
		{[]string{"export", "-", "--format", "cdxj", "--collection", "pulled"}, "example,town)/", 5},
		{[]string{"export", "-", "--format", "csv"}, ",200,text/plain,20,", 2},
		{[]string{"report", "formats", "--format", "csv", "--collection", "pulled"}, "(not described),,,5,", 1},
		{[]string{"search", "bridge", "--dedup-field", "none"}, "*bridge* is open", 2},
		{[]string{"search", "closed collection:pulled"}, "2026-12-27T05:50:11Z", 1},
	})
}

func wantTheTownsHistory(t *testing.T, run func(...string) string) {
	t.Helper()
	if log, orders := run("report", "log", "--harvest", "3", "--format", "csv"), run("report", "orders"); !strings.Contains(log, ",,,deleted,") || !strings.Contains(orders, "they asked") {
		t.Errorf("the log or the orders are lost:\n%s\n%s", log, orders)
	}
}

func wantNothingNew(t *testing.T, pull result) {
	t.Helper()
	if !strings.Contains(pull.stdout, "0 new, 0 changed") || !strings.Contains(pull.stdout, "0 deleted") {
		t.Errorf("a pull of the unchanged site: %+v", pull)
	}
}

func TestAStoredArchiveOpensWholeAndGoesOn(t *testing.T) {
	dir := thaw(t)
	run := onDisk(t, dir+"/archive")
	wantTheTownsCaptures(t, run)
	wantTheTownsHistory(t, run)
	wantPage(t, browseArchive(t, dir+"/archive")+"/web/20261227055007id_/"+town+"/minutes.txt", 200, "The bridge is open.")

	_, harvest := serveTown(t, dir)
	harvest = append(harvest, "--archive", dir+"/archive")
	pull := finish(t, command(t, append(harvest, "--collection", "pulled", "--mode", "oai")...))
	resumed := finish(t, command(t, append(harvest, "--collection", "stopped", "--mode", "crawl")...))
	if wantNothingNew(t, pull); !strings.Contains(pull.stderr, "from 2026-12-27T05:50:11Z") || !strings.Contains(resumed.stderr, "resuming") || !strings.Contains(resumed.stdout, " 1 unchanged") {
		t.Errorf("the mark or the queue is lost: %+v %+v", pull, resumed)
	}
}

func TestAStoredArchiveIsReadOnAReadOnlyMedium(t *testing.T) {
	archive := thaw(t) + "/archive"
	onDisk(t, archive)("search", "bridge") // which brings the search index up to date
	if got := testkit.ReadFile(t, archive, "index.sqlite"); got != testkit.ReadFile(t, thaw(t), "archive", "index.sqlite") {
		t.Fatal("a search has migrated the index")
	}
	run := func(args ...string) string {
		cmd := command(t, append(args, "--archive", archive)...)
		return succeed(t, withMounts(t, cmd, fmt.Sprintf(`mount --bind -o ro '%s' '%[1]s' && exec "$@"`, archive)))
	}
	wantTheTownsCaptures(t, run)
	wantTheTownsHistory(t, run)
}

func TestBrowsingAndExportingMigrateAStoredArchive(t *testing.T) {
	browsed := thaw(t) + "/archive"
	wantPage(t, browseArchive(t, browsed)+"/web/20261227055007id_/"+town+"/minutes.txt;jsessionid=0123456789ABCDEF0123456789ABCDEF", 200, "The bridge is open.")
	exported := thaw(t) + "/archive"
	onDisk(t, exported)("export", "-", "--format", "cdxj")
	for _, dir := range []string{browsed, exported} {
		a, err := archivestore.OpenToRead(t.Context(), dir)
		testkit.Must(t, err)
		if a.NeedsMigration() {
			t.Errorf("%s is not migrated", dir)
		}
		testkit.Must(t, a.Close())
	}
}

func TestTheWARCFilesAloneRestoreAnArchive(t *testing.T) {
	dir, restored := thaw(t), t.TempDir()
	testkit.Must(t, os.Rename(dir+"/archive/warcs", restored+"/warcs"))
	run := onDisk(t, restored)
	run("index", "--rebuild")
	wantTheTownsCaptures(t, run)
	wantPage(t, browseArchive(t, restored)+"/web/*/"+town+"/draft.txt", 200, "deleted")
	_, harvest := serveTown(t, dir)
	wantNothingNew(t, finish(t, command(t, append(harvest, "--archive", restored, "--collection", "pulled", "--mode", "oai")...)))
}

func readersOfAnArchive() [][]string {
	return [][]string{{"verify"}, {"report", "all"}, {"why", town + "/map.txt"}, {"export", "-", "--format", "cdxj"}, {"search", "bridge"}, {"index"}}
}

// Each page in turn is overwritten. A command that does not need it may still succeed.
func TestADamagedIndexSaysToRebuildIt(t *testing.T) {
	testkit.Slow(t)
	const page = 4096
	for _, name := range []string{"index.sqlite", "search.sqlite"} {
		sound, refusals := testkit.ReadFile(t, thaw(t), "archive", name), 0
		for at := 0; at < len(sound); at += 2 * page {
			archive := thaw(t) + "/archive"
			testkit.Files{name: sound[:at] + testkit.Noise(1, 2*page) + sound[min(at+2*page, len(sound)):]}.Write(t, archive)
			for _, args := range readersOfAnArchive() {
				if said := finish(t, command(t, append(args, "--archive", archive)...)); said.status != 0 {
					if refusals++; said.status != 1 || !strings.Contains(said.stdout+said.stderr, "sheaf index --rebuild") {
						t.Errorf("%s, damaged at %d: %q: status %d, %.300s", name, at, args, said.status, said.stderr)
					}
				}
			}
			run := onDisk(t, archive)
			if run("index", "--rebuild"); !strings.Contains(run("search", "bridge", "--dedup-field", "none"), "4 hits") {
				t.Errorf("%s, damaged at %d, is not mended", name, at)
			}
		}
		if refusals == 0 {
			t.Errorf("damage to %s is never noticed", name)
		}
	}
}

func TestANewerFormatIsRefusedAndLeftUntouched(t *testing.T) {
	const userVersionAt = 60 // in SQLite's header
	harvest := []string{"harvest", town + "/", "--collection", "stopped", "--mode", "crawl", "--connect-to", "*=" + testkit.FreeAddress(t)}
	every := append(readersOfAnArchive(), harvest, []string{"index", "--rebuild"}, []string{"campaign", "undo", "1", "--reason", "x"})
	for name, commands := range map[string][][]string{
		"index.sqlite": every, "campaigns.sqlite": every[1:], "queues/e58ff1a1f9aa4869.sqlite": {harvest},
		"search.sqlite": {{"search", "bridge"}, {"index"}},
	} {
		archive := thaw(t) + "/archive"
		newer := []byte(testkit.ReadFile(t, archive, name))
		binary.BigEndian.PutUint32(newer[userVersionAt:], 1000)
		testkit.Files{name: string(newer)}.Write(t, archive)
		before := testkit.ReadFiles(t, archive)
		for _, args := range commands {
			said := finish(t, command(t, append(args, "--archive", archive)...))
			changes := slices.DeleteFunc(testkit.ReadFiles(t, archive).Diff(before), regexp.MustCompile(`^unexpected: .*(lock|-shm|-wal)$`).MatchString)
			if said.status != 1 || !strings.Contains(said.stderr, "newer Sheaf") || len(changes) > 0 {
				t.Fatalf("a newer %s, %q: %+v, and %q", name, args, said, changes)
			}
		}
	}
}

// thawCluster restores a sample's schema, over the WARC files of its archive.
func (r *stage) thawCluster(t *testing.T, format, clusterID string) (dir string, c *testCluster) {
	t.Helper()
	dir, c = thawFormat(t, format), &testCluster{url: r.postgres.Database(t)}
	testkit.Files{"cluster-id": clusterID + "\n"}.Write(t, dir+"/archive")
	pool, err := pgxpool.New(t.Context(), c.url)
	testkit.Must(t, err)
	defer pool.Close()
	restore(t, pool, strings.Replace(testkit.ReadFile(t, dir, "cluster.sql"), "$ARCHIVE", filepath.Join(dir, "archive"), 1))
	return dir, c
}

func (r *stage) opensAStoredSchema(t *testing.T) {
	dir, c := r.thawCluster(t, "1", "hwfcb46efu")
	run := func(args ...string) string { return c.succeed(t, args...) }
	wantTheTownsCaptures(t, run)
	wantTheTownsHistory(t, run)
	_, harvest := serveTown(t, dir)
	c.worker(t)
	wantNothingNew(t, finish(t, c.command(t, append(harvest, "--collection", "pulled", "--mode", "oai")...)))
}

// restore gives River's tables the version that they had.
func restore(t *testing.T, pool *pgxpool.Pool, dump string) {
	t.Helper()
	var options rivermigrate.MigrateOpts
	_, version, _ := strings.Cut(dump, "version:")
	_, err := fmt.Sscan(version, &options.TargetVersion)
	testkit.Must(t, err)
	_, err = pool.Exec(t.Context(), "CREATE SCHEMA sheaf;\n"+dump)
	testkit.Must(t, err)
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Schema: "sheaf", Logger: slog.New(slog.DiscardHandler)})
	testkit.Must(t, err)
	_, err = migrator.Migrate(t.Context(), rivermigrate.DirectionUp, &options)
	testkit.Must(t, err)
}
