package filestore

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
)

// Move renames a file, creating the folders that it needs, and syncs them.
func Move(from, to string) error {
	dir := filepath.Dir(to)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return errors.Join(SyncDir(dir), SyncDir(filepath.Dir(dir)), SyncDir(filepath.Dir(filepath.Dir(dir))))
}

// SyncDir makes the names in a folder survive a power cut.
func SyncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot, and does not need to
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// SyncFile makes the content of a file survive a power cut.
func SyncFile(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
