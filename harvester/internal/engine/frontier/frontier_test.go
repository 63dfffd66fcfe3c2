package frontier_test

import (
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/enginetest"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// releasedQueue copies the frontier of a crawl that the first release left unfinished.
func releasedQueue(t *testing.T) (path string) {
	t.Helper()
	content := testkit.ReadFile(t, testkit.Root(t), "testdata/stored/1/archive/queues/e58ff1a1f9aa4869.sqlite")
	return filepath.Join(testkit.Files{"queue.sqlite": content}.Write(t, t.TempDir()), "queue.sqlite")
}

func open(t *testing.T, path string) *frontier.Frontier {
	t.Helper()
	f, err := frontier.Open(t.Context(), path, frontier.Options{})
	testkit.Must(t, err)
	return f
}

func execute(t *testing.T, path, statements string) {
	t.Helper()
	db, err := sqlite3.Open(path)
	testkit.Must(t, err)
	testkit.Must(t, db.Exec(statements))
	testkit.Must(t, db.Close())
}

func TestTheKeysOfTheFirstReleaseAreStillRead(t *testing.T) {
	f := open(t, releasedQueue(t))
	defer f.Close()
	progress := f.Counters.Progress()
	for _, tt := range []struct {
		name      string
		got, want int64
	}{
		{"harvest", progress.HarvestID.Value(), 4},
		{"began", progress.Began.Value(), 1798350611336985},
		{"settled", progress.Settled.Value(), 3},
		{"seeds reached", progress.SeedsReached.Value(), 1},
		{"queued", f.Queue.Len(), 2},
		{"the host's URLs", f.Counters.HostURLs("town.example").Value(), 3},
		{"the domain's URLs", f.Counters.DomainURLs("town.example").Value(), 3},
		{"the domain's bytes", f.Counters.DomainBytes("town.example").Value(), 22},
	} {
		if tt.got != tt.want {
			t.Errorf("%s: %d, want %d", tt.name, tt.got, tt.want)
		}
	}
	if !f.Seen.Mark(frontier.KeyOf("http://town.example", "/map.txt")).Has(frontier.Taken) {
		t.Error("a queued URL is not marked as taken")
	}
	if f.Notes.Host("http://town.example").Load() == nil || f.Notes.Activity().Load() == nil {
		t.Error("a note is lost")
	}
}

func TestMigrationGivesEachJobItsKind(t *testing.T) {
	tests := []struct {
		stored string
		want   job.Entry
	}{
		{`{"u":"http://a.test/?pull","d":2}`, job.Entry{URL: "http://a.test/?pull", Trail: scope.Trail{Depth: 2}}},
		{`{"u":"é","endpoint":true,"bare":true}`, job.Entry{Kind: job.Pull, URL: "é", MayTryHTTP: true, IsPullOnly: true}},
		{`{"u":"b","pull":"e"}`, job.Entry{Kind: job.ResumePull, URL: "b", Endpoint: "e"}},
		{`{"u":"c","pull":"e","endpoint":true}`, job.Entry{Kind: job.ResumePull, URL: "c", Endpoint: "e", IsPullOnly: true}},
		{`{"u":"d","probe":"d.test"}`, job.Entry{Kind: job.Probe, URL: "d", Candidate: "d.test"}},
		{`{"u":"damaged`, job.Entry{}},
	}
	path := releasedQueue(t)
	statements := "DELETE FROM queue;"
	for i, tt := range tests {
		statements += fmt.Sprintf("INSERT INTO queue VALUES (1, 0, %d, CAST('%s' AS BLOB));", i, tt.stored)
	}
	execute(t, path, statements)

	f := open(t, path)
	defer f.Close()
	entries := slices.Collect(f.Queue.Entries())
	for i, tt := range tests {
		if got := job.Decode(entries[i]); !reflect.DeepEqual(got, tt.want) {
			t.Errorf("%s became %s, want %+v", tt.stored, entries[i], tt.want)
		}
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	path := releasedQueue(t)
	execute(t, path, "PRAGMA user_version = 99")
	_, err := frontier.Open(t.Context(), path, frontier.Options{})
	if err == nil || !strings.Contains(err.Error(), "upgrade Sheaf") {
		t.Errorf("error %v, want one that asks for an upgrade", err)
	}
}

func TestOnlyCommittedChangesLastAndVisitsEndWithTheProcess(t *testing.T) {
	path := filepath.Join(t.TempDir(), "queue.sqlite")
	f := open(t, path)
	f.Queue.Push("http://a.test", frontier.Position{}, []byte("kept"))
	f.Origins.Visit("http://a.test")
	testkit.Must(t, f.Commit())
	f.Queue.Push("http://a.test", frontier.Position{}, []byte("lost"))
	testkit.Must(t, f.Close())

	f = open(t, path)
	defer f.Close()
	origin, _, _ := f.Origins.Next()
	if got := fmt.Sprintf("%s %d %s", origin, f.Queue.Len(), slices.Collect(f.Queue.Entries())); got != "http://a.test 1 [kept]" {
		t.Errorf("the next origin, the length and the entries are: %s", got)
	}
}

func TestOriginsComeByRankAndThenByUrgency(t *testing.T) {
	f := enginetest.Frontier(t)
	f.Queue.Push("low", frontier.Position{Rank: frontier.Low, Urgent: true}, []byte("job"))
	f.Queue.Push("usual", frontier.Position{}, []byte("job"))
	f.Queue.Push("urgent", frontier.Position{Urgent: true}, []byte("job"))
	f.Queue.Push("high", frontier.Position{Rank: frontier.High}, []byte("job"))
	var order []string
	for range 4 {
		origin, _, _ := f.Origins.Next()
		f.Origins.Visit(origin)
		order = append(order, origin)
	}
	if want := []string{"high", "urgent", "usual", "low"}; !slices.Equal(order, want) {
		t.Errorf("order %v, want %v", order, want)
	}
}
