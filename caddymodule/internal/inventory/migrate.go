package inventory

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"strings"

	bolt "go.etcd.io/bbolt"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
)

// The buckets of version 1 that version 2 replaces.
const (
	bucketEntries1 bucket = "entries"
	bucketPages1   bucket = "pages"
)

// state1 begins an entry of version 1. Its content type follows, up to any line feed.
type state1 struct {
	Order             order
	Deleted           bool
	Stamped, Modified int64
	Revised, Page     bool
	Size              int64
	SHA256            [sha256.Size]byte
	Validator         uint64
	Volatile          bool
	Since             int64
	Churn             uint8
	FileSHA256        [sha256.Size]byte
	Signature         docroot.Signature
	Settled           bool
	Describers        uint64
}

// migrateFromVersion1 copies into new buckets, and changes the version last. If
// it is interrupted, it begins again.
func (inv *Inventory) migrateFromVersion1() error {
	if err := inv.db.Update(createBuckets); err != nil {
		return err
	}
	err := inBatches(inv, bucketEntries1, "", decodeEntry1, func(entries []Entry) error { return updateEach(inv, entries, migrateEntry) })
	if err != nil {
		return err
	}
	if err := inBatches(inv, bucketPages1, "", decodeName1, inv.SaveNames); err != nil {
		return err
	}
	return inv.db.Update(func(tx *bolt.Tx) error {
		return errors.Join(
			tx.DeleteBucket([]byte(bucketEntries1)),
			tx.DeleteBucket([]byte(bucketPages1)),
			setNumber(bucketMeta.in(tx), keyVersion, formatVersion),
		)
	})
}

func migrateEntry(tx *bolt.Tx, e Entry) error {
	if e.Live() && !e.Verbatim() {
		if err := putDynamic(tx, Dynamic{Path: e.Path, Due: DueAsNew}); err != nil {
			return err
		}
	}
	return putEntry(tx, e)
}

func decodeEntry1(path string, encoded []byte) (Entry, error) {
	var old state1
	n, err := binary.Decode(encoded, binary.BigEndian, &old)
	if err != nil {
		return Entry{}, errEntryCutOff
	}
	e := Entry{Path: path, state: state{
		Order: old.Order, Deleted: old.Deleted, Modified: old.Modified, Revised: old.Revised, Page: old.Page,
		Size: old.Size, SHA256: old.SHA256, Validator: old.Validator, Volatile: old.Volatile,
		FileSHA256: old.FileSHA256, Signature: old.Signature, Settled: old.Settled, Describers: old.Describers,
	}}
	e.ContentType, _, _ = strings.Cut(string(encoded[n:]), "\n")
	if e.Page {
		e.Publication = BySitemap
	}
	return e, nil
}

func decodeName1(path string, encoded []byte) (Name, error) {
	name := Name{Path: path}
	if _, err := binary.Decode(encoded, binary.BigEndian, &name.Lastmod); err != nil {
		return name, errEntryCutOff
	}
	return name, nil
}
