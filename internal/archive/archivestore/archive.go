// Package archivestore opens an archive and begins runs that write into it.
//
// It only wires the parts together: the packages captures, crawllog, pulls,
// control and journal. An [Archive] holds the parts that read, and a [Writer] those that one
// run writes through. Several processes may each have a Writer on one archive
// while others read. Both types may be shared between goroutines.
//
// A cluster's archive, from [Attach], reads the same, but is written through a
// local [Archive.Draft] that is then published.
package archivestore

import (
	"path/filepath"
	"sync"

	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/journal"
	"github.com/sheaf-archive/sheaf/internal/archive/locks"
)

// An Archive is an open archive.
type Archive struct {
	Captures  *captures.Reader
	Log       *crawllog.Reader
	Stats     *crawllog.Stats
	Runs      *crawllog.Runs
	Orders    *control.Orders
	Campaigns *control.Campaigns
	Journal   *journal.Journal

	dir    string
	index  index.Index
	warcs  filestore.WARCs
	ledger control.Ledger
	locker locks.Locker

	// killed has the figures of rounds whose logs no longer change.
	killedMu sync.Mutex
	killed   map[killedRound][]crawllog.Counts

	// Either local or cluster is set. A draft is local, and has draft too.
	local   *local
	cluster *cluster
	draft   *draft
}

func newArchive(dir string, x index.Index, warcs filestore.WARCs, ledger control.Ledger, locker locks.Locker) *Archive {
	a := &Archive{
		Captures: captures.NewReader(x, warcs),
		Log:      crawllog.NewReader(x),
		Stats:    crawllog.NewStats(x),
		Runs:     crawllog.NewRuns(x),
		dir:      dir, index: x, warcs: warcs, ledger: ledger, locker: locker, killed: map[killedRound][]crawllog.Counts{},
	}
	a.Journal = a.newJournal()
	a.ledger.Journal = a.Journal
	a.ledger.HasJournal = func() bool { return !a.NeedsMigration() }
	a.Orders = control.NewOrders(a.ledger)
	a.Campaigns = control.NewCampaigns(a.ledger, locker)
	return a
}

// Close closes a local archive's databases. Close any Writer first.
func (a *Archive) Close() error {
	if a.local == nil {
		return nil
	}
	return a.local.close()
}

// Dir is the archive's folder, as it was given. For a cluster's it is only a cache.
func (a *Archive) Dir() string { return a.dir }

// TempDir is a place for large things on their way in. The system's own is
// often memory.
func (a *Archive) TempDir() string { return filepath.Join(a.dir, filestore.TempDir) }

// QueueDir is where unfinished crawls keep their queues.
func (a *Archive) QueueDir() string { return filepath.Join(a.dir, filestore.QueuesDir) }

// A Handle hides an Archive from programs outside this module. The public
// archive.Archive is defined as one, and Of gets the Archive back.
type Handle struct{ archive *Archive }

// Handle returns what converts to a *archive.Archive.
func (a *Archive) Handle() *Handle { return &Handle{a} }

// Of returns the parts of a public *archive.Archive.
func Of[Public ~struct{ archive *Archive }](public *Public) *Archive {
	return Handle(*public).archive
}
