package inventory

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/internal/store/boltfile"
)

// Entry is a path that is, or once was, listed. For any other it is zero but for Path.
type Entry struct {
	Path        string
	ContentType string // as served; a deleted entry keeps its last
	state
}

// state is the part of an Entry that has a fixed size on disk.
type state struct {
	Order   order
	Deleted bool
	// Hidden is for a deletion that no list shows, since its name was not published.
	// It has no Order.
	Hidden bool
	// Modified is the datestamp at which its bytes last changed.
	Modified int64
	// Revised says that it was public already before its last change.
	Revised bool
	// Unreadable says that it may have changed, and could not be read.
	Unreadable bool
	// Page says that it has no file.
	Page        bool
	Publication Publication
	// LinksKept says that the inventory has the links in these bytes.
	LinksKept bool

	// Of the site's answer.
	Size      int64
	SHA256    [sha256.Size]byte
	Validator uint64 // sums up its headers; 0 if they cannot vouch for the bytes
	// Volatile says that parts of it change by themselves.
	Volatile bool

	// Of the file. A page has only Signature.Modified, for its first datestamp.
	FileSHA256 [sha256.Size]byte
	Signature  docroot.Signature
	// Settled says that the file was old enough, when it was read, for a
	// later write to give it another signature.
	Settled bool

	// Describers sums up the plugins that apply.
	Describers uint64
}

// Publication is how the site has made a name known. It is never taken back.
type Publication uint8

// The ways, from the weakest.
const (
	Unpublished Publication = iota
	ByLink
	BySitemap
)

// order is an entry's place in lists. Each change takes a new Sequence, so it
// lands after everything that any harvester has been sent.
type order struct {
	Stamp    int64 // Unix seconds, never negative
	Sequence uint64
}

func (o order) key() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(o.Stamp)), o.Sequence)
}

// next returns the first order that can follow o.
func (o order) next() order { return order{o.Stamp, o.Sequence + 1} }

func (o order) isAfter(other order) bool {
	return o.Stamp > other.Stamp || o.Stamp == other.Stamp && o.Sequence > other.Sequence
}

func orderOf(key []byte) order {
	return order{Stamp: int64(binary.BigEndian.Uint64(key)), Sequence: binary.BigEndian.Uint64(key[8:])}
}

// Datestamp returns when the entry last changed.
func (e Entry) Datestamp() time.Time { return time.Unix(e.Order.Stamp, 0).UTC() }

// Listed reports whether lists have the entry, perhaps as a deletion.
func (e Entry) Listed() bool { return e.Order.Sequence != 0 }

// Live reports whether it is listed and not deleted.
func (e Entry) Live() bool { return e.Listed() && !e.Deleted }

// Verbatim reports whether the site answers with a file's own bytes.
func (e Entry) Verbatim() bool { return !e.Page && e.SHA256 == e.FileSHA256 }

// ChangedIn reports whether a harvester that has e needs seen.
func (e Entry) ChangedIn(seen Entry) bool {
	if seen.Deleted || !e.Live() {
		return seen.Deleted == e.Live()
	}
	return seen.SHA256 != e.SHA256 || seen.ContentType != e.ContentType || seen.Describers != e.Describers || seen.Unreadable != e.Unreadable
}

func (e Entry) encode() []byte {
	encoded, _ := binary.Append(nil, binary.BigEndian, e.state) // a fixed size cannot fail
	return append(encoded, e.ContentType...)
}

var errEntryCutOff = fmt.Errorf("%w: an entry is cut off", boltfile.ErrDamaged)

func decodeEntry(path string, encoded []byte) (Entry, error) {
	e := Entry{Path: path}
	if encoded == nil {
		return e, nil
	}
	n, err := binary.Decode(encoded, binary.BigEndian, &e.state)
	if err != nil {
		return e, errEntryCutOff
	}
	e.ContentType = string(encoded[n:])
	return e, nil
}

func entryAt(tx *bolt.Tx, path string) (Entry, error) {
	return decodeEntry(path, bucketEntries.in(tx).Get([]byte(path)))
}

func putEntry(tx *bolt.Tx, e Entry) error {
	return bucketEntries.in(tx).Put([]byte(e.Path), e.encode())
}

// Get returns a path's entry.
func (inv *Inventory) Get(path string) (e Entry, err error) {
	err = inv.db.View(func(tx *bolt.Tx) (err error) {
		e, err = entryAt(tx, path)
		return err
	})
	return e, err
}

// IsLive reports whether a path is listed. If the state cannot tell, it is not.
func (inv *Inventory) IsLive(path string) bool {
	e, err := inv.Get(path)
	return err == nil && e.Live()
}

// EachEntry visits the entries whose paths begin with prefix, in the order of their paths.
func (inv *Inventory) EachEntry(prefix string, visit func(Entry) error) error {
	return inBatches(inv, bucketEntries, prefix, decodeEntry, oneByOne(visit))
}

// EntriesAfter returns the entries that follow a path, up to a limit.
func (inv *Inventory) EntriesAfter(path string, limit int) ([]Entry, error) {
	entries, _, err := readBatch(inv, bucketEntries, "", path+"\x00", limit, decodeEntry)
	return entries, err
}
