package inventory

import (
	"bytes"
	"context"
	"errors"
	"time"

	bolt "go.etcd.io/bbolt"
)

// A sighting is what one look at a path found. Its Entry still has the Order
// of the entry that was known before the look.
type sighting struct {
	Entry
	// restamp asks for a new datestamp even if nothing differs.
	restamp bool
}

// commit stores sightings, stamping those that are changes. It returns the
// paths of those that another look overtook; they must be looked at again.
func (s *store) commit(ctx context.Context, sightings []sighting) (overtaken []string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	// What a replaced configuration saw no longer counts.
	if err := ctx.Err(); err != nil || len(sightings) == 0 {
		return nil, err
	}
	defer s.revision.Add(1)
	err = s.tick(func(tx *bolt.Tx, now int64) error {
		for _, seen := range sightings {
			stored, err := entryAt(tx, seen.Path)
			if err != nil {
				return err
			}
			changed := seen.restamp || stored.changedIn(seen.Entry, time.Unix(now, 0))
			switch {
			case s.withholds(tx, seen.Path):
			case stored.Order != seen.Order:
				if changed {
					overtaken = append(overtaken, seen.Path)
				}
			case changed:
				seen.Stamped = now
				err = stamp(tx, stored, seen.Entry, s.datestampFor(seen.Entry, now))
			case stored.live():
				err = tx.Bucket([]byte(bucketEntries)).Put([]byte(seen.Path), seen.encode())
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return overtaken, err
}

// Until the first scan is whole nobody has had a list, so files may keep
// their own dates.
func (s *store) datestampFor(e Entry, now int64) int64 {
	if s.Whole() || e.Deleted {
		return now
	}
	return min(max(e.Signature.Modified/int64(time.Second), 0), now)
}

// stamp puts e in the place of stored, at a new position in the order.
func stamp(tx *bolt.Tx, stored, e Entry, datestamp int64) error {
	if err := unlist(tx, stored); err != nil {
		return err
	}
	if e.Revised = stored.live(); !e.Revised || e.SHA256 != stored.SHA256 {
		e.Modified = datestamp
	}
	orders := tx.Bucket([]byte(bucketOrder))
	sequence, err := orders.NextSequence()
	e.Order = order{Stamp: datestamp, Sequence: sequence}
	return errors.Join(err, count(tx, e, +1), orders.Put(e.Order.key(), orderValueOf(e)), tx.Bucket([]byte(bucketEntries)).Put([]byte(e.Path), e.encode()))
}

// unlist takes an entry out of the order and the counts.
func unlist(tx *bolt.Tx, stored Entry) error {
	if stored.Order.Sequence == 0 {
		return nil
	}
	return errors.Join(tx.Bucket([]byte(bucketOrder)).Delete(stored.Order.key()), count(tx, stored, -1))
}

func count(tx *bolt.Tx, e Entry, change int64) error {
	add := func(bucket string) error {
		counts := tx.Bucket([]byte(bucket))
		if n := number(counts, e.ContentType) + change; n > 0 {
			return setNumber(counts, e.ContentType, n)
		}
		return counts.Delete([]byte(e.ContentType))
	}
	if e.Deleted {
		return add(bucketTypes)
	}
	return errors.Join(add(bucketTypes), add(bucketLive))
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
