// Package boltfile makes a bbolt database fit to live inside a web server: damage
// to it is an error and not a panic, and its size does not become the process's.
package boltfile

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync/atomic"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// ErrDamaged is what bbolt would have panicked about.
var ErrDamaged = errors.New("the file is damaged")

// bbolt maps its whole file, and every page that it has once read stays resident.
// So those of a file over this size are handed back to the system's cache after
// each write and every so many reads.
const (
	smallFile    = 16 << 20
	readsPerTrim = 256
)

// DB may be shared between goroutines.
type DB struct {
	*bolt.DB
	reads atomic.Uint64
}

// Open is bolt.Open for a file that only its owner may read.
func Open(path string, options *bolt.Options) (_ *DB, err error) {
	defer recoverDamage(&err, debug.SetPanicOnFault(true))
	db, err := bolt.Open(path, 0o600, options)
	// bbolt has no error of its own for a file that is too short.
	if errors.Is(err, bolterrors.ErrInvalid) || errors.Is(err, bolterrors.ErrChecksum) || strings.Contains(fmt.Sprint(err), "too small") {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	} else if err != nil {
		return nil, err
	}
	return &DB{DB: db}, nil
}

// View runs a read-only transaction.
func (db *DB) View(fn func(*bolt.Tx) error) (err error) {
	defer recoverDamage(&err, debug.SetPanicOnFault(true))
	if db.reads.Add(1)%readsPerTrim == 0 {
		db.trim()
	}
	return db.DB.View(fn)
}

// Update runs a read-write transaction.
func (db *DB) Update(fn func(*bolt.Tx) error) (err error) {
	defer recoverDamage(&err, debug.SetPanicOnFault(true))
	defer db.trim()
	return db.DB.Update(fn)
}

func (db *DB) trim() {
	// A transaction keeps the mapping in place. If there can be none, the
	// database is closed.
	_ = db.DB.View(func(tx *bolt.Tx) error {
		if tx.Size() > smallFile {
			releasePages(db.Info().Data, uintptr(tx.Size()))
		}
		return nil
	})
}

// recoverDamage also takes the fault of reading past the end of a file that was cut off.
func recoverDamage(err *error, panickedOnFault bool) {
	debug.SetPanicOnFault(panickedOnFault)
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %v", ErrDamaged, cause)
	}
}
