package inventory

import (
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
	err = s.tick(func(tx *bolt.Tx, now int64) error {
		for _, seen := range sightings {
			stored, err := entryAt(tx, seen.Path)
			if err != nil {
				return err
			}
			changed := seen.restamp || stored.changedIn(seen.Entry, time.Unix(now, 0))
			switch {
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
	orders, types := tx.Bucket([]byte(bucketOrder)), tx.Bucket([]byte(bucketTypes))
	if stored.Order.Sequence != 0 {
		if err := errors.Join(orders.Delete(stored.Order.key()), count(types, stored.ContentType, -1)); err != nil {
			return err
		}
	}
	sequence, err := orders.NextSequence()
	e.Order = order{Stamp: datestamp, Sequence: sequence}
	return errors.Join(err,
		count(types, e.ContentType, +1),
		orders.Put(e.Order.key(), []byte(e.ContentType+"\x00"+e.Path)),
		tx.Bucket([]byte(bucketEntries)).Put([]byte(e.Path), e.encode()))
}

func count(types *bolt.Bucket, contentType string, change int64) error {
	if n := number(types, contentType) + change; n > 0 {
		return setNumber(types, contentType, n)
	}
	return types.Delete([]byte(contentType))
}
