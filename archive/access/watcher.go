package access

import (
	"context"
	"fmt"
	"sync"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
)

// Of returns the closures that are stored in an archive, as they are now.
func Of(ctx context.Context, a *archive.Archive) (*Rules, error) {
	history, err := History(ctx, a)
	if err != nil {
		return nil, err
	}
	rules := &Rules{}
	for _, d := range history {
		if d.InForce() {
			rules.add(d.Target, Closure{Until: d.Until})
		}
	}
	return rules, nil
}

// A Watcher is [Of] for a program that asks at every request. It may be shared between goroutines.
type Watcher struct {
	archive *archive.Archive

	mu      sync.Mutex
	version int64
	stored  *Rules
	// joined is stored with more.
	more, joined *Rules
}

// NewWatcher returns a Watcher that has read nothing yet.
func NewWatcher(a *archive.Archive) *Watcher { return &Watcher{archive: a} }

// Current returns the archive's closures together with more, which may be nil. The
// result is the same pointer until either changes.
func (w *Watcher) Current(ctx context.Context, more *Rules) (*Rules, error) {
	version, err := decisions.Version(ctx, archivestore.Of(w.archive).Journal)
	if err != nil {
		return nil, fmt.Errorf("reading the archive's closures: %w", err)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	isStale := version != w.version
	if isStale {
		stored, err := Of(ctx, w.archive)
		if err != nil {
			return nil, err
		}
		w.stored = stored
		w.version = version
	}
	if isStale || more != w.more {
		w.more = more
		w.joined = w.stored.With(more)
	}
	return w.joined, nil
}
