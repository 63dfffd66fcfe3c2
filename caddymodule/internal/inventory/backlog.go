package inventory

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// Changes are taken once none has come for quietTime, or after maxDelay.
	quietTime = 100 * time.Millisecond
	maxDelay  = 3 * time.Second
	// More paths than this become one scan of the whole root.
	maxBacklog = 20_000
)

// backlog holds the paths that wait for a look. One goroutine takes them.
type backlog struct {
	arrived chan struct{}
	hurry   chan struct{}

	mu    sync.Mutex
	paths map[string]bool
	// These close when the waiting paths, and the taken ones, are done.
	waiting, taken chan struct{}
}

func newBacklog() *backlog {
	return &backlog{arrived: make(chan struct{}, 1), hurry: make(chan struct{}, 1), paths: map[string]bool{}}
}

func (b *backlog) add(path string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if path == "" || len(b.paths) >= maxBacklog {
		b.paths = map[string]bool{"": true}
	} else if !b.paths[""] {
		b.paths[path] = true
	}
	if b.waiting == nil {
		b.waiting = make(chan struct{})
	}
	nudge(b.arrived)
}

func nudge(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// take waits for paths, and lets a burst of them end. Its caller must call
// done when they have been dealt with.
func (b *backlog) take(ctx context.Context) (paths []string, done func()) {
	select {
	case <-b.arrived:
		b.awaitQuiet(ctx)
	case <-ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	taken := b.waiting
	if taken == nil {
		return nil, func() {}
	}
	paths = slices.Sorted(maps.Keys(b.paths))
	b.paths, b.waiting, b.taken = map[string]bool{}, nil, taken
	return paths, func() { close(taken) }
}

func (b *backlog) awaitQuiet(ctx context.Context) {
	for deadline := time.Now().Add(maxDelay); time.Now().Before(deadline); {
		select {
		case <-b.arrived:
		case <-time.After(quietTime):
			return
		case <-b.hurry:
			return
		case <-ctx.Done():
			return
		}
	}
}

// drained returns a channel that closes when all paths added so far are done.
// At least one path must have been added.
func (b *backlog) drained() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting == nil {
		return b.taken
	}
	nudge(b.hurry)
	return b.waiting
}
