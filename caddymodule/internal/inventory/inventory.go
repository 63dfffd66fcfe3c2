// Package inventory stores what a site has published, and when each part of it
// last changed.
//
// It promises that a list from the time that Now told holds every change
// committed since. To keep that promise it stamps a change when it commits it,
// not when the file was written.
//
// An Inventory may be shared between goroutines.
package inventory

import (
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/sheaf-archive/sheaf/internal/store/boltfile"
	"github.com/sheaf-archive/sheaf/internal/web/stateheader"
)

// ErrInUse means that a state folder is open elsewhere.
var ErrInUse = errors.New("another process is using it")

// Inventory is the database in a state folder, and the clock that stamps its entries.
type Inventory struct {
	db  *boltfile.DB
	dir string
	id  string
	// stateID is id, and after a restore a new ending.
	stateID string
	gaps    []stateheader.Gap
	wall    func() time.Time

	// mu is held from choosing a stamp until it is committed, so Now can
	// never tell a time that is later than an invisible change.
	mu       sync.Mutex
	clock    int64
	whole    atomic.Bool
	earliest atomic.Int64
	policy   atomic.Int64
	revision atomic.Uint64
	// restored is the last sequence of a backup whose entries have yet to be stamped anew, or 0.
	restored atomic.Uint64

	closing sync.Mutex // held while parts of the change list are closed
}

// Open opens or makes the inventory in dir, which must exist.
func Open(dir string) (*Inventory, error) { return open(dir, time.Now) }

func open(dir string, wall func() time.Time) (*Inventory, error) {
	db, err := boltfile.Open(filepath.Join(dir, "inventory.db"), &bolt.Options{Timeout: time.Second})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, ErrInUse
	}
	if err != nil {
		return nil, err
	}
	inv := &Inventory{db: db, dir: dir, wall: wall}
	for _, step := range []func() error{inv.prepareFormat, inv.load, inv.beginRun} {
		if err := step(); err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	return inv, nil
}

// Close releases the state folder.
func (inv *Inventory) Close() error {
	err := inv.reseal(func(*bolt.Tx) error { return nil })
	if errors.Is(err, boltfile.ErrDamaged) {
		err = nil // whoever met the damage has reported it
	}
	return errors.Join(err, inv.db.Close())
}

func (inv *Inventory) prepareFormat() error {
	var version int64
	err := inv.db.View(func(tx *bolt.Tx) error {
		if meta := bucketMeta.in(tx); meta != nil {
			version = number(meta, keyVersion)
		}
		return nil
	})
	switch {
	case err != nil || version == formatVersion:
		return err
	case version == 0:
		return inv.db.Update(create)
	case version == 1:
		return inv.migrateFromVersion1()
	}
	return fmt.Errorf("it has format %d, and this Sheaf reads format %d; upgrade Sheaf", version, formatVersion)
}

func create(tx *bolt.Tx) error {
	if bucketMeta.in(tx) != nil {
		return fmt.Errorf("%w: it has no format version", boltfile.ErrDamaged)
	}
	if err := createBuckets(tx); err != nil {
		return err
	}
	meta := bucketMeta.in(tx)
	return errors.Join(setNumber(meta, keyVersion, formatVersion), meta.Put([]byte(keyID), []byte(rand.Text())))
}

func (inv *Inventory) load() error {
	return inv.db.View(func(tx *bolt.Tx) error {
		meta := bucketMeta.in(tx)
		inv.id, inv.clock = string(meta.Get([]byte(keyID))), number(meta, keyClock)
		inv.stateID = inv.id + string(meta.Get([]byte(keyRestores)))
		inv.whole.Store(meta.Get([]byte(keyEarliest)) != nil)
		inv.earliest.Store(number(meta, keyEarliest))
		inv.policy.Store(number(meta, keyPolicy))
		inv.restored.Store(uint64(number(meta, keyRestored)))
		return nil
	})
}

// Whole reports whether a first scan has ever been finished.
func (inv *Inventory) Whole() bool { return inv.whole.Load() }

// Earliest returns a time before which there is no datestamp. It is fixed once
// the inventory is whole.
func (inv *Inventory) Earliest() time.Time { return time.Unix(inv.earliest.Load(), 0) }

// Now returns a time that no later change can be stamped before. It never goes
// back, even across a restart with the system clock set back.
func (inv *Inventory) Now() (time.Time, error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	var err error
	if inv.wall().Unix() > inv.clock {
		err = inv.tick(func(*bolt.Tx, int64) error { return nil })
	}
	return time.Unix(inv.clock, 0), err
}

// tick advances the clock in the same transaction as fn. The caller holds mu.
func (inv *Inventory) tick(fn func(tx *bolt.Tx, now int64) error) error {
	now := max(inv.clock, inv.wall().Unix())
	err := inv.db.Update(func(tx *bolt.Tx) error {
		return errors.Join(setNumber(bucketMeta.in(tx), keyClock, now), fn(tx, now))
	})
	if err == nil {
		inv.clock = now
	}
	return err
}

// A Policy sums up the rules that decide which names may be listed. It is never 0.
type Policy int64

// Obeys reports whether the inventory is whole and fit to be listed under a policy.
func (inv *Inventory) Obeys(policy Policy) bool {
	return inv.Whole() && inv.policy.Load() == int64(policy) && inv.restored.Load() == 0
}

// SuspendPolicy notes that entries may now be committed which the last policy forbids.
func (inv *Inventory) SuspendPolicy() error {
	inv.policy.Store(0)
	return inv.db.Update(func(tx *bolt.Tx) error { return setNumber(bucketMeta.in(tx), keyPolicy, 0) })
}

// MarkWhole notes that every entry obeys a policy, and that no restored one has its old datestamp.
func (inv *Inventory) MarkWhole(policy Policy) error {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	earliest := inv.earliest.Load()
	err := inv.tick(func(tx *bolt.Tx, now int64) error {
		if !inv.Whole() {
			earliest = now
			if first, _ := bucketOrder.in(tx).Cursor().First(); first != nil {
				earliest = orderOf(first).Stamp
			}
		}
		meta := bucketMeta.in(tx)
		return errors.Join(setNumber(meta, keyEarliest, earliest), setNumber(meta, keyPolicy, int64(policy)), setNumber(meta, keyRestored, 0))
	})
	if err != nil {
		return err
	}
	inv.earliest.Store(earliest)
	inv.policy.Store(int64(policy))
	inv.restored.Store(0)
	inv.whole.Store(true)
	return nil
}

// Revision changes whenever an entry appears or goes.
func (inv *Inventory) Revision() uint64 { return inv.revision.Load() }
