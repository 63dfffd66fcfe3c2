package inventory

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
)

// A scan commits after this many sightings, or this long.
const (
	batchSize = 1000
	batchAge  = time.Second
)

// A scan brings some paths of the inventory up to date.
type scan struct {
	*follower
	// A scan of the whole root has seen what was stamped after this sequence.
	began      uint64
	batch      []sighting
	batchBegan time.Time

	public, unclear int
	firstUnclear    string
}

func (f *follower) scan(ctx context.Context, paths []string) (public int, err error) {
	s := scan{follower: f}
	if s.began, err = f.store.lastSequence(); err != nil {
		return 0, err
	}
	for _, start := range paths {
		if err := s.under(ctx, start); err != nil {
			return 0, err
		}
	}
	if err = s.finish(ctx); err == nil && s.unclear > 0 && s.public == 0 && slices.Contains(paths, "") {
		err = errors.New("no file got a clear answer") // as when an origin has not started yet
	}
	return s.public, err
}

func (s *scan) finish(ctx context.Context) error {
	if s.unclear > 0 {
		s.Log.Warn("some paths could not be read and stay as they were until the next scan", "count", s.unclear, "first", s.firstUnclear)
	}
	return s.flush(ctx)
}

// under walks for new files, and then goes through the known ones, which finds
// what vanished without a list of what was seen. In this order, every folder
// is watched before anything in it is looked at.
func (s *scan) under(ctx context.Context, start string) error {
	walk := docroot.Walk{Root: s.Root, Watcher: s.watcher, Unreadable: s.noteUnclear, LeftOut: s.Observer.LeftOut, File: func(path string) error {
		known, _, err := s.store.Get(path)
		if err != nil || known.live() {
			return errors.Join(err, ctx.Err())
		}
		return s.visit(ctx, known)
	}}
	if !s.WalkOff && couldBeFile(start) {
		if err := walk.From(start); err != nil {
			return err
		}
	}
	revisit := func(known Entry) error {
		if !known.live() || known.Order.Sequence > s.began && start == "" {
			return nil
		}
		return s.visit(ctx, known)
	}
	if start == "" {
		return s.store.each("", revisit)
	}
	itself, _, err := s.store.Get(start)
	if err != nil {
		return err
	}
	return errors.Join(revisit(itself), s.store.each(start+"/", revisit))
}

func (s *scan) visit(ctx context.Context, known Entry) error {
	at, err := s.locate(ctx, known)
	if at.listing != nil && (known.Page || !known.live()) {
		return ctx.Err() // pages have their own, slower scan
	}
	seen, _, err := s.lookAt(ctx, known, at, err, nil)
	if errors.Is(err, errUnsteady) {
		return ctx.Err() // its writer is still at work, and the watcher will say so
	}
	return s.note(ctx, known, sighting{Entry: seen}, err)
}

// note takes what a look gave.
func (s *scan) note(ctx context.Context, known Entry, seen sighting, lookErr error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case lookErr != nil:
		s.noteUnclear(known.Path, lookErr)
		return nil
	case seen.Deleted:
		s.Observer.LeftOut(known.Path, seen.why)
	default:
		s.public++
	}
	if seen.restamp || known.changedIn(seen.Entry, s.store.wall()) || known.live() && seen.Entry != known {
		if s.batch = append(s.batch, seen); len(s.batch) == 1 {
			s.batchBegan = time.Now()
		}
	}
	if len(s.batch) >= batchSize || len(s.batch) > 0 && time.Since(s.batchBegan) > batchAge {
		return s.flush(ctx)
	}
	return nil
}

func (s *scan) noteUnclear(path string, err error) {
	if s.unclear++; s.unclear == 1 {
		s.firstUnclear = Target(path).RequestURI() + ": " + err.Error()
	}
}

func (s *scan) flush(ctx context.Context) error {
	err := s.commit(ctx, s.batch)
	s.batch = s.batch[:0]
	return err
}
