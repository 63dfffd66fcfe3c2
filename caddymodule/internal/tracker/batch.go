package tracker

import (
	"context"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
)

// A batch is committed after this many sightings, this many bytes of links, or this long.
const (
	batchSize  = 1000
	batchLinks = 1 << 20
	batchAge   = time.Second
)

// A batch collects sightings, since each commit is synced.
type batch struct {
	f         *follower
	sightings []inventory.Sighting
	linkBytes int
	began     time.Time
}

// add passes over a sighting that alters nothing.
func (b *batch) add(ctx context.Context, known inventory.Entry, seen inventory.Sighting) error {
	if seen.Updates(known) {
		if len(b.sightings) == 0 {
			b.began = time.Now()
		}
		b.sightings = append(b.sightings, seen)
		for _, link := range seen.Links {
			b.linkBytes += len(link)
		}
	}
	if len(b.sightings) >= batchSize || b.linkBytes >= batchLinks || len(b.sightings) > 0 && time.Since(b.began) > batchAge {
		return b.flush(ctx)
	}
	return ctx.Err()
}

func (b *batch) flush(ctx context.Context) error {
	err := b.f.commit(ctx, b.sightings...)
	clear(b.sightings)
	b.sightings, b.linkBytes = b.sightings[:0], 0
	return err
}

// unreadable returns the sighting of a live entry that could not be read. Its
// new datestamp puts it into the next list.
func unreadable(known inventory.Entry) inventory.Sighting {
	known.Unreadable = true
	return inventory.Sighting{Entry: known, Restamp: true}
}

// markUnreadable passes over paths that are not live, or are marked already.
func (f *follower) markUnreadable(ctx context.Context, paths ...string) error {
	b := batch{f: f}
	for _, path := range paths {
		known, err := f.inventory.Get(path)
		if err == nil && known.Live() && !known.Unreadable {
			err = b.add(ctx, known, unreadable(known))
		}
		if err != nil {
			return err
		}
	}
	return b.flush(ctx)
}
