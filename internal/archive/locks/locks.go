// Package locks keeps the processes that share an archive out of each other's way.
// A lock is released when its holder dies.
package locks

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// The names of the locks. Each run also holds one that is named by its token,
// which ends the names of its WARC files.
const (
	// Open is held while the archive is set up, migrated or recovered.
	Open = "open"
	// Import is held for the length of an import.
	Import = "import"
	// Describe is held while the plugins run over the archive.
	Describe = "describe"
	// Journal is held while a file is added to the journal, and while a run begins.
	Journal = "journal"
	// CampaignPrefix begins the name of the lock that a running campaign holds.
	CampaignPrefix = "campaign-"
)

// Run names the lock that is held while the run with an ID lasts.
func Run(id int64) string { return runPrefix + strconv.FormatInt(id, 10) }

const (
	runPrefix    = "run-"
	dirName      = "locks"
	suffix       = ".lock"
	pollInterval = 20 * time.Millisecond
)

// A Locker is a Folder, or a cluster's database.
type Locker interface {
	// Lock waits for a lock. Closing the result releases it.
	Lock(ctx context.Context, name string) (io.Closer, error)
	IsLocked(ctx context.Context, name string) (bool, error)
}

// A Folder has the lock files of a local archive.
type Folder struct{ dir string }

// In returns the locks of the archive in dir.
func In(dir string) Folder { return Folder{filepath.Join(dir, dirName)} }

// Create makes the folder, and the archive's, if need be.
func (f Folder) Create() error { return os.MkdirAll(f.dir, 0o755) }

// File returns a lock that has not been taken yet.
func (f Folder) File(name string) *flock.Flock {
	return flock.New(filepath.Join(f.dir, name+suffix), flock.SetPermissions(0o644))
}

// Lock implements Locker.
func (f Folder) Lock(ctx context.Context, name string) (io.Closer, error) {
	lock := f.File(name)
	if _, err := lock.TryLockContext(ctx, pollInterval); err != nil {
		return nil, err
	}
	if strings.HasPrefix(name, runPrefix) {
		return retiring{lock}, nil
	}
	return lock, nil
}

// A retiring lock is never taken again, so its file is removed.
type retiring struct{ lock *flock.Flock }

func (r retiring) Close() error { return Retire(r.lock) }

// IsLocked implements Locker. It holds a free lock for a moment, and creates no file.
// A lock that cannot be examined counts as free.
func (f Folder) IsLocked(_ context.Context, name string) (bool, error) {
	lock := f.File(name)
	defer lock.Close()
	_, err := os.Stat(lock.Path())
	isFree := true
	if err == nil {
		isFree, err = lock.TryRLock()
	}
	return !isFree && err == nil, nil
}

// Held returns the names of the locks that are held, by this process or another.
func (f Folder) Held() ([]string, error) {
	entries, err := os.ReadDir(f.dir)
	if err != nil {
		return nil, err
	}
	var held []string
	for _, entry := range entries {
		lock := flock.New(filepath.Join(f.dir, entry.Name()))
		isFree, err := lock.TryLock()
		if err := errors.Join(err, lock.Close()); err != nil {
			return nil, err
		}
		if !isFree {
			held = append(held, strings.TrimSuffix(entry.Name(), suffix))
		}
	}
	return held, nil
}

// Retire releases a run's lock and removes its file.
func Retire(lock *flock.Flock) error {
	err := lock.Close()
	if name := filepath.Base(lock.Path()); name == Import+suffix || name == Journal+suffix {
		return err // another process may be waiting for this very file
	}
	if removeErr := os.Remove(lock.Path()); !errors.Is(removeErr, os.ErrNotExist) {
		err = errors.Join(err, removeErr)
	}
	return err
}
