package archivestore_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/journal"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const notes journal.Kind[string] = "note"

func open(t *testing.T, dir string) *archivestore.Archive {
	t.Helper()
	a, err := archivestore.Open(t.Context(), dir)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, a.Close()) })
	return a
}

func rebuild(t *testing.T, dir string) *archivestore.Archive {
	t.Helper()
	a, err := archivestore.Rebuild(t.Context(), dir)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, a.Close()) })
	return a
}

// copyWARCs returns a new folder with nothing but an archive's folder warcs.
func copyWARCs(t *testing.T, from string) string {
	t.Helper()
	dir := t.TempDir()
	testkit.Must(t, os.CopyFS(dir+"/warcs", os.DirFS(from+"/warcs")))
	return dir
}

func journalFiles(t *testing.T, dir string) []string {
	t.Helper()
	files, err := filepath.Glob(dir + "/warcs/" + journal.Folder + "/*/*")
	testkit.Must(t, err)
	return files
}

// fill adds something of every kind, with a word in each.
func fill(t *testing.T, a *archivestore.Archive, word string) {
	t.Helper()
	ctx := t.Context()
	url := "http://" + word + ".example/"
	options := archivestore.RunOptions{Settings: []crawllog.Setting{{Name: "seed", Value: url}}}
	first, err := a.Begin(ctx, options)
	testkit.Must(t, err)
	first.Log.Add(crawllog.Entry{URL: url, Fate: crawllog.FateFailed, Reason: "it said \xff\x00<\"\n"})
	first.Log.Add(crawllog.Entry{URL: url + "later", Fate: crawllog.FateOutstanding})
	first.Log.NoteHost(crawllog.HostNote{Host: word, Standing: crawllog.StandingCandidate, Links: 3})
	first.Log.NoteStop(crawllog.Stop{Domain: word, Step: 1, Limit: "5 URLs", URLs: 5})
	testkit.Must(t, first.Close(ctx, "interrupted"))

	options.Resumes = first.HarvestID()
	second, err := a.Begin(ctx, options)
	testkit.Must(t, err)
	second.Log.Retract(url + "later")
	second.Log.Add(crawllog.Entry{URL: url + "later", Fate: crawllog.FateMissing, Status: 404, Via: url, Hops: "L"})
	second.Log.NoteHost(crawllog.HostNote{Host: word, Standing: crawllog.StandingNational, Country: "NO"})
	testkit.Must(t, second.Close(ctx, "finished"))

	testkit.Must(t, a.Orders.Add(ctx, []control.Order{{Kind: control.OrderBlock, Site: word + ".example", Reason: "asked"}}))
	testkit.Must(t, a.Campaigns.Save(ctx, control.Campaign{Name: word, State: control.CampaignStopped, Updated: time.Now().UTC()}))
	testkit.Must(t, notes.Append(ctx, a.Journal, word, "and more"))
}

// recordOf describes all that an archive knows from its journal.
func recordOf(t *testing.T, a *archivestore.Archive) string {
	t.Helper()
	ctx := t.Context()
	var text strings.Builder
	add := func(value any, err error) {
		t.Helper()
		testkit.Must(t, err)
		testkit.Must(t, json.NewEncoder(&text).Encode(value))
	}
	runs, err := a.Runs.All(ctx)
	add(runs, err)
	for _, run := range runs {
		for line, err := range a.Log.Lines(ctx, []crawllog.Run{run}) {
			add(line, err)
		}
	}
	for order, err := range a.Orders.After(ctx, 0) {
		add(order, err)
	}
	add(a.Campaigns.All(ctx))
	add(notes.All(ctx, a.Journal))
	return text.String()
}

func wantRecord(t *testing.T, when string, a *archivestore.Archive, want string) {
	t.Helper()
	if got := recordOf(t, a); got != want {
		t.Errorf("%s:\n%s\nwant\n%s", when, got, want)
	}
}

func wantSound(t *testing.T, a *archivestore.Archive) {
	t.Helper()
	totals, err := a.Verify(t.Context(), func(d captures.Damage) { t.Errorf("verify: %+v", d) })
	if err != nil || totals.JournalFiles == 0 {
		t.Errorf("verify: %+v, %v", totals, err)
	}
}

func TestTheWARCsAloneRestoreTheRecord(t *testing.T) {
	a := open(t, t.TempDir())
	fill(t, a, "first")
	fill(t, a, "second")
	want := recordOf(t, a)
	for _, part := range []string{`"fate":"missing"`, `said %FF%00`, `"country":"NO"`, `"5 URLs"`, `"site":"second.example"`, `"stopped"`, `"and more"`} {
		if !strings.Contains(want, part) {
			t.Fatalf("the archive lacks %s:\n%s", part, want)
		}
	}
	wantSound(t, a)

	copied := rebuild(t, copyWARCs(t, a.Dir()))
	wantRecord(t, "from the WARCs", copied, want)
	wantRecord(t, "after a second rebuild", rebuild(t, copied.Dir()), want)
	wantSound(t, copied)
	if got, want := len(journalFiles(t, copied.Dir())), len(journalFiles(t, a.Dir())); got != want {
		t.Errorf("after the rebuilds the journal has %d files, want the same %d", got, want)
	}

	fill(t, copied, "third")
	wantRecord(t, "after the restored archive went on", rebuild(t, copyWARCs(t, copied.Dir())), recordOf(t, copied))
}

func TestWarcioFindsNoPageInTheJournal(t *testing.T) {
	warcio := testkit.Program(t, "warcio", "npm's warcio")
	a := open(t, t.TempDir())
	fill(t, a, "first")
	lines, err := exec.CommandContext(t.Context(), warcio, slices.Concat([]string{"index"}, journalFiles(t, a.Dir()), []string{"-f", "warc-target-uri"})...).Output()
	testkit.Must(t, err)
	cdx, err := exec.CommandContext(t.Context(), warcio, append([]string{"cdx-index"}, journalFiles(t, a.Dir())...)...).Output()
	testkit.Must(t, err)
	if got, want := strings.Count(string(lines), `"metadata://journal.sheaf.invalid/`), len(testkit.JournalRecords(t, a.Dir())); got != want || want == 0 {
		t.Errorf("warcio read %d records, want %d:\n%s", got, want, lines)
	}
	if strings.Contains(string(cdx), `"url":"http`) || strings.Contains(string(cdx), "text/html") {
		t.Errorf("warcio's index has a page:\n%s", cdx)
	}
}

func TestAnOlderIndexAndALostLedgerCatchUp(t *testing.T) {
	backup := t.TempDir()
	a, err := archivestore.Open(t.Context(), backup)
	testkit.Must(t, err)
	fill(t, a, "first")
	testkit.Must(t, a.Close())
	later := open(t, testkit.ReadFiles(t, backup).Write(t, t.TempDir()))
	fill(t, later, "second")

	testkit.ReadFiles(t, later.Dir()+"/warcs").Write(t, backup+"/warcs")
	withoutLedger := testkit.ReadFiles(t, backup).Write(t, t.TempDir())
	testkit.Must(t, os.Remove(withoutLedger+"/campaigns.sqlite"))
	wantRecord(t, "the backup", open(t, backup), recordOf(t, later))
	wantRecord(t, "the backup without its ledger", open(t, withoutLedger), recordOf(t, later))
}

func TestACommitOfAKilledRunCountsWhollyOrNotAtAll(t *testing.T) {
	ctx := t.Context()
	a := open(t, t.TempDir())
	w, err := a.Begin(ctx, archivestore.RunOptions{})
	testkit.Must(t, err)
	defer w.Close(ctx, "")
	committed := recordOf(t, a)
	file := journalFiles(t, a.Dir())[0]
	start := len(testkit.ReadFile(t, file))
	for i := range 3 {
		w.Log.Add(crawllog.Entry{URL: fmt.Sprint("http://a.example/", i), Fate: crawllog.FateFailed})
	}
	testkit.Must(t, w.Commit(ctx))
	end := len(testkit.ReadFile(t, file))

	for size, want := range map[int]string{start + 1: committed, (start + end) / 2: committed, end - 1: committed, end: recordOf(t, a)} {
		dir := copyWARCs(t, a.Dir())
		testkit.Must(t, os.Truncate(journalFiles(t, dir)[0], int64(size)))
		recovered := open(t, dir)
		wantRecord(t, fmt.Sprintf("cut at %d of %d", size, end), recovered, want)
		wantSound(t, recovered)
	}
}

func TestNoOutsideRecordIsObeyed(t *testing.T) {
	ctx := t.Context()
	a := open(t, t.TempDir())
	fill(t, a, "own")
	want := recordOf(t, a)
	// A twin's records have this archive's name, and the next numbers.
	twin := open(t, copyWARCs(t, a.Dir()))
	fill(t, twin, "twin")
	stranger := open(t, t.TempDir())
	fill(t, stranger, "stranger")

	kept := 0
	for _, file := range slices.Concat(journalFiles(t, twin.Dir()), journalFiles(t, stranger.Dir())) {
		imported, err := a.Import(ctx, file, captures.ImportOptions{Collection: journal.Folder})
		testkit.Must(t, err)
		kept += len(imported.WARCs)
		testkit.Files{"warcs/default/" + filepath.Base(file): testkit.ReadFile(t, file)}.Write(t, a.Dir())
	}
	for _, file := range journalFiles(t, stranger.Dir()) {
		testkit.Files{"dropped-" + filepath.Base(file): testkit.ReadFile(t, file)}.Write(t, filepath.Dir(journalFiles(t, a.Dir())[0]))
	}
	if kept < 10 {
		t.Errorf("%d imported files were kept, want at least the 10 new ones", kept)
	}
	wantRecord(t, "after the imports", open(t, a.Dir()), want)
	wantRecord(t, "from the WARCs", rebuild(t, copyWARCs(t, a.Dir())), want)

	testkit.ReadFiles(t, stranger.Dir()+"/warcs").Write(t, a.Dir()+"/warcs")
	wantRecord(t, "with another archive's folders copied in", rebuild(t, a.Dir()), want)
	if _, err := archivestore.Rebuild(ctx, copyWARCs(t, a.Dir())); err == nil || !strings.Contains(err.Error(), "journals of several archives") {
		t.Errorf("a rebuild from two journals alone: %v, want a refusal", err)
	}
}

func TestARebuildWritesLostRecordsAgain(t *testing.T) {
	original := open(t, t.TempDir())
	fill(t, original, "first")
	testkit.Must(t, notes.Append(t.Context(), original.Journal, "last"))
	want := recordOf(t, original)
	for i := range journalFiles(t, original.Dir()) {
		a := open(t, copyWARCs(t, original.Dir()))
		testkit.Must(t, os.Remove(journalFiles(t, a.Dir())[i]))
		wantRecord(t, fmt.Sprint("without file ", i), rebuild(t, a.Dir()), want)
		wantRecord(t, fmt.Sprint("from the WARCs, without file ", i), rebuild(t, copyWARCs(t, a.Dir())), want)
	}
}

func TestADamagedRecordIsNotLostInSilence(t *testing.T) {
	a := open(t, t.TempDir())
	fill(t, a, "first")
	dir := copyWARCs(t, a.Dir())
	files := journalFiles(t, dir)
	last := files[len(files)-1]
	sound := testkit.ReadFile(t, last)
	testkit.Must(t, os.WriteFile(last, []byte(sound[:len(sound)-20]), 0o600))

	if _, err := archivestore.Open(t.Context(), dir); err == nil || !strings.Contains(err.Error(), last+" is damaged") {
		t.Errorf("the first opening: %v, want the file named", err)
	}
	if all, err := notes.All(t.Context(), open(t, dir).Journal); len(all) > 0 || err != nil {
		t.Errorf("the second opening has %v, %v; want it to go on without the note", all, err)
	}
	testkit.Must(t, os.WriteFile(last, []byte(sound), 0o600))
	wantRecord(t, "with the sound copy", rebuild(t, dir), recordOf(t, a))
}

func TestAReleasedArchiveGainsAJournal(t *testing.T) {
	sample := testkit.ReadFiles(t, testkit.Root(t)+"/testdata/stored/1/archive")
	a := open(t, sample.Write(t, t.TempDir()))
	want := recordOf(t, a)
	if !strings.Contains(want, `"entry"`) || !strings.Contains(want, `"reason"`) || len(journalFiles(t, a.Dir())) > 0 {
		t.Fatalf("reading the sample made the files %v, and found:\n%s", journalFiles(t, a.Dir()), want)
	}
	reader, err := archivestore.OpenToRead(t.Context(), a.Dir())
	testkit.Must(t, err)
	defer reader.Close()

	testkit.Must(t, a.MigrateIfIdle(t.Context()))
	wantRecord(t, "after the migration", a, want)
	wantRecord(t, "from the WARCs", rebuild(t, copyWARCs(t, a.Dir())), want)
	wantSound(t, a)

	testkit.Must(t, notes.Append(t.Context(), a.Journal, "new"))
	if version, err := notes.Version(t.Context(), reader.Journal); version != 1 || err != nil {
		t.Errorf("a reader from before the migration has version %d, %v; want 1", version, err)
	}

	restored := testkit.ReadFiles(t, a.Dir()+"/warcs")
	dir := sample.Write(t, t.TempDir())
	restored.Write(t, dir+"/warcs")
	wantRecord(t, "with a backup of the released index", open(t, dir), recordOf(t, a))
}
