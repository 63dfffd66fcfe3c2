package tracker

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
	maxPaths = 20_000
	// wholeRoot is the path that stands for all.
	wholeRoot = ""
)

// A pathSet has a bounded size. Its zero value is empty.
type pathSet struct{ paths map[string]bool }

func (s *pathSet) add(path string) {
	switch {
	case path == wholeRoot || len(s.paths) >= maxPaths:
		s.paths = map[string]bool{wholeRoot: true}
	case s.paths == nil:
		s.paths = map[string]bool{path: true}
	case !s.paths[wholeRoot]:
		s.paths[path] = true
	}
}

func (s *pathSet) take() []string {
	paths := slices.Sorted(maps.Keys(s.paths))
	s.paths = nil
	return paths
}

// A round is one piece of a worker's work, for which others can wait.
type round struct {
	done chan struct{}
	err  error
}

func newRound() *round { return &round{done: make(chan struct{})} }

func (r *round) finish(err error) {
	r.err = err
	close(r.done)
}

// wait gives up when the caller's context ends, or the worker's.
func (r *round) wait(ctx, worker context.Context) error {
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return ctx.Err()
	case <-worker.Done():
		return worker.Err()
	}
}

func nudge(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// backlog holds the paths that wait for a look. One goroutine takes them.
type backlog struct {
	arrived, hurry chan struct{}

	mu          sync.Mutex
	paths       pathSet
	next        *round
	lastArrival time.Time
}

func newBacklog() *backlog {
	return &backlog{arrived: make(chan struct{}, 1), hurry: make(chan struct{}, 1), next: newRound()}
}

func (b *backlog) add(path string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.paths.add(path)
	b.lastArrival = time.Now()
	nudge(b.arrived)
}

// keep leaves paths for whenever the next round is.
func (b *backlog) keep(paths []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, path := range paths {
		b.paths.add(path)
	}
}

// flush returns a round that begins as soon as it can, and after this call.
func (b *backlog) flush() *round {
	b.mu.Lock()
	defer b.mu.Unlock()
	nudge(b.hurry)
	return b.next
}

func (b *backlog) quietFor() time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Since(b.lastArrival)
}

// take waits for the next round, which its caller must finish. It lets a burst of paths end.
func (b *backlog) take(ctx context.Context) ([]string, *round) {
	select {
	case <-b.arrived:
		b.awaitQuiet(ctx)
	case <-b.hurry:
	case <-ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	taken := b.next
	b.next = newRound()
	return b.paths.take(), taken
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
