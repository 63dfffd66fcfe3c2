package tracker

import (
	"context"
	"errors"
	"log/slog"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
)

// scanDepth says how much a scan asks of the site.
type scanDepth int

const (
	// superficial probes only the files that have changed on disk.
	superficial scanDepth = iota
	// unattended is thorough, but for what would reach another server.
	unattended
	thorough
	// deleting is thorough, and commits that a file has gone.
	deleting
)

// A scan brings some files of the inventory up to date.
type scan struct {
	f     *follower
	depth scanDepth
	batch batch
	// A scan of the whole root has seen what was stamped after this sequence.
	began uint64
}

func newScan(f *follower, depth scanDepth) *scan {
	return &scan{f: f, depth: depth, batch: batch{f: f}}
}

func (s *scan) run(ctx context.Context, paths []string) (err error) {
	if len(paths) == 0 {
		return nil
	}
	if s.began, err = s.f.inventory.LastSequence(); err != nil {
		return err
	}
	for _, start := range paths {
		if err = s.under(ctx, start); err != nil {
			break
		}
	}
	// What was seen before an outage holds.
	return errors.Join(asOutage(err), s.batch.flush(ctx))
}

// under walks for new files, and then goes through the known ones, which finds
// what vanished without a list of what was seen. In this order, every folder
// is watched before anything in it is looked at.
func (s *scan) under(ctx context.Context, start string) error {
	if err := s.walk(ctx, start); err != nil {
		return err
	}
	if start == wholeRoot {
		return s.f.inventory.EachEntry("", func(known inventory.Entry) error {
			if known.Order.Sequence > s.began {
				return nil
			}
			return s.revisit(ctx, known)
		})
	}
	itself, err := s.f.inventory.Get(start)
	if err != nil {
		return err
	}
	if err := s.revisit(ctx, itself); err != nil {
		return err
	}
	return s.f.inventory.EachEntry(start+"/", func(known inventory.Entry) error { return s.revisit(ctx, known) })
}

func (s *scan) walk(ctx context.Context, start string) error {
	visitIfNew := func(path string) error {
		known, err := s.f.inventory.Get(path)
		if err != nil || known.Live() || !sitepath.CouldBeFile(path) {
			return errors.Join(err, ctx.Err())
		}
		return s.visit(ctx, known, inventory.Unpublished)
	}
	switch {
	case !sitepath.CouldBeFile(start) || s.f.Root.Dir == "":
		return nil
	case s.f.Listing != SitemapsOnly:
		walk := docroot.Walk{Root: s.f.Root, Watcher: s.f.files.watcher, Unreadable: s.noteUnclear, LeftOut: s.f.Observer.LeftOut, File: visitIfNew}
		return walk.From(start)
	case start != wholeRoot:
		return visitIfNew(start)
	}
	return s.f.inventory.EachName(visitIfNew)
}

// revisit looks at a path that has an entry, if it has.
func (s *scan) revisit(ctx context.Context, known inventory.Entry) error {
	var excluded error
	switch {
	case known.Page:
		excluded = s.f.Root.ExcludesPage(sitepath.FileOf(known.Path))
	case known.Deleted:
		excluded = s.f.Root.Excludes(known.Path)
	}
	switch {
	case excluded != nil:
		return s.note(ctx, known, gone(known, excluded), nil)
	case !known.Live() || !sitepath.CouldBeFile(known.Path):
		return nil
	}
	return s.visit(ctx, known, inventory.Unpublished)
}

// visit looks at a file, if it is to be listed. Its caller may know of a
// publication that the file's own path does not show.
func (s *scan) visit(ctx context.Context, known inventory.Entry, byAlias inventory.Publication) error {
	s.f.files.unsettled.release(known.Path)
	file, err := s.f.admit(ctx, known.Path)
	switch {
	case errors.Is(err, errUnsteady):
		return s.holdUnsettled(ctx, known.Path, file)
	case known.Page && err != nil:
		return ctx.Err() // a page has no file, and is left to checks
	case docroot.Gone(err):
		return s.note(ctx, known, gone(known, err), nil)
	case err != nil:
		return s.note(ctx, known, look{}, err)
	}
	s.f.files.vanished.remove(known.Path)
	published := known
	if published.Publication, err = s.f.publicationOf(known, byAlias); err != nil {
		return err
	}
	signature := docroot.SignatureOf(file.Info)
	if !s.f.lists(published) {
		return s.leaveUnpublished(known.Path, signature)
	}
	if !s.probes(published, signature) {
		return s.batch.add(ctx, known, inventory.Sighting{Entry: published})
	}
	l, err := s.f.lookAtFile(ctx, published, file, fileRequest{site: s.f.site})
	hasChangedUnseen := known.Live() && signature != known.Signature && !known.Unreadable
	switch {
	case errors.Is(err, errUnsteady):
		return s.holdUnsettled(ctx, known.Path, file)
	case err != nil && !endsScan(err) && hasChangedUnseen:
		s.noteUnclear(known.Path, err)
		return s.batch.add(ctx, known, unreadable(published))
	case err == nil && l.isRefused() && s.isRecent(signature):
		// Nothing has shown that this is no outage.
		s.f.files.noteDoubtful(known.Path, false)
	}
	return s.note(ctx, known, l, err)
}

func (s *scan) holdUnsettled(ctx context.Context, path string, file docroot.File) error {
	s.f.files.unsettled.hold(path, docroot.SignatureOf(file.Info).Age(), s.f.files.isUrgent())
	return ctx.Err()
}

// probes reports whether the site is to be asked for a file.
func (s *scan) probes(known inventory.Entry, signature docroot.Signature) bool {
	if s.depth >= thorough || s.depth == unattended && !s.f.files.proxied.Load() {
		return true
	}
	if known.Live() {
		return signature != known.Signature
	}
	return s.isRecent(signature)
}

// isRecent reports whether a file may have changed since the last rescan.
func (s *scan) isRecent(signature docroot.Signature) bool {
	return signature.Age() < 2*s.f.Rescan+docroot.TimeGranularity
}

// leaveUnpublished sees whether a link leads to the file under another name.
func (s *scan) leaveUnpublished(path string, signature docroot.Signature) error {
	s.f.Observer.LeftOut(path, ErrUnpublished)
	if s.depth < thorough && !s.isRecent(signature) {
		return nil
	}
	for _, alias := range sitepath.PathsTo(path) {
		publication, err := s.f.inventory.PublicationOf(alias)
		if err == nil && publication != inventory.Unpublished {
			err = s.f.inventory.AddPending(alias)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// note takes what a look gave.
func (s *scan) note(ctx context.Context, known inventory.Entry, l look, lookErr error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case endsScan(lookErr):
		return lookErr
	case lookErr != nil:
		s.noteUnclear(known.Path, lookErr)
		return nil
	case l.hasVanished() && known.Live() && s.depth != deleting:
		s.f.files.vanished.add(known.Path)
		return nil
	case l.why != nil:
		s.f.Observer.LeftOut(known.Path, l.why)
	}
	return s.batch.add(ctx, known, l.Sighting)
}

func (s *scan) noteUnclear(path string, err error) {
	s.f.files.noteDoubtful(path, true)
	s.f.notices.say(topicFiles, slog.LevelWarn, "some files cannot be read, and will be tried again", "first", sitepath.Shown(path), "error", err)
}
