package archivestore

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/locks"
	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
)

// A Backend keeps an archive for many machines.
type Backend struct {
	// Index has the tables of the ledger too. Its Attempt is also used for the Store.
	Index  index.Index
	Store  filestore.Store
	Locker locks.Locker
	Pulls  pulls.Source
	// Publish adds the files and the index of the draft in a folder.
	Publish func(ctx context.Context, dir string) error
}

// cluster is what only a cluster's archive has.
type cluster struct {
	backend Backend
	index   *watchedIndex
}

// Attach returns a cluster's archive. dir is a folder of this machine, for
// whatever can be made again. Closing the archive leaves the Backend open.
func Attach(backend Backend, dir string) (*Archive, error) {
	x := &watchedIndex{Index: backend.Index}
	ledger := control.Ledger{Database: x, Location: backend.Store.Locate("")}
	a := newArchive(dir, x, filestore.SharedWARCs(backend.Store, x.Attempt), ledger, backend.Locker)
	a.cluster = &cluster{backend: backend, index: x}
	return a, os.MkdirAll(a.TempDir(), 0o755)
}

// A watchedIndex is an Index that remembers the last attempt which failed.
type watchedIndex struct {
	index.Index
	failure atomic.Pointer[error]
}

func (w *watchedIndex) Attempt(ctx context.Context, try func(context.Context) error) error {
	err := w.Index.Attempt(ctx, try)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		w.failure.Store(&err)
	}
	return err
}

// WatchServices returns a function that gives an error if a cluster's database or
// store has failed since. What seemed missing or damaged meanwhile may not be.
func (a *Archive) WatchServices() (failure func() error) {
	if a.cluster == nil {
		return func() error { return nil }
	}
	last := &a.cluster.index.failure
	before := last.Load()
	return func() error {
		if latest := last.Load(); latest != before {
			return *latest
		}
		return nil
	}
}
