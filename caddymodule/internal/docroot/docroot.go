// Package docroot decides which files under a site's root may be listed at
// all, walks them and watches them. Whether the site serves a file to the
// public is not its question.
//
// Paths are relative to the root and use slashes; "" is the root itself.
package docroot

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// The answers of Admit that are certain. Any other error may pass.
var (
	ErrMissing = errors.New("no such file")
	ErrLeftOut = errors.New("left out of lists")
)

// Root is a site's folder. It may be a symlink that a deployment swaps, so it
// is resolved afresh whenever that matters.
type Root struct {
	// Dir is empty for a site without files.
	Dir   string
	Rules Rules
	// Private is a folder that is never admitted, wherever it lies.
	Private string
}

// File is an admitted regular file or folder.
type File struct {
	Path string
	Info fs.FileInfo // of what any symlinks lead to
	// Target is the file's own path, if Path reaches it through a symlink
	// and it lies inside the root.
	Target string
}

// OSPath returns the name by which the system knows a path.
func (r *Root) OSPath(file string) string { return filepath.Join(r.Dir, filepath.FromSlash(file)) }

// Admit checks every step from the root to a path.
func (r *Root) Admit(file string) (File, error) {
	if why := r.Rules.whyLeftOut(file); why != "" {
		return File{}, why
	} else if r.Dir == "" {
		return File{}, ErrMissing
	}
	// A root that is away for a moment must not look like deleted files.
	info, err := os.Stat(r.Dir)
	if err != nil || !info.IsDir() {
		return File{}, fmt.Errorf("the root %s is not a folder that can be read: %w", r.Dir, errors.Join(err, fs.ErrInvalid))
	}
	var (
		above   []fs.FileInfo
		at      = r.Dir
		linked  bool
		private fs.FileInfo
	)
	for name := range strings.FieldsFuncSeq(file, func(c rune) bool { return c == '/' }) {
		above, at = append(above, info), at+string(filepath.Separator)+name
		if info, err = os.Lstat(at); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			linked = true
			info, err = os.Stat(at)
		}
		if err != nil {
			return File{}, classify(err)
		}
		if info.IsDir() && private == nil {
			private, _ = os.Stat(r.Private) // if it is not there, no folder is it
		}
		if info.IsDir() && os.SameFile(info, private) {
			return File{}, stateFolder
		} else if info.IsDir() && slices.ContainsFunc(above, sameAs(info)) {
			return File{}, loop
		}
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return File{}, special // opening a FIFO or a device could hang
	}
	found := File{Path: file, Info: info}
	if linked {
		found.Target, err = r.admitTarget(at)
	}
	return found, err
}

func (r *Root) admitTarget(link string) (string, error) {
	target, err := filepath.EvalSymlinks(link)
	if err != nil {
		return "", classify(err)
	}
	if _, private := within(r.Private, target); private {
		return "", stateFolder
	}
	inside, found := within(r.Dir, target)
	switch {
	case found && !r.Rules.leavesOut(inside):
		return inside, nil
	case !found && r.Rules.FollowSymlinks && !r.Rules.leavesOut(filepath.Base(target)):
		return "", nil
	case !found && !r.Rules.FollowSymlinks:
		return "", outside
	}
	return "", ToUnlisted
}

// within returns the path of a resolved file from dir, if it lies there.
func within(dir, resolved string) (string, bool) {
	resolvedDir, err := filepath.EvalSymlinks(dir)
	if dir == "" || err != nil {
		return "", false
	}
	relative, err := filepath.Rel(resolvedDir, resolved)
	return filepath.ToSlash(relative), err == nil && filepath.IsLocal(relative)
}

func sameAs(a fs.FileInfo) func(fs.FileInfo) bool {
	return func(b fs.FileInfo) bool { return os.SameFile(a, b) }
}

func classify(err error) error {
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.ENAMETOOLONG):
		return ErrMissing
	case errors.Is(err, syscall.ELOOP):
		return loop
	case errors.Is(err, fs.ErrPermission):
		return unreadable
	}
	return err
}

// Gone reports whether an error from Admit is a certain no.
func Gone(err error) bool { return errors.Is(err, ErrMissing) || errors.Is(err, ErrLeftOut) }

// Open opens a file for reading. It does not hang if the file has just become
// a FIFO.
func (r *Root) Open(file string) (*os.File, error) {
	return os.OpenFile(r.OSPath(file), os.O_RDONLY|syscall.O_NONBLOCK, 0)
}
