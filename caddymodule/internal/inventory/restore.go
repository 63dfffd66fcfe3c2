package inventory

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/internal/web/stateheader"
)

// A state that was restored from a backup has forgotten changes which harvesters
// have had. Two things show that.
//
// The seal is an empty file that is replaced at each start and stop. The database
// knows its name and when it was made, and after files are copied back, one of
// those is wrong. A snapshot of a whole disk keeps them right, but leaves a gap.

const (
	sealPrefix = "seal-"
	maxGaps    = 32
)

// Gaps returns the latest times between the last that the state told and its next start.
func (inv *Inventory) Gaps() []stateheader.Gap { return inv.gaps }

// StateID returns a random name, which changes when the state is made anew or restored.
func (inv *Inventory) StateID() string { return inv.stateID }

// IsRestored reports whether an entry still has the datestamp that it had in a backup.
func (inv *Inventory) IsRestored(e Entry) bool {
	return e.Listed() && e.Order.Sequence <= inv.restored.Load()
}

// WasRestored reports whether any entry may be IsRestored.
func (inv *Inventory) WasRestored() bool { return inv.restored.Load() != 0 }

func (inv *Inventory) beginRun() error {
	intact, err := inv.sealIsIntact()
	if err != nil {
		return err
	}
	restored := !intact && inv.Whole()
	if restored {
		// So that all marks from the lost time lie before what follows.
		time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	}
	err = inv.reseal(func(tx *bolt.Tx) error {
		if restored {
			return errors.Join(inv.noteGap(tx), inv.noteRestore(tx))
		}
		return inv.noteGap(tx)
	})
	if err != nil {
		return err
	}
	return inv.load()
}

func (inv *Inventory) noteRestore(tx *bolt.Tx) error {
	meta := bucketMeta.in(tx)
	return errors.Join(
		meta.Put([]byte(keyRestores), []byte("-"+rand.Text()[:8])),
		setNumber(meta, keyRestored, int64(bucketOrder.in(tx).Sequence())),
		setNumber(meta, keyChangesFrom, max(inv.clock, inv.wall().Unix())),
		bucketParts.clear(tx),
		bucketClosed.clear(tx),
	)
}

func (inv *Inventory) noteGap(tx *bolt.Tx) error {
	meta := bucketMeta.in(tx)
	_ = json.Unmarshal(meta.Get([]byte(keyGaps)), &inv.gaps) // there are none at first
	now := inv.wall().Unix()
	if inv.clock == 0 || now <= inv.clock+1 {
		return nil
	}
	inv.gaps = append(inv.gaps[max(0, len(inv.gaps)-maxGaps+1):], stateheader.Gap{After: time.Unix(inv.clock, 0), Before: time.Unix(now, 0)})
	encoded, err := json.Marshal(inv.gaps)
	if err != nil {
		return err
	}
	return errors.Join(meta.Put([]byte(keyGaps), encoded), setNumber(meta, keyClock, now))
}

// seals returns the names of the files in the folder that look like a seal.
func (inv *Inventory) seals() (names []string, err error) {
	files, err := os.ReadDir(inv.dir)
	for _, file := range files {
		if strings.HasPrefix(file.Name(), sealPrefix) {
			names = append(names, file.Name())
		}
	}
	return names, err
}

func (inv *Inventory) describeSeal(name string) (string, error) {
	born, err := birthTime(filepath.Join(inv.dir, name))
	return fmt.Sprint(name, " ", born), err
}

func (inv *Inventory) sealIsIntact() (bool, error) {
	var expected string
	err := inv.db.View(func(tx *bolt.Tx) error {
		expected = string(bucketMeta.in(tx).Get([]byte(keySeal)))
		return nil
	})
	if err != nil || expected == "" {
		return true, err
	}
	names, err := inv.seals()
	if err != nil || len(names) != 1 {
		return false, err
	}
	actual, err := inv.describeSeal(names[0])
	return actual == expected, err
}

// reseal replaces the seal, and commits that together with also.
func (inv *Inventory) reseal(also func(*bolt.Tx) error) error {
	return inv.db.Update(func(tx *bolt.Tx) error {
		if err := also(tx); err != nil {
			return err
		}
		seal, err := inv.replaceSeal()
		if err != nil {
			return err
		}
		return bucketMeta.in(tx).Put([]byte(keySeal), []byte(seal))
	})
}

func (inv *Inventory) replaceSeal() (description string, err error) {
	old, err := inv.seals()
	if err != nil {
		return "", err
	}
	name := sealPrefix + rand.Text()[:8]
	if err := os.WriteFile(filepath.Join(inv.dir, name), nil, 0o600); err != nil {
		return "", err
	}
	for _, other := range old {
		if err := os.Remove(filepath.Join(inv.dir, other)); err != nil {
			return "", err
		}
	}
	// Or a power cut could pass for a restore.
	if dir, err := os.Open(inv.dir); err == nil {
		_, _ = dir.Sync(), dir.Close() // not every system can sync a folder
	}
	return inv.describeSeal(name)
}

func changeTime(name string) (int64, error) {
	info, err := os.Stat(name)
	if err != nil {
		return 0, err
	}
	return docroot.SignatureOf(info).Changed, nil
}
