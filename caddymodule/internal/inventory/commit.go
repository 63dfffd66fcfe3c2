package inventory

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
)

// A Sighting is what one look at a path found. Its Entry still has the Order
// of the entry that was known before the look.
type Sighting struct {
	Entry
	// Restamp asks for a new datestamp even if nothing differs.
	Restamp bool
	// Withdraw takes the name out of every list, with no deletion in its place.
	// The inventory keeps the entry only if it is Hidden.
	Withdraw bool
	// HasLinks says that the bytes were read for Links, which are sorted paths.
	HasLinks bool
	Links    []string
}

// Updates reports whether committing s would alter the entry that was known.
func (s Sighting) Updates(known Entry) bool {
	if !known.Listed() && !known.Hidden {
		return !s.Deleted && !s.Withdraw
	}
	return s.Restamp || s.Withdraw || s.HasLinks || s.Entry != known
}

// Commit stores sightings, stamping those that are changes. It returns the
// paths of those that another look overtook; they must be looked at again.
func (inv *Inventory) Commit(ctx context.Context, sightings []Sighting) (overtaken []string, err error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	// What a replaced configuration saw no longer counts.
	if err := ctx.Err(); err != nil || len(sightings) == 0 {
		return nil, err
	}
	defer inv.revision.Add(1)
	err = inv.tick(func(tx *bolt.Tx, now int64) error {
		for _, seen := range sightings {
			lost, err := inv.apply(tx, seen, now)
			if err != nil {
				return err
			}
			if lost {
				overtaken = append(overtaken, seen.Path)
			}
		}
		return nil
	})
	return overtaken, err
}

func (inv *Inventory) apply(tx *bolt.Tx, seen Sighting, now int64) (overtaken bool, err error) {
	stored, err := entryAt(tx, seen.Path)
	if err != nil || inv.withholds(tx, seen.Path) {
		return false, err
	}
	changed := seen.Restamp || stored.ChangedIn(seen.Entry)
	seen.Publication = max(seen.Publication, stored.Publication)
	switch {
	case stored.Order != seen.Order && !stored.Listed():
		return changed, nil
	case stored.Order != seen.Order:
		stored.Publication = seen.Publication
		return changed || seen.Withdraw || seen.HasLinks && !stored.LinksKept, putEntry(tx, stored)
	case seen.Withdraw:
		return false, withdraw(tx, stored, seen.Hidden)
	case !changed && !stored.Listed():
		return false, nil
	}
	if seen.LinksKept, err = updateLinks(tx, stored, seen); err != nil {
		return false, err
	}
	if err := updateDynamic(tx, stored, seen.Entry); err != nil {
		return false, err
	}
	if changed {
		return false, stamp(tx, stored, seen.Entry, inv.datestampFor(seen.Entry, now))
	}
	return false, putEntry(tx, seen.Entry)
}

// updateDynamic has checks ask for a file while the site renders it, and for a
// sitemap's URL once the file that answered for it has gone.
func updateDynamic(tx *bolt.Tx, stored, e Entry) error {
	switch {
	case e.Page:
		return nil
	case e.Deleted && !stored.Live():
		return nil
	case e.Deleted:
		err := bucketDynamic.in(tx).Delete([]byte(e.Path))
		for _, path := range append(sitepath.PathsTo(e.Path), e.Path) {
			if bucketNamed.has(tx, path) {
				err = errors.Join(err, addPending(tx, path))
			}
		}
		return err
	case e.Verbatim():
		return bucketDynamic.in(tx).Delete([]byte(e.Path))
	}
	return addDynamic(tx, Dynamic{Path: e.Path, Due: NotDue})
}

// Until the first scan is whole nobody has had a list, so files may keep
// their own dates.
func (inv *Inventory) datestampFor(e Entry, now int64) int64 {
	if inv.Whole() || e.Deleted {
		return now
	}
	return min(max(e.Signature.Modified/int64(time.Second), 0), now)
}

// stamp puts e in the place of stored, at a new position in the order.
func stamp(tx *bolt.Tx, stored, e Entry, datestamp int64) error {
	if err := unlist(tx, stored); err != nil {
		return err
	}
	e.Hidden, e.Revised = false, stored.Live()
	if !e.Revised || e.SHA256 != stored.SHA256 {
		e.Modified = datestamp
	}
	orders := bucketOrder.in(tx)
	sequence, err := orders.NextSequence()
	if err != nil {
		return err
	}
	e.Order = order{Stamp: datestamp, Sequence: sequence}
	return errors.Join(count(tx, e, +1), orders.Put(e.Order.key(), orderValueOf(e)), putEntry(tx, e))
}

func withdraw(tx *bolt.Tx, stored Entry, keepHidden bool) error {
	err := errors.Join(unlist(tx, stored), replaceLinks(tx, stored.Path, nil), bucketDynamic.in(tx).Delete([]byte(stored.Path)))
	if err != nil {
		return err
	}
	if stored.Live() {
		if err := bucketMeta.in(tx).Put([]byte(keyWithdrawals), []byte(rand.Text()[:8])); err != nil {
			return err
		}
	}
	if !keepHidden {
		return bucketEntries.in(tx).Delete([]byte(stored.Path))
	}
	stored.Order, stored.Hidden = order{}, true
	return putEntry(tx, stored)
}

// Withdrawals returns a name that changes whenever a live entry is withdrawn, or "" if none ever was.
func (inv *Inventory) Withdrawals() (name string, err error) {
	err = inv.db.View(func(tx *bolt.Tx) error {
		name = string(bucketMeta.in(tx).Get([]byte(keyWithdrawals)))
		return nil
	})
	return name, err
}

// unlist takes an entry out of the order and the counts.
func unlist(tx *bolt.Tx, stored Entry) error {
	if !stored.Listed() {
		return nil
	}
	return errors.Join(bucketOrder.in(tx).Delete(stored.Order.key()), count(tx, stored, -1))
}

func count(tx *bolt.Tx, e Entry, change int64) error {
	_, err := addNumber(bucketTypes.in(tx), e.ContentType, change)
	if err == nil && !e.Deleted {
		_, err = addNumber(bucketLive.in(tx), e.ContentType, change)
	}
	return err
}

// LastSequence returns that of the latest change. It waits for any commit that is under way.
func (inv *Inventory) LastSequence() (sequence uint64, err error) {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	err = inv.db.View(func(tx *bolt.Tx) error {
		sequence = bucketOrder.in(tx).Sequence()
		return nil
	})
	return sequence, err
}

// An orderValue has what selects an entry, so that lists need not read those
// that they pass over: + or -, the content type, NUL and the path.
type orderValue []byte

func orderValueOf(e Entry) orderValue {
	if e.Deleted {
		return orderValue("-" + e.ContentType + "\x00" + e.Path)
	}
	return orderValue("+" + e.ContentType + "\x00" + e.Path)
}

func (v orderValue) split() (contentType, path []byte, deleted bool) {
	contentType, path, _ = bytes.Cut(v[1:], []byte{0})
	return contentType, path, v[0] == '-'
}
