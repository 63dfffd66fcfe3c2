// Package docroot decides which files under a site's root may be listed at
// all, walks them and watches them. Whether the site serves a file to the
// public is not its question.
//
// Paths are relative to the root and use slashes; "" is the root itself.
package docroot

import (
	"cmp"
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

// ErrNoRoot means that nothing can be said of any file.
var ErrNoRoot = errors.New("is not a folder that can be read")

// Root is a site's folder. It may be a symlink that a deployment swaps, so it
// is resolved afresh whenever that matters.
type Root struct {
	// Dir is empty for a site without files.
	Dir   string
	Rules Rules
	// Private is a folder that is never admitted, wherever it lies.
	Private string

	htaccess htaccessCache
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
	}
	found, err := r.descend(file)
	if err != nil {
		return File{}, err
	}
	if !found.Info.IsDir() {
		if err := r.checkFile(file, found); err != nil {
			return File{}, err
		}
	}
	if found.linked {
		found.Target, err = r.admitTarget(r.OSPath(file), found.Info)
	}
	return found.File, err
}

// Excludes returns the rule that is against a file which may no longer exist, or nil.
func (r *Root) Excludes(file string) error {
	if why := cmp.Or(r.Rules.whyLeftOut(file), r.Rules.whyFileLeftOut(file)); why != "" {
		return why
	}
	if found, _ := r.descend(file); found.closed && !r.Rules.Include.Cover(file) {
		return closedFolder
	}
	return nil
}

// ExcludesPage returns the rule that is against a URL's path, or nil.
func (r *Root) ExcludesPage(page string) error {
	if why := r.Rules.whyLeftOut(page); why != "" && why != Script {
		return why
	}
	return nil
}

func (r *Root) checkFile(file string, found descent) error {
	if !found.Info.Mode().IsRegular() {
		return special // opening a FIFO or a device could hang
	}
	if why := r.Rules.whyFileLeftOut(file); why != "" {
		return why
	}
	if found.closed && !r.Rules.Include.Cover(file) {
		return closedFolder
	}
	return nil
}

// A descent is what the way from the root to a path has shown.
type descent struct {
	File
	// linked says that a step is a symlink, and closed that .htaccess closes a folder above the path.
	linked, closed bool
}

func (r *Root) descend(file string) (descent, error) {
	if r.Dir == "" {
		return descent{}, ErrMissing
	}
	// A root that is away for a moment must not look like deleted files.
	info, err := os.Stat(r.Dir)
	if err != nil || !info.IsDir() {
		return descent{}, fmt.Errorf("the root %s %w: %w", r.Dir, ErrNoRoot, cmp.Or[error](err, syscall.ENOTDIR))
	}
	var (
		d       = descent{File: File{Info: info}}
		above   []fs.FileInfo
		private fs.FileInfo
	)
	for name := range strings.FieldsFuncSeq(file, func(c rune) bool { return c == '/' }) {
		above = append(above, d.Info)
		d.closed = d.closed || d.Info.IsDir() && r.closes(d.Path, d.Info)
		if err := r.step(&d, name); err != nil {
			return d, classify(err)
		}
		if !d.Info.IsDir() {
			continue
		}
		if private == nil {
			private, _ = os.Stat(r.Private) // if it is not there, no folder is it
		}
		if os.SameFile(d.Info, private) {
			return d, stateFolder
		}
		if slices.ContainsFunc(above, sameAs(d.Info)) {
			return d, loop
		}
	}
	return d, nil
}

func (r *Root) step(d *descent, name string) (err error) {
	d.Path = strings.TrimPrefix(d.Path+"/"+name, "/")
	at := r.Dir + string(filepath.Separator) + filepath.FromSlash(d.Path)
	d.Info, err = os.Lstat(at)
	if err == nil && d.Info.Mode()&fs.ModeSymlink != 0 {
		d.linked = true
		d.Info, err = os.Stat(at)
	}
	return err
}

func (r *Root) admitTarget(link string, info fs.FileInfo) (string, error) {
	target, err := filepath.EvalSymlinks(link)
	if err != nil {
		return "", classify(err)
	}
	if _, private := within(r.Private, target); private {
		return "", stateFolder
	}
	leavesOut := r.Rules.leavesOut
	if info.IsDir() {
		leavesOut = func(folder string) bool { return r.Rules.whyLeftOut(folder) != "" }
	}
	inside, found := within(r.Dir, target)
	switch {
	case found && !leavesOut(inside):
		return inside, nil
	case !found && r.Rules.FollowSymlinks && !leavesOut(filepath.Base(target)):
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
