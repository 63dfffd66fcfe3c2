package inventory

import (
	"errors"
	"fmt"
	"math"
	"time"

	bolt "go.etcd.io/bbolt"
)

// ErrBadPosition means that a position is malformed or from another state.
var ErrBadPosition = errors.New("not a position in this inventory")

// Selection chooses entries, and how many make a page.
type Selection struct {
	From, Until *time.Time // inclusive; nil for no bound
	HasType     func(contentType string) bool
	// Full is called with each entry that joins the page, and ends the page.
	Full func(Entry) bool
}

// Page is a run of entries in the order of their datestamps.
type Page struct {
	Entries  []Entry
	Next     string // empty on the last page
	ListSize int    // on the first page only
}

// position is a place in the order. A list takes in the changes made while it
// is read, but only up to the moment when it first reaches one of them, or a
// busy site could keep it going for ever.
type position struct {
	after order
	began uint64 // the last sequence when the list began
	end   uint64 // the last sequence to list; 0 until that is decided
}

// A position begins with a part of the state's name, so that no other state takes it.
const positionLayout = "%s %d %d %d %d"

func (inv *Inventory) formatPosition(p position) string {
	return fmt.Sprintf(positionLayout, inv.stateID[:8]+inv.stateID[len(inv.id):], p.after.Stamp, p.after.Sequence, p.began, p.end)
}

func (inv *Inventory) parsePosition(text string) (p position, err error) {
	_, err = fmt.Sscanf(text, positionLayout, new(string), &p.after.Stamp, &p.after.Sequence, &p.began, &p.end)
	if err != nil || inv.formatPosition(p) != text {
		return p, ErrBadPosition
	}
	return p, nil
}

// List returns the page after a position, or the first for "".
func (inv *Inventory) List(selection Selection, after string) (page Page, err error) {
	var at position
	if after != "" {
		if at, err = inv.parsePosition(after); err != nil {
			return page, err
		}
	} else if selection.From != nil {
		at.after.Stamp = max(selection.From.Unix(), 0)
	}
	err = inv.db.View(func(tx *bolt.Tx) (err error) {
		latest := bucketOrder.in(tx).Sequence()
		if after == "" {
			at.began, page.ListSize = latest, selection.size(tx, at)
		}
		full := false
		selection.scan(tx, at, func(o order, path []byte) bool {
			if full {
				page.Next = inv.formatPosition(at)
				return false
			}
			var e Entry
			if e, err = entryAt(tx, string(path)); err != nil {
				return false
			}
			at.after = o
			if o.Sequence > at.began && at.end == 0 {
				at.end = latest
			}
			page.Entries, full = append(page.Entries, e), selection.Full(e)
			return true
		})
		return err
	})
	return page, err
}

// scan yields what is selected after a position, for as long as yield wants.
func (sel Selection) scan(tx *bolt.Tx, at position, yield func(o order, path []byte) bool) {
	until := int64(math.MaxInt64)
	if sel.Until != nil {
		until = sel.Until.Unix()
	}
	cursor := bucketOrder.in(tx).Cursor()
	for k, v := cursor.Seek(at.after.next().key()); k != nil; k, v = cursor.Next() {
		o := orderOf(k)
		if o.Stamp > until || at.end != 0 && o.Sequence > at.end {
			return
		}
		contentType, path, _ := orderValue(v).split()
		if sel.HasType(string(contentType)) && !yield(o, path) {
			return
		}
	}
}

func (sel Selection) size(tx *bolt.Tx, start position) (size int) {
	if sel.From != nil || sel.Until != nil {
		sel.scan(tx, start, func(order, []byte) bool { size++; return true })
		return size
	}
	for _, contentType := range typesIn(tx) {
		if sel.HasType(contentType) {
			size += int(number(bucketTypes.in(tx), contentType))
		}
	}
	return size
}

// Types returns the content types of all entries, deleted ones too.
func (inv *Inventory) Types() (types []string, err error) {
	err = inv.db.View(func(tx *bolt.Tx) error {
		types = typesIn(tx)
		return nil
	})
	return types, err
}

func typesIn(tx *bolt.Tx) (types []string) {
	cursor := bucketTypes.in(tx).Cursor()
	for k, _ := cursor.First(); k != nil; k, _ = cursor.Next() {
		types = append(types, string(k))
	}
	return types
}
