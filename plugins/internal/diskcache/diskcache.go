// Package diskcache is a map on disk that forgets what has not been used lately.
//
// It has two generations, each a bbolt file. When the young one fills half of
// the allowance, the old one is deleted and a new one begun; what is read from
// the old one is copied to the young. bbolt never shrinks a file, so this is
// what bounds the size on disk.
//
// Nothing is synced before Close, which would cost more than most results are
// worth. Files that were not closed cannot be trusted, and are thrown away.
package diskcache

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/sheaf-archive/sheaf/internal/store/boltfile"
)

const (
	bucket     = "v1"
	closedMark = "closed"
	maxBatch   = 128 << 10
)

// A Store may be shared between goroutines.
type Store struct {
	dir string
	log *slog.Logger

	mu          sync.RWMutex
	maxBytes    int64
	young, old  *boltfile.DB // young is nil once the store is closed or has failed
	pending     map[string][]byte
	pendingSize int64
}

// Open opens or makes a Store.
func Open(dir string, maxBytes int64, log *slog.Logger) (*Store, error) {
	s := &Store{dir: dir, log: log, maxBytes: maxBytes, pending: map[string][]byte{}}
	if os.Remove(filepath.Join(dir, closedMark)) == nil && s.openFiles() == nil {
		return s, nil
	}
	return s, s.Clear()
}

// Clear begins anew with empty files.
func (s *Store) Clear() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pending, s.pendingSize = map[string][]byte{}, 0
	_ = s.closeFiles() // they are about to be deleted
	if err := errors.Join(os.RemoveAll(s.dir), os.MkdirAll(s.dir, 0o700)); err != nil {
		return err
	}
	if err := s.openFiles(); err != nil {
		return errors.Join(err, s.closeFiles())
	}
	return nil
}

func (s *Store) openFiles() (err error) {
	options := &bolt.Options{NoSync: true, NoGrowSync: true, Timeout: time.Second}
	if s.old, err = boltfile.Open(filepath.Join(s.dir, "old.db"), options); err == nil {
		s.young, err = boltfile.Open(filepath.Join(s.dir, "young.db"), options)
	}
	return err
}

func (s *Store) closeFiles() (err error) {
	for _, db := range []*boltfile.DB{s.young, s.old} {
		if db != nil {
			err = errors.Join(err, db.Sync(), db.Close())
		}
	}
	s.young, s.old = nil, nil
	return err
}

// read fills in the values that are still nil, and returns which it found.
func read(db *boltfile.DB, keys []string, values [][]byte) (found []int) {
	if db == nil || !slices.ContainsFunc(values, func(value []byte) bool { return value == nil }) {
		return nil
	}
	_ = db.View(func(tx *bolt.Tx) error { // an error is a miss
		b := tx.Bucket([]byte(bucket))
		for i := 0; i < len(keys) && b != nil; i++ {
			if values[i] != nil {
				continue
			}
			if values[i] = bytes.Clone(b.Get([]byte(keys[i]))); values[i] != nil {
				found = append(found, i)
			}
		}
		return nil
	})
	return found
}

// Get returns a value for each key, nil for a miss. They must not be changed.
func (s *Store) Get(keys ...string) [][]byte {
	values := make([][]byte, len(keys))
	s.mu.RLock()
	for i, key := range keys {
		values[i] = s.pending[key]
	}
	read(s.young, keys, values)
	aging := read(s.old, keys, values)
	s.mu.RUnlock()
	for _, i := range aging {
		s.Put(keys[i], values[i])
	}
	return values
}

// Put keeps value, unless it would take up much of the store.
func (s *Store) Put(key string, value []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.young == nil || int64(len(value)) > s.maxBytes/16 {
		return
	}
	s.pending[key] = value
	if s.pendingSize += int64(len(key) + len(value)); s.pendingSize < min(maxBatch, s.maxBytes/256) {
		return
	}
	if err := s.flush(); err != nil {
		s.log.Error("the plugin cache is off until the next start", "dir", s.dir, "error", err)
		_ = s.closeFiles() // without its mark, it is thrown away then
	}
}

func (s *Store) flush() error {
	batch := s.pending
	s.pending, s.pendingSize = map[string][]byte{}, 0
	err := s.young.Update(func(tx *bolt.Tx) error {
		b, err := tx.CreateBucketIfNotExists([]byte(bucket))
		for key, value := range batch {
			if err == nil {
				err = b.Put([]byte(key), value)
			}
		}
		return err
	})
	// Short of a half, since the next batch comes on top.
	if err != nil || fileSize(s.young) < s.maxBytes*2/5 {
		return err
	}
	young, old := s.young.Path(), s.old.Path()
	if err := errors.Join(s.closeFiles(), os.Rename(young, old)); err != nil {
		return err
	}
	return s.openFiles()
}

func fileSize(db *boltfile.DB) int64 {
	info, err := os.Stat(db.Path())
	if err != nil {
		return 0
	}
	return info.Size()
}

// Resize sets a new bound, which the files reach as they are replaced.
func (s *Store) Resize(maxBytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.maxBytes = maxBytes
}

// Close saves the store. Afterwards every Get misses.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.young == nil {
		return nil
	}
	if err := errors.Join(s.flush(), s.closeFiles()); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.dir, closedMark), nil, 0o600)
}
