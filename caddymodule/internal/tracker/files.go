package tracker

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

// A fileWorker looks at files as they change, and at those that are newly linked or named.
type fileWorker struct {
	f         *follower
	watcher   *docroot.Watcher // nil if nothing is walked
	backlog   *backlog
	vanished  vanished
	unsettled unsettled

	// The first scan has walked the root, and has also followed the links.
	walked  bool
	scanned atomic.Bool
	// proxied says that a probe of a file has gone to another server, which is
	// then asked about unchanged files only when a harvester comes.
	proxied atomic.Bool
	// waiters counts the requests that are waiting, for which nothing is put off.
	waiters     atomic.Int64
	probeAllNow chan *round

	mu           sync.Mutex
	failure      error // of the last round
	failingSince time.Time
	lastRound    time.Time
	lastProbeAll time.Time
	// doubtful has what the next check tries again, and hasFailures says that some of it gave no clear answer.
	doubtful    pathSet
	hasFailures bool
}

func newFileWorker(f *follower) *fileWorker {
	w := &fileWorker{f: f, backlog: newBacklog(), probeAllNow: make(chan *round), lastProbeAll: time.Now()}
	if f.Listing != SitemapsOnly && f.Root.Dir != "" {
		w.watcher = docroot.Watch(f.Root, w.backlog.add, f.Log)
	}
	w.backlog.keep([]string{wholeRoot})
	w.backlog.flush()
	return w
}

func (w *fileWorker) close() {
	if w.watcher != nil {
		w.watcher.Close()
	}
}

// isUrgent reports whether a list depends on the looks that are being made.
func (w *fileWorker) isUrgent() bool { return w.waiters.Load() > 0 || !w.f.inventory.Whole() }

func (w *fileWorker) work(ctx context.Context) {
	for ctx.Err() == nil {
		paths, r := w.backlog.take(ctx)
		err := w.update(ctx, paths)
		if err == nil {
			err = w.settleVanished(ctx)
		}
		w.noteRound(err)
		w.f.report(ctx, err)
		r.finish(err)
	}
}

func (w *fileWorker) update(ctx context.Context, paths []string) error {
	began := time.Now()
	s := newScan(w.f, thorough)
	err := s.run(ctx, paths)
	if err != nil {
		w.backlog.keep(paths)
	} else {
		w.walked = w.walked || slices.Contains(paths, wholeRoot)
		err = s.resolvePending(ctx)
	}
	if len(paths) > 0 {
		w.f.Observer.Scanned("files", time.Since(began), err)
	}
	if err == nil && w.walked && !w.scanned.Swap(true) {
		w.f.Log.Info("scanned the site", "root", w.f.Root.Dir, "took", time.Since(began).Round(time.Millisecond).String())
	}
	return err
}

// settleVanished commits the deletions that can be trusted by now.
func (w *fileWorker) settleVanished(ctx context.Context) error {
	if w.vanished.isEmpty() {
		return nil
	}
	live, err := w.f.inventory.CountLive()
	if err != nil {
		return err
	}
	paths, err := w.vanished.release(circumstances{
		root: w.f.Root, live: live, urgent: w.isUrgent(), quietFor: w.backlog.quietFor(),
	})
	if err != nil || len(paths) == 0 {
		return err
	}
	s := newScan(w.f, deleting)
	if err := s.run(ctx, paths); err != nil {
		w.backlog.keep(paths)
		return err
	}
	return s.resolvePending(ctx)
}

func (w *fileWorker) noteRound(err error) {
	if errors.Is(err, docroot.ErrNoRoot) {
		w.vanished.noteEmptyRoot()
	} else if err == nil {
		w.vanished.noteSoundRoot()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.lastRound = time.Now()
	if w.failure == nil {
		w.failingSince = w.lastRound
	}
	w.failure = err
}

func (w *fileWorker) lastFailure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failure
}

// outage returns the ErrOutage that the last round met, if any.
func (w *fileWorker) outage() error {
	if err := w.lastFailure(); errors.Is(err, ErrOutage) {
		return err
	}
	return nil
}

// keepTime starts the rounds that no change to a file announces.
func (w *fileWorker) keepTime(ctx context.Context) {
	for wait.For(ctx, time.Second) == nil {
		w.noticeChanges()
		if !w.vanished.isEmpty() || w.isRetryDue() {
			w.backlog.flush()
		}
	}
}

func (w *fileWorker) noticeChanges() {
	if w.watcher != nil {
		w.watcher.CheckRoot()
	}
	for _, path := range w.unsettled.takeDue(w.isUrgent()) {
		w.backlog.add(path)
	}
}

// isRetryDue doubles the pause after a failed round, up to that between rescans.
func (w *fileWorker) isRetryDue() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.failure != nil && time.Since(w.lastRound) >= min(w.lastRound.Sub(w.failingSince), w.f.Rescan)
}

// rescan runs beside the backlog, so that a long one delays no watched change.
func (w *fileWorker) rescan(ctx context.Context) {
	for {
		r, depth := newRound(), unattended
		select {
		case <-time.After(w.f.Rescan):
		case r = <-w.probeAllNow:
			depth = thorough
		case <-ctx.Done():
			return
		}
		if !w.scanned.Load() {
			r.finish(nil)
			continue
		}
		began := time.Now()
		err := newScan(w.f, depth).run(ctx, []string{wholeRoot})
		w.f.report(ctx, err)
		w.f.Observer.Scanned("files", time.Since(began), err)
		w.backlog.flush()
		r.finish(err)
	}
}

// How long a list waits for files that are being written, or for a probe of all.
const (
	settlePatience   = docroot.TimeGranularity + time.Second
	probeAllPatience = 5 * time.Second
	pollInterval     = 50 * time.Millisecond
)

// catchUp returns when what has been noticed is committed, but for files that are being written.
func (w *fileWorker) catchUp(ctx context.Context) error {
	w.waiters.Add(1)
	defer w.waiters.Add(-1)
	return w.roundsUntil(ctx, w.vanished.isEmpty)
}

// roundsUntil runs at least one, and more until a condition holds or patience ends.
func (w *fileWorker) roundsUntil(ctx context.Context, isDone func() bool) error {
	var deadline time.Time
	for {
		w.noticeChanges()
		if err := w.backlog.flush().wait(ctx, w.f.life); err != nil {
			return err
		}
		if deadline.IsZero() {
			deadline = time.Now().Add(settlePatience)
		}
		if isDone() || time.Now().After(deadline) {
			return nil
		}
		if err := wait.For(ctx, pollInterval); err != nil {
			return err
		}
	}
}

// refresh brings the files up to date for a list.
func (w *fileWorker) refresh(ctx context.Context) error {
	w.waiters.Add(1)
	defer w.waiters.Add(-1)
	w.retryDoubtful()
	if err := w.lookForUnwatchedChanges(ctx); err != nil {
		return err
	}
	return w.settle(ctx)
}

// settle is catchUp, but also waits for files that are being written. Those that
// go on changing are stamped as unreadable, so that harvesters hear of them.
func (w *fileWorker) settle(ctx context.Context) error {
	w.waiters.Add(1)
	defer w.waiters.Add(-1)
	err := w.roundsUntil(ctx, func() bool { return w.vanished.isEmpty() && len(w.unsettled.paths()) == 0 })
	if err != nil {
		return err
	}
	return w.f.markUnreadable(ctx, w.unsettled.paths()...)
}

// lookForUnwatchedChanges makes up for the probes that rescans spare another
// server, and for a watcher where there is none.
func (w *fileWorker) lookForUnwatchedChanges(ctx context.Context) error {
	if w.watcher == nil && w.f.Root.Dir != "" {
		if err := newScan(w.f, superficial).run(ctx, []string{wholeRoot}); err != nil {
			return err
		}
	}
	w.mu.Lock()
	isDue := w.proxied.Load() && time.Since(w.lastProbeAll) >= w.f.Rescan
	if isDue {
		w.lastProbeAll = time.Now()
	}
	w.mu.Unlock()
	if !isDue {
		return nil
	}
	patience, cancel := context.WithTimeout(ctx, probeAllPatience)
	defer cancel()
	r := newRound()
	select {
	case w.probeAllNow <- r:
		_ = r.wait(patience, w.f.life) // it has been reported, and a witness will tell of an outage
	case <-patience.Done():
	}
	return ctx.Err()
}

func (w *fileWorker) noteDoubtful(path string, failed bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.doubtful.add(path)
	w.hasFailures = w.hasFailures || failed
}

func (w *fileWorker) someFailed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.hasFailures
}

func (w *fileWorker) retryDoubtful() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.hasFailures {
		w.f.notices.end(topicFiles)
	}
	w.hasFailures = false
	w.backlog.keep(w.doubtful.take())
}
