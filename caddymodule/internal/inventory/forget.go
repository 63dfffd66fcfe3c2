package inventory

import (
	"bytes"
	"crypto/sha256"
	"slices"

	bolt "go.etcd.io/bbolt"
)

// Forgotten counts the paths that were forgotten, or released.
type Forgotten struct {
	// Deletions were in the lists only as such.
	Deletions int `json:"deletions"`
	// Withheld paths were still live, or are being released.
	Withheld int `json:"withheld"`
}

// withheldKey keeps a name or a glob itself out of the state.
func (inv *Inventory) withheldKey(name string) []byte {
	sum := sha256.Sum256([]byte(inv.id + name))
	return sum[:]
}

func (inv *Inventory) withholds(tx *bolt.Tx, path string) bool {
	return bucketWithheld.in(tx).Get(inv.withheldKey(path)) != nil
}

// Withholds reports whether a path has been forgotten while it was live.
func (inv *Inventory) Withholds(path string) (is bool, err error) {
	err = inv.db.View(func(tx *bolt.Tx) error {
		is = inv.withholds(tx, path)
		return nil
	})
	return is, err
}

// Forget removes entries as if they had never been public. The next scan would
// list a live one again, so it is withheld until it is released, by its path or
// by the glob that is given here.
func (inv *Inventory) Forget(paths []string, glob string) (done Forgotten, err error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	defer inv.revision.Add(1)
	for batch := range slices.Chunk(paths, batchSize) {
		err := updateEach(inv, batch, func(tx *bolt.Tx, path string) error { return inv.forget(tx, path, glob, &done) })
		if err != nil {
			return done, err
		}
	}
	return done, inv.PurgeClosedParts()
}

func (inv *Inventory) forget(tx *bolt.Tx, path, glob string, done *Forgotten) error {
	stored, err := entryAt(tx, path)
	switch {
	case err != nil:
		return err
	case inv.withholds(tx, path):
		done.Withheld++
	case stored.Live():
		done.Withheld++
		if err := bucketWithheld.in(tx).Put(inv.withheldKey(path), inv.withheldKey(glob)); err != nil {
			return err
		}
	case stored.Deleted:
		done.Deletions++
	}
	return withdraw(tx, stored, false)
}

// Release lets a withheld path be listed again.
func (inv *Inventory) Release(path string) (done Forgotten, err error) {
	err = inv.db.Update(func(tx *bolt.Tx) error {
		if inv.withholds(tx, path) {
			done.Withheld++
		}
		return bucketWithheld.in(tx).Delete(inv.withheldKey(path))
	})
	return done, err
}

// ReleaseGlob releases the paths that were withheld by the very same glob.
func (inv *Inventory) ReleaseGlob(glob string) (done Forgotten, err error) {
	err = inv.db.Update(func(tx *bolt.Tx) error {
		digest := inv.withheldKey(glob)
		done.Withheld, err = deleteWhere(bucketWithheld.in(tx), func(_, value []byte) bool { return bytes.Equal(value, digest) })
		return err
	})
	return done, err
}

func deleteWhere(b *bolt.Bucket, unwanted func(key, value []byte) bool) (deleted int, err error) {
	var keys [][]byte // a cursor may skip a key after a deletion
	cursor := b.Cursor()
	for k, v := cursor.First(); k != nil; k, v = cursor.Next() {
		if unwanted(k, v) {
			keys = append(keys, bytes.Clone(k))
		}
	}
	return len(keys), oneByOne(b.Delete)(keys)
}
