package readingroom

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/archive/search"
)

const (
	followInterval = time.Minute
	// A search waits this long for an update, and not at all for one that is older.
	maxWait = 8 * time.Second
)

// A follower is a search.Engine that keeps its Index up to date while harvests add to the archive.
type follower struct {
	index  *search.Index
	wanted chan struct{}

	mu sync.Mutex
	// pass is the update that is running, or else the next.
	pass *pass
}

type pass struct {
	began time.Time
	ended chan struct{}
	err   error
}

// newFollower returns a follower, whose Run must be called.
func newFollower(x *search.Index) *follower {
	return &follower{index: x, wanted: make(chan struct{}, 1), pass: &pass{ended: make(chan struct{})}}
}

// Run updates at once, before each search and every minute, until ctx ends. It
// tells failed of each new kind of failure.
func (f *follower) Run(ctx context.Context, options search.UpdateOptions, failed func(error)) {
	var reported string
	for ctx.Err() == nil {
		f.mu.Lock()
		p := f.pass
		p.began = time.Now()
		f.mu.Unlock()
		_, p.err = f.index.Update(ctx, options)
		if p.err != nil && ctx.Err() == nil && !errors.Is(p.err, search.ErrBusy) && p.err.Error() != reported {
			reported = p.err.Error()
			failed(p.err)
		}
		f.mu.Lock()
		f.pass = &pass{ended: make(chan struct{})}
		f.mu.Unlock()
		close(p.ended)
		select {
		case <-ctx.Done():
		case <-f.wanted:
		case <-time.After(followInterval):
		}
	}
}

// Search implements search.Engine. It waits for a short update, but not for a long one.
func (f *follower) Search(ctx context.Context, r search.Request) (*search.Results, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	partial := !f.catchUp(ctx)
	results, err := f.index.Search(ctx, r)
	if err == nil {
		results.Partial = partial
	}
	return results, err
}

// Skipped implements search.Engine.
func (f *follower) Skipped(ctx context.Context) iter.Seq2[search.Skipped, error] {
	return f.index.Skipped(ctx)
}

// catchUp waits for an update that begins after it is called, since one that is
// running may have missed the latest captures.
func (f *follower) catchUp(ctx context.Context) (done bool) {
	ctx, cancel := context.WithTimeout(ctx, maxWait)
	defer cancel()
	for range 2 {
		f.mu.Lock()
		p, began := f.pass, f.pass.began
		f.mu.Unlock()
		if !began.IsZero() && time.Since(began) > maxWait {
			return false
		}
		select {
		case f.wanted <- struct{}{}:
		default:
		}
		select {
		case <-ctx.Done():
			return false
		case <-p.ended:
		}
		done = p.err == nil || errors.Is(p.err, search.ErrReadOnly)
		if began.IsZero() {
			break
		}
	}
	return done
}
