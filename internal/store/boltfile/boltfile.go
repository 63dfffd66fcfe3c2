// Package boltfile makes a bbolt database fit to live inside a web server: damage
// to it is an error, not a panic or a hang, and its size does not become the process's.
package boltfile

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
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
	bolt  *bolt.DB
	reads atomic.Uint64

	// A panic as a transaction begins or commits leaves bbolt's locks held for
	// good. That ends usable, and nobody may wait for those locks any more.
	usable context.Context
	giveUp context.CancelCauseFunc
	// gate keeps readers from such a wait without the cost of a goroutine.
	gate sync.Mutex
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
	usable, giveUp := context.WithCancelCause(context.Background())
	return &DB{bolt: db, usable: usable, giveUp: giveUp}, nil
}

// Path returns the name of the file.
func (db *DB) Path() string { return db.bolt.Path() }

// Sync writes out what was committed without a sync.
func (db *DB) Sync() error { return db.bolt.Sync() }

// Close releases the file, unless bbolt was given up on: then it stays mapped
// and locked until the process ends.
func (db *DB) Close() error {
	if err := db.await(db.bolt.Close); !errors.Is(err, ErrDamaged) {
		return err
	}
	return nil
}

// View runs a read-only transaction.
func (db *DB) View(fn func(*bolt.Tx) error) error {
	if db.reads.Add(1)%readsPerTrim == 0 {
		db.Trim()
	}
	return db.view(fn)
}

// Update runs a read-write transaction.
func (db *DB) Update(fn func(*bolt.Tx) error) error {
	defer db.Trim()
	// Not bbolt's Update, whose rollback after a panic reads the damage again.
	var tx *bolt.Tx
	err := db.await(func() (err error) {
		tx, err = db.bolt.Begin(true)
		return err
	})
	if err != nil {
		return err
	}
	if err := guarded(func() error { return fn(tx) }); err != nil {
		_ = db.await(tx.Rollback) // the first error says more
		return err
	}
	return db.await(tx.Commit)
}

// Trim hands the pages back at once, for a reader that has been through many.
func (db *DB) Trim() {
	// A transaction keeps the mapping in place. If there can be none, the
	// database is closed or given up on.
	_ = db.view(func(tx *bolt.Tx) error {
		if tx.Size() > smallFile {
			releasePages(db.bolt.Info().Data, uintptr(tx.Size()))
		}
		return nil
	})
}

func (db *DB) view(fn func(*bolt.Tx) error) error {
	var tx *bolt.Tx
	db.gate.Lock()
	err := db.step(func() (err error) {
		tx, err = db.bolt.Begin(false)
		return err
	})
	db.gate.Unlock()
	if err != nil {
		return err
	}
	defer db.endRead(tx)
	return guarded(func() error { return fn(tx) })
}

func (db *DB) endRead(tx *bolt.Tx) {
	if db.gate.TryLock() {
		defer db.gate.Unlock()
		_ = db.step(tx.Rollback) // what was read stands
		return
	}
	// Whoever holds the gate may be waiting for a writer that waits for tx.
	go func() { _ = db.step(tx.Rollback) }()
}

// step makes a call that takes bbolt's locks, and gives up on bbolt if it panics.
func (db *DB) step(call func() error) error {
	if db.usable.Err() != nil {
		return context.Cause(db.usable)
	}
	err := guarded(call)
	if errors.Is(err, ErrDamaged) {
		db.giveUp(err)
	}
	return err
}

// await is step, but returns as soon as anyone gives up on bbolt.
func (db *DB) await(call func() error) error {
	done := make(chan error, 1)
	go func() { done <- db.step(call) }()
	select {
	case err := <-done:
		return err
	case <-db.usable.Done():
		return context.Cause(db.usable)
	}
}

func guarded(call func() error) (err error) {
	defer recoverDamage(&err, debug.SetPanicOnFault(true))
	return call()
}

// recoverDamage also takes the fault of reading past the end of a file that was cut off.
func recoverDamage(err *error, panickedOnFault bool) {
	debug.SetPanicOnFault(panickedOnFault)
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("%w: %v", ErrDamaged, cause)
	}
}
