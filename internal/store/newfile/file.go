// Package newfile makes files and folders that get their names only once they are
// whole. It never replaces one that exists.
package newfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A File is being written, and must be closed. On Linux it has no name meanwhile,
// so not even a kill leaves it behind.
type File struct {
	file *os.File
	// temporary is its name for now, where it must have one.
	temporary string
}

// Create begins a file on the disk that has the folder dir.
func Create(dir string) (*File, error) {
	if file, err := openUnnamed(dir); err == nil {
		return &File{file: file}, nil
	}
	file, err := os.CreateTemp(dir, "sheaf-*.part")
	if err != nil {
		return nil, fmt.Errorf("cannot write into the folder %s: %w", dir, errors.Unwrap(err))
	}
	_ = file.Chmod(0o644) // not every file system has modes
	return &File{file: file, temporary: file.Name()}, nil
}

func (f *File) Write(p []byte) (int, error) { return f.file.Write(p) }

// Publish syncs the file and gives it a name on the same disk.
func (f *File) Publish(name string) error {
	if err := f.file.Sync(); err != nil {
		return err
	}
	if err := checkFree(name); err != nil {
		return err
	}
	if f.temporary == "" {
		return linkUnnamed(f.file, name)
	}
	if err := f.file.Close(); err != nil {
		return err
	}
	return os.Rename(f.temporary, name)
}

// Close discards a file that was not published.
func (f *File) Close() {
	_ = f.file.Close() // what is kept has been synced
	if f.temporary != "" {
		_ = os.Remove(f.temporary) // it is gone if it was published
	}
}

func checkFree(name string) error {
	_, err := os.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return fmt.Errorf("%s exists; remove it, or choose another name", name)
}

// Write makes a file of what write writes, unless that fails.
func Write(name string, write func(io.Writer) error) error {
	if err := checkFree(name); err != nil {
		return err
	}
	file, err := Create(filepath.Dir(name))
	if err != nil {
		return err
	}
	defer file.Close()
	if err := write(file); err != nil {
		return err
	}
	return file.Publish(name)
}
