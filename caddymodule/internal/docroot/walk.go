package docroot

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
)

// A Walk visits what may be listed. It reads folders a few names at a time, so
// its memory does not depend on their size.
type Walk struct {
	Root *Root
	// Watcher, if not nil, learns of each folder before it is read.
	Watcher *Watcher
	// File is called for each candidate, which Admit may yet refuse. Its
	// error ends the walk.
	File func(path string) error
	// Unreadable is told of what had to be passed over.
	Unreadable func(path string, err error)
	// LeftOut is told of the folders, symlinks and special files that Admit refuses.
	LeftOut func(path string, why error)
}

// From walks a folder, or visits a single file.
func (w Walk) From(start string) error {
	found, err := w.Root.Admit(start)
	switch {
	case Gone(err):
		w.LeftOut(start, err)
		return nil
	case err != nil && start == "":
		return err
	case err != nil:
		w.Unreadable(start, err)
		return nil
	}
	if w.Watcher != nil {
		w.Watcher.add(found)
	}
	if !found.Info.IsDir() {
		return w.File(start)
	}
	return w.folder(start)
}

func (w Walk) folder(name string) error {
	dir, err := w.Root.Open(name)
	if err != nil {
		return w.passOver(name, err)
	}
	defer dir.Close()
	for {
		entries, err := dir.ReadDir(512)
		for _, entry := range entries {
			if err := w.entry(path.Join(name, entry.Name()), entry.Type()); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return w.passOver(name, err)
		}
	}
}

func (w Walk) entry(name string, mode fs.FileMode) error {
	if mode.IsRegular() {
		return w.File(name)
	}
	return w.From(name)
}

func (w Walk) passOver(name string, err error) error {
	if name == "" {
		return err
	}
	w.Unreadable(name, err)
	return nil
}

var errHasFile = errors.New("there is a file")

// IsEmpty reports whether the root has nothing but folders and dotfiles, as in the
// middle of a deployment, or when its volume is not mounted.
func (r *Root) IsEmpty() bool {
	if r.Dir == "" {
		return false
	}
	// The separator makes it follow a root that is a symlink.
	top := r.Dir + string(filepath.Separator)
	err := filepath.WalkDir(top, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == top:
			return nil //nolint:nilerr // what cannot be read holds nothing to list
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || name == r.Private):
			return fs.SkipDir
		case entry.IsDir() || strings.HasPrefix(entry.Name(), "."):
			return nil
		}
		return errHasFile
	})
	return err == nil
}
