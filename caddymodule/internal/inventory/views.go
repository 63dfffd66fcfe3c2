package inventory

import (
	"fmt"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"
)

// TypeCount is how many entries of a content type are not deleted.
type TypeCount struct {
	ContentType string
	Count       int64
}

// Counts returns them in the order of the types.
func (inv *Inventory) Counts() (counts []TypeCount, err error) {
	err = inv.db.View(func(tx *bolt.Tx) error {
		live := bucketLive.in(tx)
		return live.ForEach(func(contentType, _ []byte) error {
			counts = append(counts, TypeCount{string(contentType), number(live, string(contentType))})
			return nil
		})
	})
	return counts, err
}

// CountLive returns the sum of Counts.
func (inv *Inventory) CountLive() (live int64, err error) {
	counts, err := inv.Counts()
	for _, c := range counts {
		live += c.Count
	}
	return live, err
}

// Latest returns the n entries that were stamped last, newest first.
func (inv *Inventory) Latest(n int) (entries []Entry, err error) {
	err = inv.db.View(func(tx *bolt.Tx) error {
		cursor := bucketOrder.in(tx).Cursor()
		for k, v := cursor.Last(); k != nil && len(entries) < n; k, v = cursor.Prev() {
			_, path, _ := orderValue(v).split()
			e, err := entryAt(tx, string(path))
			if err != nil {
				return err
			}
			entries = append(entries, e)
		}
		return nil
	})
	return entries, err
}

// A Part is a stretch of the order. An entry that changes moves to the last
// part, which has no end, so no other part ever grows. The zero Part is everything.
type Part struct{ after, last order }

const partLayout = "%d.%d-%d.%d"

func (p Part) String() string {
	return fmt.Sprintf(partLayout, p.after.Stamp, p.after.Sequence, p.last.Stamp, p.last.Sequence)
}

// ParsePart undoes String.
func ParsePart(text string) (p Part, err error) {
	_, err = fmt.Sscanf(text, partLayout, &p.after.Stamp, &p.after.Sequence, &p.last.Stamp, &p.last.Sequence)
	if err != nil || p.String() != text || p.after.Stamp < 0 || p.last.Stamp < 0 {
		return p, ErrBadPosition
	}
	return p, nil
}

// IsClosed reports whether the part has an end.
func (p Part) IsClosed() bool { return p.last.Sequence != 0 }

// Until returns the last datestamp of a closed part, and otherwise the zero time.
func (p Part) Until() time.Time {
	if !p.IsClosed() {
		return time.Time{}
	}
	return time.Unix(p.last.Stamp, 0)
}

// A View is the entries that some kind of list shows, and how many fit in a part.
type View struct {
	WithDeleted bool
	MaxEntries  int
	// MaxPathBytes bounds the sum of the lengths of the paths.
	MaxPathBytes int
}

// partSize measures a part as it is filled.
type partSize struct{ entries, pathBytes int }

// add reports whether one more entry fits, and if so counts it. A first one always does.
func (s *partSize) add(pathBytes int, view View) bool {
	if s.entries > 0 && (s.entries >= view.MaxEntries || s.pathBytes+pathBytes > view.MaxPathBytes) {
		return false
	}
	s.entries++
	s.pathBytes += pathBytes
	return true
}

// Parts divides the order. There is always at least one.
func (inv *Inventory) Parts(view View) ([]Part, error) {
	parts := []Part{{}}
	var size partSize
	var previous order
	err := inv.eachPlace(Part{}, view, func(batch []place) (bool, error) {
		for _, p := range batch {
			if !size.add(len(p.path), view) {
				parts[len(parts)-1].last = previous
				parts = append(parts, Part{after: previous})
				size = partSize{entries: 1, pathBytes: len(p.path)}
			}
			previous = p.order
		}
		return true, nil
	})
	return parts, err
}

// Each visits a part's entries, but no more than fit. It holds no transaction
// while visit runs.
func (inv *Inventory) Each(part Part, view View, visit func(Entry) error) error {
	var size partSize
	return inv.eachPlace(part, view, func(batch []place) (bool, error) {
		entries, err := inv.entriesAt(batch)
		if err != nil {
			return false, err
		}
		for _, e := range entries {
			if !size.add(len(e.Path), view) {
				return false, nil
			}
			if err := visit(e); err != nil {
				return false, err
			}
		}
		return true, nil
	})
}

// A place is an item of the order.
type place struct {
	order   order
	path    string
	deleted bool
}

func decodePlace(key string, value []byte) (place, error) {
	_, path, deleted := orderValue(value).split()
	return place{order: orderOf([]byte(key)), path: string(path), deleted: deleted}, nil
}

// entriesAt leaves out those that have just been withdrawn.
func (inv *Inventory) entriesAt(places []place) (entries []Entry, err error) {
	err = inv.db.View(func(tx *bolt.Tx) error {
		for _, p := range places {
			e, err := entryAt(tx, p.path)
			if err != nil {
				return err
			}
			if e.Listed() && (p.deleted || !e.Deleted) {
				entries = append(entries, e)
			}
		}
		return nil
	})
	return entries, err
}

// eachPlace goes through a part in batches, for as long as take wants more.
func (inv *Inventory) eachPlace(part Part, view View, take func([]place) (more bool, err error)) error {
	for from := string(part.after.next().key()); ; {
		batch, next, err := readBatch(inv, bucketOrder, "", from, batchSize, decodePlace)
		if err != nil || len(batch) == 0 {
			return err
		}
		isPast := func(p place) bool { return part.IsClosed() && p.order.isAfter(part.last) }
		isLast := len(batch) < batchSize || isPast(batch[len(batch)-1])
		more, err := take(slices.DeleteFunc(batch, func(p place) bool { return isPast(p) || p.deleted && !view.WithDeleted }))
		if err != nil || !more || isLast {
			return err
		}
		inv.db.Trim()
		from = next
	}
}
