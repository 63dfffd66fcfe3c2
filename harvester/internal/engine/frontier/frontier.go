// Package frontier keeps all that a crawl must remember in one SQLite file: the
// queue of each origin, the order of visits, the URLs seen, and some counters.
//
// Changes are visible at once, and durable from the next Commit. After an error
// a Frontier does nothing and seems empty, and Commit returns that error. It is
// not safe for concurrent use: the scheduler owns it and its lock.
package frontier

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/ncruces/go-sqlite3"
)

// Frontier is an open file. Its parts commit together.
type Frontier struct {
	Queue    *Queue
	Origins  *Origins
	Seen     *Seen
	Counters *Counters
	Notes    *Notes
	Roots    *Roots

	file *file
	lock *flock.Flock
}

// Options say how a frontier is opened.
type Options struct {
	// Discard empties the file first.
	Discard bool
	// Waiting, if not nil, is called if another process has the file. Open then waits for it.
	Waiting func()
}

// Open opens or creates the file at path.
func Open(ctx context.Context, path string, options Options) (*Frontier, error) {
	lock, err := lockFile(ctx, path, options.Waiting)
	if err != nil {
		return nil, err
	}
	f := newFrontier(newFile(path), lock)
	if options.Discard {
		err = f.file.remove()
	}
	if err == nil {
		err = f.file.connect(ctx)
	}
	if err != nil {
		return nil, errors.Join(f.explain(err), f.Close())
	}
	f.Origins.endInterruptedVisits()
	return f, nil
}

func newFrontier(db *file, lock *flock.Flock) *Frontier {
	counters := newCounters(db)
	origins := newOrigins(db, counters)
	return &Frontier{
		Queue:    &Queue{file: db, counters: counters, origins: origins},
		Origins:  origins,
		Seen:     newSeen(db),
		Counters: counters,
		Notes:    &Notes{file: db},
		Roots:    newRoots(db),
		file:     db,
		lock:     lock,
	}
}

func lockFile(ctx context.Context, path string, waiting func()) (*flock.Flock, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(path+".lock", flock.SetPermissions(0o644))
	locked, err := lock.TryLock()
	if locked || err != nil {
		return lock, err
	}
	if waiting != nil {
		waiting()
	}
	_, err = lock.TryLockContext(ctx, 100*time.Millisecond)
	return lock, err
}

func (f *Frontier) explain(err error) error {
	if errors.Is(err, sqlite3.FULL) || errors.Is(err, sqlite3.IOERR) {
		return fmt.Errorf("writing the crawl's queue %s: %w; fix that, then run the same command to resume", f.file.path, err)
	}
	return fmt.Errorf("the crawl's queue %s cannot be used (%w); --restart discards it", f.file.path, err)
}

// Err returns the error that has stopped the Frontier, if any.
func (f *Frontier) Err() error {
	if f.file.err != nil {
		return f.explain(f.file.err)
	}
	return nil
}

// Commit makes all changes durable.
func (f *Frontier) Commit() error {
	f.Counters.save()
	f.file.commit()
	return f.Err()
}

// Close drops the changes that were not committed.
func (f *Frontier) Close() error {
	return errors.Join(f.file.close(), f.lock.Close())
}

// Delete closes the frontier and removes its file.
func (f *Frontier) Delete() error {
	return errors.Join(f.file.close(), f.file.remove(), f.lock.Close())
}
