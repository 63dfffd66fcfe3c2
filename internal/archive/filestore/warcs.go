package filestore

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// WARCs opens an archive's WARC files. A name is a file's path under the folder
// warcs, without OpenSuffix.
type WARCs interface {
	Open(name string) (File, error)
	// Stat returns a file's size, and whether it is still being written.
	Stat(name string) (size int64, unfinished bool, err error)
	// Locate returns where a file is once it is finished.
	Locate(name string) string
	Store() Store
}

// A File is an open WARC file.
type File interface {
	io.ReaderAt
	io.Closer
	Name() string
}

// ListWARCs returns the sorted names of a Store's WARC files, finished or not.
func ListWARCs(ctx context.Context, store Store) ([]string, error) {
	names, err := store.List(ctx, WARCsDir)
	if err != nil {
		return nil, err
	}
	for i := range names {
		names[i] = strings.TrimSuffix(names[i], OpenSuffix)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, WARCSuffix) })
	slices.Sort(names)
	return slices.Compact(names), nil
}

// LocalWARCs are those in an archive's folder.
type LocalWARCs struct {
	Folder Folder
	// Published, if not nil, has the files that the folder lacks. It is set for a draft.
	Published WARCs
}

// Store implements WARCs.
func (l LocalWARCs) Store() Store { return l.Folder }

// Locate implements WARCs.
func (l LocalWARCs) Locate(name string) string { return l.Folder.Locate(StoredName(name)) }

// Open implements WARCs.
func (l LocalWARCs) Open(name string) (File, error) {
	file, _, _, err := l.OpenLocal(name)
	if errors.Is(err, fs.ErrNotExist) && l.Published != nil {
		return l.Published.Open(name)
	}
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Stat implements WARCs.
func (l LocalWARCs) Stat(name string) (size int64, unfinished bool, err error) {
	file, size, unfinished, err := l.OpenLocal(name)
	if err != nil {
		return 0, false, err
	}
	return size, unfinished, file.Close()
}

// OpenLocal finds a file with or without OpenSuffix, even while it is being renamed.
func (l LocalWARCs) OpenLocal(name string) (file *os.File, size int64, unfinished bool, err error) {
	file, err = os.Open(l.Locate(name) + OpenSuffix)
	unfinished = err == nil
	if errors.Is(err, fs.ErrNotExist) {
		file, err = os.Open(l.Locate(name))
	}
	if err != nil {
		return nil, 0, false, err
	}
	info, err := file.Stat()
	if err != nil {
		return nil, 0, false, errors.Join(err, file.Close())
	}
	return file, info.Size(), unfinished, nil
}

// SharedWARCs returns those in a cluster's Store, all of which are finished.
func SharedWARCs(store Store, attempt Attempt) WARCs {
	return sharedWARCs{store, func(try func(context.Context) error) error { return attempt(context.Background(), try) }}
}

type sharedWARCs struct {
	store   Store
	attempt func(try func(context.Context) error) error
}

func (s sharedWARCs) Store() Store { return s.store }

func (s sharedWARCs) Locate(name string) string { return s.store.Locate(StoredName(name)) }

func (s sharedWARCs) Open(name string) (File, error) {
	return &rangeReader{store: s.store, name: StoredName(name), attempt: s.attempt}, nil
}

func (s sharedWARCs) Stat(name string) (size int64, unfinished bool, err error) {
	err = s.attempt(func(ctx context.Context) (err error) {
		size, err = s.store.Size(ctx, StoredName(name))
		return err
	})
	return size, false, err
}
