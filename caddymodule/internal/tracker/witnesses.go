package tracker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
)

const (
	// How many other files or pages are tried at a time. The next time it is others.
	fileWitnesses, pageWitnesses = 16, 4
	// For this long, further bad news of files meets the same verdict.
	outageMemory = 500 * time.Millisecond
	// With fewer live pages than this, a site of files is up although they are all gone.
	leastPagesForAnOutage = 3
)

// witnesses tell an outage from bad news of a single resource. A backend without
// its database, in maintenance or behind a challenge gives one answer for everything.
type witnesses struct {
	f *follower
	// The paths that answered last.
	soundFile, soundPage atomic.Pointer[string]

	mu                     sync.Mutex
	fileCursor, pageCursor string
	filesDown              error
	filesDownAt            time.Time
}

func (w *witnesses) noteSoundFile(e inventory.Entry) {
	if e.Size < settledSize {
		w.soundFile.Store(&e.Path)
	}
}

func (w *witnesses) noteSoundPage(path string) { w.soundPage.Store(&path) }

// testimony is what some witnesses have shown.
type testimony struct {
	isUp bool
	// asked counts those that were listed as live, and fault is what the last said.
	asked int
	fault error
}

// confirmFiles fails with ErrOutage unless a file other than the suspects
// answers as itself, or else a page. Without a cause, having no witness is no outage.
func (w *witnesses) confirmFiles(ctx context.Context, cause error, suspects ...string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.filesDownAt) < outageMemory {
		return w.filesDown
	}
	files, err := w.askFiles(ctx, suspects)
	if err != nil || files.isUp || cause == nil && files.asked == 0 {
		return asOutage(err)
	}
	if !errors.Is(files.fault, probe.ErrStalled) {
		pages, err := w.askPages(ctx, suspects)
		if err != nil || pages.isUp {
			return asOutage(err)
		}
	}
	w.filesDown, w.filesDownAt = noWitness(cause, files.fault), time.Now()
	return w.filesDown
}

// confirmPages is confirmFiles for pages. A backend may be down while the files beside it are up.
func (w *witnesses) confirmPages(ctx context.Context, cause error, suspects ...string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	pages, err := w.askPages(ctx, suspects)
	if err != nil || pages.isUp {
		return asOutage(err)
	}
	live := pages.asked
	for _, path := range suspects {
		if w.f.inventory.IsLive(path) {
			live++
		}
	}
	homeIsDown := slices.Contains(suspects, sitepath.Home) || w.f.inventory.IsLive(sitepath.Home)
	if live < leastPagesForAnOutage && !homeIsDown && !errors.Is(pages.fault, probe.ErrStalled) {
		files, err := w.askFiles(ctx, suspects)
		if err != nil || files.isUp {
			return asOutage(err)
		}
	}
	return noWitness(cause, pages.fault)
}

func noWitness(cause, fault error) error {
	if cause == nil {
		cause = fault
	}
	return outagef("%w, and the other URLs that were tried fail too", cause)
}

func (w *witnesses) askFiles(ctx context.Context, suspects []string) (t testimony, err error) {
	usual := []string{sitepath.IndexFileOf(sitepath.Home)}
	if last := w.soundFile.Load(); last != nil {
		usual = slices.Compact(append([]string{*last}, usual...))
	}
	if err := t.hear(ctx, usual, suspects, w.askFile); t.isConclusive() || err != nil {
		return t, err
	}
	others, err := w.nextFiles()
	if err == nil {
		err = t.hear(ctx, others, slices.Concat(suspects, usual), w.askFile)
	}
	return t, err
}

// nextFiles goes round the live files.
func (w *witnesses) nextFiles() (paths []string, _ error) {
	const mostEntries = 1000
	for range 2 {
		entries, err := w.f.inventory.EntriesAfter(w.fileCursor, mostEntries)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			if len(paths) == fileWitnesses {
				return paths, nil
			}
			w.fileCursor = e.Path
			if e.Live() && !e.Page && !slices.Contains(paths, e.Path) {
				paths = append(paths, e.Path)
			}
		}
		if len(entries) < mostEntries {
			w.fileCursor = ""
		}
	}
	return paths, nil
}

func (w *witnesses) askPages(ctx context.Context, suspects []string) (t testimony, _ error) {
	candidates := []string{sitepath.Home}
	if last := w.soundPage.Load(); last != nil {
		candidates = append(candidates, *last)
	}
	for range 2 {
		paths, err := w.f.inventory.DynamicAfter(w.pageCursor, pageWitnesses)
		if err != nil {
			return t, err
		}
		candidates, w.pageCursor = append(candidates, paths...), ""
		if len(paths) == pageWitnesses {
			w.pageCursor = paths[len(paths)-1]
		}
	}
	standIns := standIns{f: w.f}
	defer standIns.close()
	err := t.hear(ctx, candidates, suspects, func(ctx context.Context, path string) (bool, error) {
		return w.askPage(ctx, path, &standIns)
	})
	return t, err
}

// errNoWitness is for a path that cannot serve as one.
var errNoWitness = errors.New("it is no witness")

func (t *testimony) isConclusive() bool { return t.isUp || errors.Is(t.fault, probe.ErrStalled) }

func (t *testimony) hear(ctx context.Context, candidates, passOver []string, ask func(context.Context, string) (live bool, fault error)) error {
	for i, path := range candidates {
		if t.isConclusive() {
			break
		}
		if slices.Contains(passOver, path) || slices.Contains(candidates[:i], path) {
			continue
		}
		live, fault := ask(ctx, path)
		switch {
		case endsScan(fault) || ctx.Err() != nil:
			return errors.Join(fault, ctx.Err())
		case fault == nil:
			t.isUp = true
		case !errors.Is(fault, errNoWitness):
			t.fault = fmt.Errorf("for %s %w", sitepath.Shown(path), fault)
			if live {
				t.asked++
			}
		}
	}
	return nil
}

func (w *witnesses) askFile(ctx context.Context, path string) (live bool, fault error) {
	known, err := w.f.inventory.Get(path)
	if err != nil {
		return false, errNoWitness
	}
	// One that has just answered may not be committed yet.
	last := w.soundFile.Load()
	if !known.Live() && (last == nil || *last != path) {
		return false, errNoWitness
	}
	file, err := w.f.Root.Admit(path)
	if endsScan(err) {
		return false, err
	}
	if err != nil || file.Info.IsDir() {
		return false, errNoWitness
	}
	l, err := w.f.askForFile(ctx, known, file, NeedHead)
	switch {
	case errors.Is(err, errUnsteady):
		return false, errNoWitness
	case err != nil:
		return known.Live(), err
	}
	return known.Live(), l.why
}

func (w *witnesses) askPage(ctx context.Context, path string, standIns *standIns) (live bool, fault error) {
	known, err := w.f.inventory.Get(path)
	isDynamic, _ := w.f.inventory.IsDynamic(path) // any damage has just shown
	if err != nil || !isDynamic || known.Live() && !known.Page {
		return false, errNoWitness
	}
	page := newPageLook(w.f, w.f.backend, known, known)
	defer page.close()
	page.ask(ctx)
	if page.outcome == differs {
		page.screen(ctx, standIns)
	}
	return known.Live(), page.fault
}
