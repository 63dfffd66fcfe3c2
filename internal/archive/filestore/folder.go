package filestore

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Folder is the Store at a path, which may be shared over a network.
type Folder string

const partSuffix = ".part"

// Locate implements Store.
func (f Folder) Locate(name string) string { return filepath.Join(string(f), filepath.FromSlash(name)) }

// ReadAt implements Store.
func (f Folder) ReadAt(_ context.Context, name string, p []byte, offset int64) (int, error) {
	file, err := os.Open(f.Locate(name))
	if err != nil {
		return 0, err
	}
	defer file.Close()
	return file.ReadAt(p, offset)
}

// Size implements Store.
func (f Folder) Size(_ context.Context, name string) (int64, error) {
	info, err := os.Stat(f.Locate(name))
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// Put implements Store.
func (f Folder) Put(_ context.Context, name, file string) error {
	target := f.Locate(name)
	source, err := os.Open(file)
	if err != nil {
		return err
	}
	defer source.Close()
	sourceInfo, err := source.Stat()
	if err != nil {
		return err
	}
	if targetInfo, err := os.Stat(target); err == nil && os.SameFile(sourceInfo, targetInfo) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	if err := copyAndCheck(target+partSuffix, source); err != nil {
		_ = os.Remove(target + partSuffix) // it may never have been created
		return err
	}
	return Move(target+partSuffix, target)
}

func copyAndCheck(path string, source io.Reader) error {
	target, err := os.Create(path)
	if err != nil {
		return err
	}
	defer target.Close()
	sent, kept := crc32.NewIEEE(), crc32.NewIEEE()
	size, err := io.Copy(target, io.TeeReader(source, sent))
	if err != nil {
		return err
	}
	if err := target.Sync(); err != nil {
		return err
	}
	if _, err := io.Copy(kept, io.NewSectionReader(target, 0, size)); err != nil {
		return err
	}
	if kept.Sum32() != sent.Sum32() {
		return fmt.Errorf("%s does not read back as it was written; check its disk", path)
	}
	return target.Close()
}

// Remove implements Store.
func (f Folder) Remove(_ context.Context, name string) error {
	for _, path := range []string{f.Locate(name) + partSuffix, f.Locate(name)} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// List implements Store.
func (f Folder) List(_ context.Context, folder string) ([]string, error) {
	var names []string
	err := fs.WalkDir(os.DirFS(f.Locate(folder)), ".", func(name string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err == nil && !entry.IsDir() && !strings.HasSuffix(name, partSuffix) {
			names = append(names, name)
		}
		return err
	})
	return names, err
}
