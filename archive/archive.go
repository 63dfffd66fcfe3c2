// Package archive keeps a folder of WARC files, with an index and a log.
//
// The WARC files are the archive. A record is synced before the index points to
// it, so a crash may leave a capture unlisted but never lists a missing one, and
// the next [Open] indexes what was left. A finished WARC file is never changed.
//
// Several processes may each have a [Writer] on one archive while others read.
// An Archive and a Writer may be shared between goroutines.
//
// A cluster's archive, from [Attach], reads the same. Its files are in a [Store].
package archive

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/sheaf-archive/sheaf/archive/internal/warc"
	"github.com/sheaf-archive/sheaf/internal/store/database"
	"github.com/sheaf-archive/sheaf/internal/store/diskspace"
)

// The layout of the folder.
const (
	indexName  = database.IndexFile
	ledgerName = database.LedgerFile
	warcsDir   = "warcs"
	locksDir   = "locks"
	salvageDir = "salvage"
	tempDir    = "tmp"
	queuesDir  = "queues"

	warcSuffix = ".warc.gz"
	openSuffix = ".open" // after warcSuffix, until the file is finished
)

// Archive is an open archive folder.
type Archive struct {
	dir   string
	index *sql.DB
	// ledger is nil if the archive has none, and is only being read.
	ledger *sql.DB

	// backend is nil but for a cluster's archive, and draft but for a draft of one.
	backend Backend
	draft   *draft
	outage  atomic.Pointer[error]

	streams warc.Streams
	writers atomic.Int64
}

// Open opens the archive in dir for writing, making it if need be. It finishes
// the files of harvests that were killed, and indexes any that the index lacks.
func Open(ctx context.Context, dir string) (*Archive, error) { return open(ctx, dir, openIndex) }

func open(ctx context.Context, dir string, openIndex func(context.Context, string) (*sql.DB, error)) (a *Archive, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("opening the archive %s: %w", dir, explainFullDisk(dir, err))
		}
	}()
	if strings.Contains(dir, "://") {
		return nil, errNoFolder
	} else if err := os.MkdirAll(filepath.Join(dir, locksDir), 0o755); err != nil {
		return nil, err
	}
	a = &Archive{dir: dir}
	// Processes that start together take turns to set up and to recover.
	turn := a.lock(openLock)
	if _, err := turn.TryLockContext(ctx, lockPoll); err != nil {
		return nil, err
	}
	defer turn.Close()
	if a.index, err = openIndex(ctx, filepath.Join(dir, indexName)); err != nil {
		return nil, err
	}
	if a.ledger, err = openLedger(ctx, dir, database.ToWriteDurably); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	if err := errors.Join(os.MkdirAll(filepath.Join(dir, warcsDir), 0o755), os.MkdirAll(a.TempDir(), 0o755), a.recover(ctx)); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	return a, nil
}

// explainFullDisk is needed because SQLite may speak only of an I/O error.
func explainFullDisk(dir string, err error) error {
	const neededToOpen = 256 << 10
	if free, unknown := diskspace.Free(dir); unknown == nil && free < neededToOpen && !database.IsReadOnly(err) {
		return fmt.Errorf("%w; the disk is full, so make room, and the same command goes on", err)
	}
	return err
}

// OpenExisting is Open where there is an archive that can be written to,
// OpenToRead where it cannot, and an error where there is none.
func OpenExisting(ctx context.Context, dir string) (*Archive, error) {
	if !isArchive(dir) {
		return nil, notAnArchive(dir)
	}
	a, err := Open(ctx, dir)
	if database.IsReadOnly(err) {
		return OpenToRead(ctx, dir)
	}
	return a, err
}

func isArchive(dir string) bool {
	return slices.ContainsFunc([]string{indexName, warcsDir}, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return !errors.Is(err, fs.ErrNotExist)
	})
}

// OpenToRead opens an archive without changing it, even beside a harvest or on a
// read-only medium.
func OpenToRead(ctx context.Context, dir string) (a *Archive, err error) {
	if !isArchive(dir) {
		return nil, notAnArchive(dir)
	}
	a = &Archive{dir: dir}
	if a.index, err = openIndexToRead(ctx, filepath.Join(dir, indexName)); err != nil {
		return nil, fmt.Errorf("opening the archive %s: %w", dir, err)
	}
	if a.ledger, err = openLedger(ctx, dir, database.ToRead); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the archive %s: %w", dir, err), a.Close())
	}
	return a, nil
}

var errNoFolder = errors.New("it is no folder; an archive in S3 needs --cluster")

func notAnArchive(dir string) error {
	if strings.Contains(dir, "://") {
		return fmt.Errorf("%s: %w", dir, errNoFolder)
	}
	return fmt.Errorf("%s is not an archive: it has no %s; name the folder that was harvested into", dir, indexName)
}

// Close closes the index. Close any Writer first.
func (a *Archive) Close() error {
	if a.backend != nil {
		return nil
	} else if a.ledger == nil {
		return a.index.Close()
	}
	return errors.Join(a.index.Close(), a.ledger.Close())
}

// Dir is the archive's folder, as it was given. For a cluster's it is only a cache.
func (a *Archive) Dir() string { return a.dir }

// TempDir is a place for large things on their way in. The system's own is
// often memory.
func (a *Archive) TempDir() string { return filepath.Join(a.dir, tempDir) }

// QueueDir is where unfinished crawls keep their queues.
func (a *Archive) QueueDir() string { return filepath.Join(a.dir, queuesDir) }

// warcPath returns where a file is once it is finished.
func (a *Archive) warcPath(name string) string { return a.store().Locate(StoredName(name)) }

// warcNames lists the files that are there, finished or not, by their final names.
func (a *Archive) warcNames(ctx context.Context) ([]string, error) {
	names, err := a.store().List(ctx, warcsDir)
	for i := range names {
		names[i] = strings.TrimSuffix(names[i], openSuffix)
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !strings.HasSuffix(name, warcSuffix) }), err
}

func (a *Archive) store() Store {
	if a.backend != nil {
		return a.backend.Store()
	}
	return Folder(a.dir)
}

// openWARC finds a file under either name, even while it is being renamed.
func (a *Archive) openWARC(name string) (file *os.File, size int64, unfinished bool, err error) {
	file, err = os.Open(a.warcPath(name) + openSuffix)
	if unfinished = err == nil; errors.Is(err, fs.ErrNotExist) {
		file, err = os.Open(a.warcPath(name))
	}
	if err != nil {
		return nil, 0, false, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, false, errors.Join(err, file.Close())
	}
	return file, info.Size(), unfinished, nil
}
