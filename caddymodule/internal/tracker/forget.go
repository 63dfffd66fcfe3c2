package tracker

import (
	"errors"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
)

// Names are those to forget or to release. Glob counts only if Path names nothing.
type Names struct {
	Path string
	Glob string
}

// Forget removes entries and their kept answers. Those that are live are withheld until Release.
func (t *Tracker) Forget(names Names) (inventory.Forgotten, error) {
	if names.Path != "" {
		done, err := t.forget([]string{names.Path}, "")
		if err != nil || done != (inventory.Forgotten{}) || names.Glob == "" {
			return done, err
		}
	}
	var paths []string
	err := t.inventory.EachEntry("", func(e inventory.Entry) error {
		if (docroot.Globs{names.Glob}).Cover(sitepath.FileOf(e.Path)) {
			paths = append(paths, e.Path)
		}
		return nil
	})
	if err != nil {
		return inventory.Forgotten{}, err
	}
	return t.forget(paths, names.Glob)
}

func (t *Tracker) forget(paths []string, glob string) (inventory.Forgotten, error) {
	done, err := t.inventory.Forget(paths, glob)
	for _, path := range paths {
		err = errors.Join(err, t.answers.Remove(path))
	}
	return done, err
}

// Release lets withheld names be listed again. A glob releases what the very same glob withheld.
func (t *Tracker) Release(names Names) (done inventory.Forgotten, err error) {
	rescan := names.Path
	if names.Path != "" {
		done, err = t.inventory.Release(names.Path)
	}
	if err == nil && done.Withheld == 0 && names.Glob != "" {
		rescan = wholeRoot
		done, err = t.inventory.ReleaseGlob(names.Glob)
	}
	if err != nil || done.Withheld == 0 {
		return done, err
	}
	err = t.inventory.RequeueNames()
	if f := t.follower.Load(); f != nil {
		f.files.backlog.add(rescan)
	}
	return done, err
}
