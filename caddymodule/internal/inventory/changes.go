package inventory

import (
	"bytes"
	"encoding/binary"
	"time"

	bolt "go.etcd.io/bbolt"
)

// The open part of the change list is the end of the order, so it has only the
// latest change of each entry. Once it is too long for one document, its
// beginning is copied to a closed part, which later changes leave alone.

// Older parts are dropped. A client that far behind starts again from the resource list.
const maxClosedParts = 40

// ChangesFrom returns the time since which a part has every change, or for the
// zero Part the whole change list.
func (inv *Inventory) ChangesFrom(part Part) (from time.Time, err error) {
	err = inv.db.View(func(tx *bolt.Tx) error {
		if _, first := bucketParts.in(tx).Cursor().First(); first != nil && part == (Part{}) {
			part.after = orderOf(first)
		}
		from = time.Unix(max(inv.earliest.Load(), number(bucketMeta.in(tx), keyChangesFrom), part.after.Stamp), 0)
		return nil
	})
	return from, err
}

// ChangeParts returns the closed parts and the open one, which fits the view.
func (inv *Inventory) ChangeParts(view View) ([]Part, error) {
	inv.closing.Lock()
	defer inv.closing.Unlock()
	for {
		var closed []Part
		var isFull bool
		err := inv.db.View(func(tx *bolt.Tx) error {
			closed = closedParts(tx)
			_, isFull = nextClosedPart(tx, closed, view)
			return nil
		})
		if err != nil || !isFull {
			return append(closed, openPart(closed)), err
		}
		if err := inv.db.Update(func(tx *bolt.Tx) error { return closePart(tx, closed, view) }); err != nil {
			return nil, err
		}
	}
}

func closedParts(tx *bolt.Tx) (parts []Part) {
	cursor := bucketParts.in(tx).Cursor()
	for last, after := cursor.First(); last != nil; last, after = cursor.Next() {
		parts = append(parts, Part{after: orderOf(after), last: orderOf(last)})
	}
	return parts
}

func openPart(closed []Part) Part {
	if len(closed) == 0 {
		return Part{}
	}
	return Part{after: closed[len(closed)-1].last}
}

// nextClosedPart returns as much of the open part as fits, and whether there is more.
func nextClosedPart(tx *bolt.Tx, closed []Part, view View) (part Part, isFull bool) {
	part = openPart(closed)
	var size partSize
	cursor := bucketOrder.in(tx).Cursor()
	for k, v := cursor.Seek(part.after.next().key()); k != nil; k, v = cursor.Next() {
		_, path, _ := orderValue(v).split()
		if !size.add(len(path), view) {
			return part, true
		}
		part.last = orderOf(k)
	}
	return part, false
}

func closePart(tx *bolt.Tx, closed []Part, view View) error {
	part, isFull := nextClosedPart(tx, closed, view)
	if !isFull {
		return nil
	}
	copies, cursor := bucketClosed.in(tx), bucketOrder.in(tx).Cursor()
	copies.FillPercent = 1 // it is only appended to
	for k, v := cursor.Seek(part.after.next().key()); k != nil && !orderOf(k).isAfter(part.last); k, v = cursor.Next() {
		_, path, _ := orderValue(v).split()
		value := append(binary.AppendUvarint(nil, uint64(len(path))), path...)
		if err := copies.Put(bytes.Clone(k), append(value, bucketEntries.in(tx).Get(path)...)); err != nil {
			return err
		}
	}
	if err := bucketParts.in(tx).Put(part.last.key(), part.after.key()); err != nil {
		return err
	}
	if len(closed) < maxClosedParts {
		return nil
	}
	return dropPart(tx, closed[0])
}

func dropPart(tx *bolt.Tx, oldest Part) error {
	if _, err := deleteWhere(bucketClosed.in(tx), func(key, _ []byte) bool { return !orderOf(key).isAfter(oldest.last) }); err != nil {
		return err
	}
	return bucketParts.in(tx).Delete(oldest.last.key())
}

func decodeClosed(_ string, value []byte) (Entry, error) {
	length, n := binary.Uvarint(value)
	if n <= 0 || length > uint64(len(value)-n) {
		return Entry{}, errEntryCutOff
	}
	end := n + int(length)
	return decodeEntry(string(value[n:end]), value[end:])
}

// CheckChangePart fails with ErrBadPosition for a closed part that there is not.
func (inv *Inventory) CheckChangePart(part Part) error {
	return inv.db.View(func(tx *bolt.Tx) error {
		if part.IsClosed() && !bytes.Equal(bucketParts.in(tx).Get(part.last.key()), part.after.key()) {
			return ErrBadPosition
		}
		return nil
	})
}

// EachChange visits a part of the change list. A name that has been withdrawn
// is the one thing that a closed part loses.
func (inv *Inventory) EachChange(part Part, view View, visit func(Entry) error) error {
	if !part.IsClosed() {
		return inv.Each(part, view, visit)
	}
	for from := string(part.after.next().key()); ; {
		batch, next, err := readBatch(inv, bucketClosed, "", from, batchSize, decodeClosed)
		if err != nil || len(batch) == 0 {
			return err
		}
		for _, e := range batch {
			if e.Order.isAfter(part.last) {
				return nil
			}
			now, err := inv.Get(e.Path)
			if err == nil && now.Listed() {
				err = visit(e)
			}
			if err != nil {
				return err
			}
		}
		from = next
	}
}

// PurgeClosedParts removes withdrawn names from them for good.
func (inv *Inventory) PurgeClosedParts() error {
	return inBatches(inv, bucketClosed, "", decodeClosed, func(batch []Entry) error {
		var withdrawn []order
		for _, e := range batch {
			now, err := inv.Get(e.Path)
			if err != nil {
				return err
			}
			if !now.Listed() {
				withdrawn = append(withdrawn, e.Order)
			}
		}
		return updateEach(inv, withdrawn, func(tx *bolt.Tx, o order) error { return bucketClosed.in(tx).Delete(o.key()) })
	})
}
