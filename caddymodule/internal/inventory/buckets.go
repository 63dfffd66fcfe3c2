package inventory

import (
	"bytes"
	"encoding/binary"

	bolt "go.etcd.io/bbolt"
)

const formatVersion = 2

type bucket string

const (
	bucketMeta     bucket = "meta"
	bucketEntries  bucket = "resources" // path → Entry
	bucketOrder    bucket = "order"     // order → orderValue
	bucketTypes    bucket = "types"     // content type → number of entries
	bucketLive     bucket = "live"      // content type → number of entries that are not deleted
	bucketWithheld bucket = "withheld"  // digest of a path that is not to be listed again → digest of any glob that named it

	bucketNamed     bucket = "named"      // path that a sitemap names → its lastmod
	bucketLinked    bucket = "linked"     // path → number of entries that link to it
	bucketLinksFrom bucket = "links-from" // path → the paths to which it links
	bucketPending   bucket = "pending"    // path that is newly named or linked → nothing
	bucketDynamic   bucket = "dynamic"    // path that only a request can tell of → Due

	bucketParts  bucket = "parts"  // last order of a closed part of the change list → the order before its first
	bucketClosed bucket = "closed" // order → an entry as it was when its part was closed
)

// The keys in bucketMeta.
const (
	keyVersion     = "version"
	keyID          = "id"          // fixed, and the salt of bucketWithheld
	keyRestores    = "restores"    // a random name for the last restore
	keyClock       = "clock"       // the latest second that was stamped or told
	keyEarliest    = "earliest"    // written when the first scan is whole
	keyWithdrawals = "withdrawals" // a random name for the last withdrawal
	keyPolicy      = "policy"
	keySeal        = "seal"
	keyGaps        = "gaps"
	keyRestored    = "restored"
	keyChangesFrom = "changes-from"
)

// Reading and writing go in batches of this size, so that no transaction is long or large.
const batchSize = 1000

func createBuckets(tx *bolt.Tx) error {
	for _, name := range []bucket{
		bucketMeta, bucketEntries, bucketOrder, bucketTypes, bucketLive, bucketWithheld,
		bucketNamed, bucketLinked, bucketLinksFrom, bucketPending, bucketDynamic, bucketParts, bucketClosed,
	} {
		if _, err := tx.CreateBucketIfNotExists([]byte(name)); err != nil {
			return err
		}
	}
	return nil
}

func (b bucket) in(tx *bolt.Tx) *bolt.Bucket { return tx.Bucket([]byte(b)) }

func (b bucket) has(tx *bolt.Tx, key string) bool { return b.in(tx).Get([]byte(key)) != nil }

func (b bucket) clear(tx *bolt.Tx) error {
	if err := tx.DeleteBucket([]byte(b)); err != nil {
		return err
	}
	_, err := tx.CreateBucket([]byte(b))
	return err
}

func number(b *bolt.Bucket, key string) int64 {
	n, _ := binary.Varint(b.Get([]byte(key)))
	return n
}

func setNumber(b *bolt.Bucket, key string, n int64) error {
	return b.Put([]byte(key), binary.AppendVarint(nil, n))
}

// addNumber removes a count that falls to 0, and returns the new count.
func addNumber(b *bolt.Bucket, key string, change int64) (int64, error) {
	n := number(b, key) + change
	if n <= 0 {
		return 0, b.Delete([]byte(key))
	}
	return n, setNumber(b, key, n)
}

// A decoder turns a key and its value into an item. The value is valid only during the call.
type decoder[T any] func(key string, value []byte) (T, error)

// readBatch returns the items from a key on whose keys begin with prefix, and the key after the last.
func readBatch[T any](inv *Inventory, b bucket, prefix, from string, limit int, decode decoder[T]) (batch []T, next string, err error) {
	err = inv.db.View(func(tx *bolt.Tx) error {
		cursor := b.in(tx).Cursor()
		for k, v := cursor.Seek([]byte(from)); k != nil && bytes.HasPrefix(k, []byte(prefix)) && len(batch) < limit; k, v = cursor.Next() {
			key := string(k)
			item, err := decode(key, v)
			if err != nil {
				return err
			}
			batch, next = append(batch, item), key+"\x00"
		}
		return nil
	})
	return batch, next, err
}

// inBatches goes through the keys that begin with prefix. It holds no transaction while visit runs.
func inBatches[T any](inv *Inventory, b bucket, prefix string, decode decoder[T], visit func([]T) error) error {
	for from := prefix; ; {
		batch, next, err := readBatch(inv, b, prefix, from, batchSize, decode)
		if err != nil || len(batch) == 0 {
			return err
		}
		if len(batch) == batchSize {
			inv.db.Trim()
		}
		if err := visit(batch); err != nil {
			return err
		}
		from = next
	}
}

// oneByOne adapts a visitor of items to batches.
func oneByOne[T any](visit func(T) error) func([]T) error {
	return func(batch []T) error {
		for _, item := range batch {
			if err := visit(item); err != nil {
				return err
			}
		}
		return nil
	}
}

func keyOnly(key string, _ []byte) (string, error) { return key, nil }

// updateEach changes something for each item, in one transaction.
func updateEach[T any](inv *Inventory, items []T, update func(*bolt.Tx, T) error) error {
	if len(items) == 0 {
		return nil
	}
	return inv.db.Update(func(tx *bolt.Tx) error {
		return oneByOne(func(item T) error { return update(tx, item) })(items)
	})
}
