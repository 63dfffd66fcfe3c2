package docroot

import (
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/fsnotify/fsnotify"
)

// A Watcher reports paths that may have changed, among the folders that a Walk
// has shown it. It can miss changes, so it does not replace rescans.
type Watcher struct {
	root    *Root
	changed func(path string)
	log     *slog.Logger
	events  *fsnotify.Watcher // nil if the system has none to give
	done    chan struct{}
	warn    sync.Once

	mu sync.Mutex
	// paths maps resolved folders and link targets to the paths that reach them.
	paths    map[string][]string
	rootInfo fs.FileInfo
}

// Watch starts a Watcher, which calls changed from a goroutine of its own.
func Watch(root *Root, changed func(path string), log *slog.Logger) *Watcher {
	w := &Watcher{root: root, changed: changed, log: log, done: make(chan struct{}), paths: map[string][]string{}}
	w.rootInfo, _ = os.Stat(root.Dir) // CheckRoot notices when it appears
	var err error
	if w.events, err = fsnotify.NewWatcher(); err != nil {
		w.failed(err)
		close(w.done)
		return w
	}
	go w.run()
	return w
}

// Close stops the Watcher and waits for its last call.
func (w *Watcher) Close() {
	if w.events != nil {
		_ = w.events.Close() // nothing was written
	}
	<-w.done
}

// CheckRoot reports the whole root as changed if another folder has taken its
// place, which no watch inside it can see.
func (w *Watcher) CheckRoot() {
	info, err := os.Stat(w.root.Dir)
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.rootInfo = nil
	} else if !os.SameFile(info, w.rootInfo) {
		w.rootInfo = info
		for resolved := range w.paths {
			w.forget(resolved)
		}
		w.changed("")
	}
}

func (w *Watcher) add(found File) {
	if w.events == nil || !found.Info.IsDir() && found.Target == "" {
		return
	}
	resolved, err := filepath.EvalSymlinks(w.root.OSPath(found.Path))
	if err != nil {
		return // it has just gone, and its parent will say so
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !slices.Contains(w.paths[resolved], found.Path) {
		w.paths[resolved] = append(w.paths[resolved], found.Path)
	}
	if found.Info.IsDir() {
		if err := w.events.Add(resolved); errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EMFILE) {
			w.failed(err)
		}
	}
}

func (w *Watcher) failed(err error) {
	w.warn.Do(func() {
		w.log.Warn("cannot watch every folder, so some changes are found only by the next rescan; on Linux, raise the limits with: sysctl fs.inotify.max_user_watches=1048576 fs.inotify.max_user_instances=1024", "error", err)
	})
}

func (w *Watcher) forget(resolved string) {
	delete(w.paths, resolved)
	_ = w.events.Remove(resolved) // it may be gone already
}

func (w *Watcher) run() {
	defer close(w.done)
	for {
		select {
		case event, open := <-w.events.Events:
			if !open {
				return
			}
			w.handle(event)
		case _, open := <-w.events.Errors:
			if !open {
				return
			}
			w.changed("") // events were lost
		}
	}
}

func (w *Watcher) handle(event fsnotify.Event) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, dir := range w.paths[filepath.Dir(event.Name)] {
		name := filepath.Base(event.Name)
		if name == htaccess {
			w.changed(dir)
		} else if file := path.Join(dir, name); w.root.Rules.whyLeftOut(file) == "" {
			w.changed(file)
		}
	}
	aliases := w.paths[event.Name]
	for _, alias := range aliases {
		w.changed(alias)
	}
	switch {
	case len(aliases) == 0:
	case event.Has(fsnotify.Rename):
		// Watches below a moved folder would go on reporting their old names.
		for resolved := range w.paths {
			if below, err := filepath.Rel(event.Name, resolved); err == nil && filepath.IsLocal(below) {
				w.forget(resolved)
			}
		}
	case event.Has(fsnotify.Remove):
		w.forget(event.Name)
	}
}
