package inventory

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/sheaf-archive/sheaf/internal/store/boltfile"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func openAt(t *testing.T, dir string, clock *time.Time) *Inventory {
	t.Helper()
	s, err := open(dir, func() time.Time { return *clock })
	testkit.Must(t, err)
	// Again without syncs, which would take most of the tests' time.
	path := s.db.Path()
	testkit.Must(t, s.db.Close())
	s.db, err = boltfile.Open(path, &bolt.Options{NoSync: true})
	testkit.Must(t, err)
	testkit.Must(t, s.MarkWhole(1))
	t.Cleanup(func() { _ = s.db.Close() })
	return s
}

func write(t *testing.T, s *Inventory, path string, version byte) {
	t.Helper()
	e, err := s.Get(path)
	testkit.Must(t, err)
	e.ContentType, e.SHA256[0], e.FileSHA256[0], e.Deleted = "text/plain", version, version, version == 0
	_, err = s.Commit(t.Context(), []Sighting{{Entry: e}})
	testkit.Must(t, err)
}

func pagesOfOne(from *time.Time) Selection {
	return Selection{From: from, HasType: func(string) bool { return true }, Full: func(Entry) bool { return true }}
}

// The clock jumps both ways, the store restarts, and entries change between
// pages. A harvester that goes on from the time it was told must miss nothing.
func TestIncrementalListsMissNothingWhateverTheClockDoes(t *testing.T) {
	for seed := range uint64(20) {
		random, dir, clock := rand.New(rand.NewPCG(seed, 0)), t.TempDir(), time.Unix(1_000_000, 0)
		s := openAt(t, dir, &clock)
		site, harvested := map[string]byte{}, map[string]byte{}
		disturb := func() {
			clock = clock.Add(time.Duration(random.IntN(21)-9) * time.Second)
			if path, version := fmt.Sprint(random.IntN(6)), byte(random.IntN(4)); random.IntN(8) > 0 {
				write(t, s, path, version)
				site[path] = version
				return
			}
			testkit.Must(t, s.db.Close())
			s = openAt(t, dir, &clock)
		}
		var mark time.Time
		harvest := func(between func()) {
			now, err := s.Now()
			if testkit.Must(t, err); now.Before(mark) {
				t.Fatalf("seed %d: the time went back from %v to %v", seed, mark, now)
			}
			for page := (Page{}); ; between() {
				page, err = s.List(pagesOfOne(&mark), page.Next)
				testkit.Must(t, err)
				for _, e := range page.Entries {
					harvested[e.Path] = e.SHA256[0]
				}
				if page.Next == "" {
					break
				}
			}
			mark = now
		}
		for round := range 15 {
			disturb()
			harvest(func() { disturb(); disturb() })
			clock = clock.Add(time.Duration(random.IntN(5)) * time.Second)
			harvest(func() {})
			for path, version := range site {
				if harvested[path] != version {
					t.Fatalf("seed %d, round %d: the site is %v, the harvest %v", seed, round, site, harvested)
				}
			}
		}
	}
}

func TestALookThatWasOvertakenChangesNothing(t *testing.T) {
	s := openAt(t, t.TempDir(), new(time.Now()))
	write(t, s, "a", 1)
	stale, err := s.Get("a")
	testkit.Must(t, err)
	write(t, s, "a", 2)
	stale.Deleted = true
	overtaken, err := s.Commit(t.Context(), []Sighting{{Entry: stale}})
	if now, _ := s.Get("a"); err != nil || len(overtaken) != 1 || now.Deleted || now.SHA256[0] != 2 {
		t.Errorf("overtaken %v, %v; the entry is %+v", overtaken, err, now)
	}
}

func TestANewerStateIsRefusedUntouched(t *testing.T) {
	dir := t.TempDir()
	s := openAt(t, dir, new(time.Now()))
	testkit.Must(t, s.db.Update(func(tx *bolt.Tx) error { return setNumber(bucketMeta.in(tx), keyVersion, formatVersion+1) }))
	testkit.Must(t, s.db.Close())
	before := testkit.ReadFile(t, dir, "inventory.db")
	if _, err := Open(dir); !strings.Contains(fmt.Sprint(err), "upgrade Sheaf") || testkit.ReadFile(t, dir, "inventory.db") != before {
		t.Errorf("got %v, want a refusal that leaves the file alone", err)
	}
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "inventory.db"), []byte(testkit.Noise(1, 1<<16)), 0o600))
	if _, err := Open(dir); err == nil {
		t.Error("noise was opened as a state")
	}
}
