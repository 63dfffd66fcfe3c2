package inventory

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/internal/boltfile"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

// A follower keeps a store in step with one configuration of a site.
type follower struct {
	Source
	store   *store
	backlog *backlog
	watcher *docroot.Watcher

	// life ends when the follower is stopped or replaced.
	life    context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

func follow(s *store, source Source) *follower {
	f := &follower{Source: source, store: s, backlog: newBacklog()}
	f.life, f.cancel = context.WithCancel(context.Background())
	f.watcher = docroot.Watch(source.Root, f.backlog.add, source.Log)
	f.backlog.add("")
	nudge(f.backlog.hurry)
	f.workers.Go(func() { f.workOffBacklog(f.life) })
	f.workers.Go(func() { every(f.life, time.Second, f.watcher.CheckRoot) })
	// Rescans run beside the backlog, so a long one delays no watched change.
	f.workers.Go(func() { every(f.life, source.Rescan, func() { f.rescan(f.life) }) })
	return f
}

func (f *follower) stop() {
	f.cancel()
	f.workers.Wait()
	f.watcher.Close()
}

func every(ctx context.Context, interval time.Duration, do func()) {
	for wait.For(ctx, interval) == nil {
		do()
	}
}

func (f *follower) workOffBacklog(ctx context.Context) {
	for ctx.Err() == nil {
		paths, done := f.backlog.take(ctx)
		started := time.Now()
		public, err := f.scan(ctx, paths)
		if err == nil && slices.Contains(paths, "") {
			err = f.store.markWhole()
			f.Log.Info("scanned the site", "root", f.Root.Dir, "public_files", public, "took", time.Since(started).Round(time.Millisecond).String())
		}
		f.report(ctx, err)
		done()
	}
}

func (f *follower) rescan(ctx context.Context) {
	if !f.store.Whole() {
		f.backlog.add("") // the first scan failed, or is still running
		return
	}
	_, err := f.scan(ctx, []string{""})
	f.report(ctx, err)
}

func (f *follower) report(ctx context.Context, err error) {
	if errors.Is(err, boltfile.ErrDamaged) {
		f.Log.Error("the state is damaged; stop the server and delete its state folder, to have it made anew", "error", err)
	} else if err != nil && ctx.Err() == nil {
		f.Log.Error("a scan failed; nothing is taken as deleted, and it will be tried again", "error", err)
	}
}

func (f *follower) commit(ctx context.Context, sightings []sighting) error {
	overtaken, err := f.store.commit(ctx, sightings)
	for _, path := range overtaken {
		f.backlog.add(path)
	}
	return err
}
