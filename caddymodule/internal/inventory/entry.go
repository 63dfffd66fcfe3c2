package inventory

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/boltfile"
)

// Entry is a path that is, or once was, public.
type Entry struct {
	Path        string
	ContentType string // as served; a deleted entry keeps its last
	// ETag and LastModified are kept for pages, to ask about them cheaply.
	ETag, LastModified string
	state

	// why is what a look had against a path that it found Deleted.
	why error
}

// state is the part of an Entry that has a fixed size on disk.
type state struct {
	Order   order
	Deleted bool
	// Stamped is when it got its Order, in Unix seconds. After the first scan
	// that is its datestamp.
	Stamped int64
	// Modified is the datestamp at which its bytes last changed.
	Modified int64
	// Revised says that it was public already before its last change.
	Revised bool
	// Page says that a sitemap names it, and that it has no file.
	Page bool

	// Of the site's answer.
	Size      int64
	SHA256    [sha256.Size]byte
	Validator uint64 // sums up its headers; 0 if they cannot vouch for the bytes
	volatility

	// Of the file. For a page, both sum up its lastmod.
	FileSHA256 [sha256.Size]byte
	Signature  signature
	// Settled says that the file was old enough, when it was read, for a
	// later write to give it another signature.
	Settled bool

	// Describers sums up the plugins that apply.
	Describers uint64
}

// order is an entry's place in lists. Each change takes a new Sequence, so it
// lands after everything that any harvester has been sent.
type order struct {
	Stamp    int64 // Unix seconds, never negative
	Sequence uint64
}

func (o order) key() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(o.Stamp)), o.Sequence)
}

func orderOf(key []byte) order {
	return order{Stamp: int64(binary.BigEndian.Uint64(key)), Sequence: binary.BigEndian.Uint64(key[8:])}
}

// signature decides when a file must be read again.
type signature struct {
	Size, Modified, Changed int64 // times in Unix nanoseconds
	Inode                   uint64
}

func signatureOf(info fs.FileInfo) signature {
	s := signature{Size: info.Size(), Modified: info.ModTime().UnixNano()}
	s.Changed, s.Inode = changeTimeAndInode(info)
	return s
}

// Datestamp returns when the entry last changed.
func (e Entry) Datestamp() time.Time { return time.Unix(e.Order.Stamp, 0).UTC() }

func (e Entry) live() bool { return e.Order.Sequence != 0 && !e.Deleted }

func (e Entry) gone(why error) Entry {
	e.Deleted, e.why = true, why
	return e
}

// verbatim reports whether the site answers with the file's own bytes.
func (e Entry) verbatim() bool { return e.SHA256 == e.FileSHA256 }

// changedIn reports whether a harvester that has e needs seen.
func (e Entry) changedIn(seen Entry, now time.Time) bool {
	switch {
	case seen.Deleted || !e.live():
		return seen.Deleted == e.live()
	case seen.ContentType != e.ContentType || seen.Describers != e.Describers:
		return true
	case seen.Volatile && e.Volatile:
		return seen.FileSHA256 != e.FileSHA256 || now.Sub(time.Unix(e.Stamped, 0)) >= volatileInterval
	}
	return seen.SHA256 != e.SHA256 || e.Volatile // its last forms were never stamped
}

func (e Entry) encode() []byte {
	encoded, _ := binary.Append(nil, binary.BigEndian, e.state) // a fixed size cannot fail
	if encoded = append(encoded, e.ContentType...); e.Page {
		encoded = append(encoded, "\n"+e.ETag+"\n"+e.LastModified...)
	}
	return encoded
}

func decodeEntry(path string, encoded []byte) (Entry, error) {
	e := Entry{Path: path}
	if encoded == nil {
		return e, nil
	}
	n, err := binary.Decode(encoded, binary.BigEndian, &e.state)
	if err != nil {
		return e, fmt.Errorf("%w: an entry is cut off", boltfile.ErrDamaged)
	}
	var validators string
	e.ContentType, validators, _ = strings.Cut(string(encoded[n:]), "\n")
	e.ETag, e.LastModified, _ = strings.Cut(validators, "\n")
	return e, nil
}
