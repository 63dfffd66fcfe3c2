package newfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// draftSuffix ends the name of the folder in which a Folder is written.
const draftSuffix = ".sheaf-part"

// A Folder is being written under another name, and must be closed. What a kill
// leaves there is removed when the same folder is next made.
type Folder struct {
	name, draft string
	lock        *flock.Flock
}

// PlaceFor checks that a folder is new or empty. It returns a folder on the disk
// where that will be, for [Create].
func PlaceFor(name string) (string, error) {
	present, err := os.ReadDir(name)
	if errors.Is(err, fs.ErrNotExist) {
		parent := filepath.Dir(filepath.Clean(name))
		return parent, os.MkdirAll(parent, 0o755)
	}
	if err != nil {
		return "", fmt.Errorf("%w; name a new folder", err)
	}
	for _, entry := range present {
		if entry.Name() != draftSuffix {
			return "", fmt.Errorf("%s is not empty; name a new folder", name)
		}
	}
	return name, nil
}

// NewFolder begins a folder that is new or empty.
func NewFolder(name string) (*Folder, error) {
	if _, err := PlaceFor(name); err != nil {
		return nil, err
	}
	name, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	f := &Folder{name: name, draft: draftOf(name)}
	if err := os.MkdirAll(f.draft, 0o755); err != nil {
		return nil, err
	}
	f.lock = flock.New(filepath.Join(f.draft, "lock"))
	isOurs, err := f.lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !isOurs {
		return nil, fmt.Errorf("another process is writing %s; wait for it, or choose another name", name)
	}
	err = os.RemoveAll(f.Dir())
	if err == nil {
		err = os.Mkdir(f.Dir(), 0o755)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// draftOf is beside the folder unless nothing can be moved from there, as into a mounted disk.
func draftOf(name string) string {
	beside, inside := name+draftSuffix, filepath.Join(name, draftSuffix)
	if _, err := os.Stat(beside); err == nil {
		return beside
	}
	if err := os.Mkdir(inside, 0o755); errors.Is(err, fs.ErrNotExist) {
		return beside
	}
	if os.Rename(inside, beside) != nil {
		return inside
	}
	return beside
}

// Dir is where to write its content.
func (f *Folder) Dir() string { return filepath.Join(f.draft, "content") }

// Publish gives the content its place.
func (f *Folder) Publish() error {
	if _, err := PlaceFor(f.name); err != nil {
		return err
	}
	if _, err := os.Lstat(f.name); errors.Is(err, fs.ErrNotExist) {
		return os.Rename(f.Dir(), f.name)
	}
	// A folder that was there keeps its owner and mode.
	entries, err := os.ReadDir(f.Dir())
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := os.Rename(filepath.Join(f.Dir(), entry.Name()), filepath.Join(f.name, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

// Close discards what was not published.
func (f *Folder) Close() {
	_ = os.RemoveAll(f.Dir()) // the next attempt removes what is left
	_ = f.lock.Close()
	_ = os.RemoveAll(f.draft)
}
