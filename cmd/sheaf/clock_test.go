//go:build linux

package main

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// A state that was written tomorrow is what a server finds whose clock has been set back a day.
func TestAServerThatIsKilledAndHasItsClockSetBackMissesNoChange(t *testing.T) {
	site, archive := testkit.Files{"kept": "1", "edited": "1", "removed": "1"}, t.TempDir()
	c := startLiveCaddy(t, site, "")
	c.kill()
	state, err := bolt.Open(filepath.Join(c.state, "inventory.db"), 0o600, nil)
	testkit.Must(t, err)
	tomorrow := time.Now().Add(24 * time.Hour).UTC()
	testkit.Must(t, state.Update(func(tx *bolt.Tx) error {
		return tx.Bucket([]byte("meta")).Put([]byte("clock"), binary.AppendVarint(nil, tomorrow.Unix()))
	}))
	testkit.Must(t, state.Close())
	c.start()
	wantPage(t, c.url+"/oai?verb=Identify", http.StatusOK, "<responseDate>"+tomorrow.Format(time.RFC3339))
	harvestInto(t, c.url, archive)

	site["edited"], site["added"] = "2", "2"
	delete(site, "removed")
	site.Write(t, c.root)
	testkit.Must(t, os.Remove(filepath.Join(c.root, "removed")))
	c.kill()
	c.start()
	harvestInto(t, c.url, archive)
	wantArchived(t, archive, c.url, site)
}

// Captures of tomorrow are what a harvester finds whose clock has been set back a day.
func TestAHarvesterWhoseClockIsSetBackLosesNoVersion(t *testing.T) {
	site, dir := testkit.Files{"a.txt": "first"}, t.TempDir()
	root := site.Write(t, t.TempDir())
	url := serveFolder(t, root).url + "/a.txt"
	a, err := archive.Open(t.Context(), dir)
	testkit.Must(t, err)
	w, err := archivestore.Of(a).Begin(t.Context(), archivestore.RunOptions{})
	testkit.Must(t, err)
	payload := &captures.Payload{ContentType: "text/plain", Size: 5, SHA256: sha256.Sum256([]byte("first")), Bytes: strings.NewReader("first")}
	_, err = w.Captures.Add(t.Context(), captures.Capture{URL: url, Time: time.Now().Add(24 * time.Hour), Payload: payload})
	testkit.Must(t, errors.Join(err, w.Close(t.Context(), "done"), a.Close()))

	for _, version := range []string{"second", "the third", "first"} {
		testkit.Files{"a.txt": version}.Write(t, root)
		succeed(t, command(t, "harvest", url, "--archive", dir, "--mode", "crawl", "--delay", "0"))
	}
	succeed(t, command(t, "verify", "--archive", dir))
	for query, want := range map[string]int{"first": 2, "second": 1, "third": 1} {
		if got := searchArchive(t, dir, query).Captures; got != want {
			t.Errorf("%d captures say %q, want %d", got, query, want)
		}
	}
}
