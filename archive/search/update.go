package search

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf-archive/sheaf/archive/internal/extract"
	"github.com/sheaf-archive/sheaf/archive/search/internal/intake"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// ErrBusy means that another update is running. What it has done is searchable.
var ErrBusy = errors.New("another process is bringing the search index up to date")

// DefaultTimeout is how long the parser of one document may take.
const DefaultTimeout = extract.DefaultTimeout

// This many captures may be between planning and writing.
const inFlight = 128

// UpdateOptions may be zero.
type UpdateOptions struct {
	// Wait has Update wait for its turn, rather than fail with ErrBusy.
	Wait bool
	// Signatures are DROID's files, or folders of them, in place of the built-in set.
	Signatures []string
	// Timeout replaces DefaultTimeout.
	Timeout time.Duration
	// Committed, if not nil, is called whenever more has become searchable.
	Committed func(Progress)
}

// Progress counts what one update has committed.
type Progress struct {
	Captures int `json:"captures"`
	// Extracted counts the contents that were new, and Skipped those with a problem.
	Extracted int `json:"extracted"`
	Skipped   int `json:"skipped"`
	// Bytes of the WARC files have been read, of BytesInAll that were new.
	Bytes      int64 `json:"bytes"`
	BytesInAll int64 `json:"-"`
}

// Update indexes the captures with status 200 that the index lacks. It commits
// every few seconds, and after a kill the next goes on from there.
func (x *Index) Update(ctx context.Context, options UpdateOptions) (Progress, error) {
	if x.isReadOnly {
		return Progress{}, ErrReadOnly
	}
	turn := lockOf(x.archive)
	defer turn.Close()
	isOurs, err := turn.TryLock()
	if !isOurs && err == nil && options.Wait {
		isOurs, err = turn.TryLockContext(ctx, lockPoll)
	}
	if database.IsReadOnly(err) {
		return Progress{}, ErrReadOnly
	} else if !isOurs {
		return Progress{}, cmp.Or(err, ErrBusy)
	}
	progress, err := x.update(ctx, options)
	if err != nil {
		err = fmt.Errorf("indexing %s: %w", x.archive.Dir(), explain(err))
	}
	return progress, err
}

func (x *Index) update(ctx context.Context, options UpdateOptions) (Progress, error) {
	if err := database.Migrate(ctx, x.db, migrations); err != nil {
		return Progress{}, err
	}
	p, err := x.newPlanner(ctx)
	if err != nil || p.isIdle() {
		return Progress{}, err
	}
	extractor, err := intake.NewExtractor(x.archive, options.Signatures, options.Timeout)
	if err != nil {
		return Progress{}, err
	}
	defer extractor.Close()

	// Every task goes to the writer, in order. Those with new content go to a reader too.
	ordered, unread := make(chan *task, inFlight), make(chan *task, inFlight)
	w := &writer{Index: x, committed: options.Committed, progress: Progress{BytesInAll: p.newBytes}}
	group, working := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(ordered)
		defer close(unread)
		return p.plan(working, func(t *task) error {
			if t.read != nil {
				unread <- t
			}
			select {
			case ordered <- t:
				return nil
			case <-working.Done():
				return working.Err()
			}
		})
	})
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() error {
			targets := intake.Targets{}
			for t := range unread {
				t.extract(working, extractor, targets)
			}
			return nil
		})
	}
	group.Go(func() error { return w.write(working, ordered) })
	if err := group.Wait(); err != nil {
		return w.progress, err
	}
	return w.progress, errors.Join(p.unreadable, w.finish(ctx, p.imported))
}
