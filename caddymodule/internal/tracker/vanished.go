package tracker

import (
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
)

const (
	// A file may be away for this long, as in a deployment, unless a list is waiting.
	deletionGrace = 5 * time.Second
	// So many files at least, and over half of the site, are a mass deletion. It is
	// believed once the root has been quiet for a time: longer if it was empty, since
	// a generator may then be at work.
	massDeletion             = 10
	massQuiet, emptiedQuiet  = 5 * time.Second, 20 * time.Second
	longestWaitForAQuietRoot = 10 * time.Minute
)

// vanished holds the listed files that have gone, until it is clear that they were deleted.
type vanished struct {
	mu    sync.Mutex
	paths pathSet
	// first is when the first of them went, and changed when the last went or came back.
	first, changed time.Time
	rootWasEmpty   bool
}

func (v *vanished) add(path string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.paths.paths[path] {
		return
	}
	v.changed = time.Now()
	if len(v.paths.paths) == 0 {
		v.first = v.changed
	}
	v.paths.add(path)
}

func (v *vanished) remove(path string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.paths.paths[path] {
		delete(v.paths.paths, path)
		v.changed = time.Now()
	}
}

func (v *vanished) isEmpty() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return len(v.paths.paths) == 0
}

func (v *vanished) noteEmptyRoot() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.rootWasEmpty, v.changed = true, time.Now()
}

func (v *vanished) noteSoundRoot() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.rootWasEmpty = v.rootWasEmpty && len(v.paths.paths) > 0
}

// circumstances decide whether deletions can be trusted.
type circumstances struct {
	root *docroot.Root
	live int64
	// urgent says that a list is waiting.
	urgent bool
	// quietFor is the time since anything under the root has changed.
	quietFor time.Duration
}

// release returns the paths whose deletion is to be committed now, if any.
func (v *vanished) release(c circumstances) ([]string, error) {
	if c.root.IsEmpty() {
		v.noteEmptyRoot()
		return nil, outagef("the root %s is empty", c.root.Dir)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	count := int64(len(v.paths.paths))
	isMost := v.paths.paths[wholeRoot] || 2*count > c.live
	steadyFor := time.Since(v.changed)
	if v.rootWasEmpty || isMost && (count >= massDeletion || v.paths.paths[wholeRoot]) {
		needed := massQuiet
		if v.rootWasEmpty && isMost {
			needed = emptiedQuiet
		}
		if steadyFor < needed || c.quietFor < needed && steadyFor < longestWaitForAQuietRoot {
			return nil, outagef("many files have disappeared from %s, perhaps in a deployment; they count as deleted once the folder has not changed for %s", c.root.Dir, needed)
		}
		return v.paths.take(), nil
	}
	if c.urgent && steadyFor >= quietTime || time.Since(v.first) >= deletionGrace {
		return v.paths.take(), nil
	}
	return nil, nil
}
