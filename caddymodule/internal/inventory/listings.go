package inventory

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/maphash"
	"iter"
	"math"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/sheaf-archive/sheaf/internal/boltfile"
)

// Sitemaps name the URLs of a site that walking may not find.
type Sitemaps interface {
	// Read yields each document that lists URLs, or why one could not be read.
	Read(ctx context.Context) iter.Seq2[Sitemap, error]
	// Changed reports whether it is known that Read would now give something else.
	Changed() bool
}

// Sitemap is one document.
type Sitemap struct {
	Name  string
	Pages []Listed
}

// Listed is a URL in a Sitemap.
type Listed struct {
	Path    string
	Lastmod time.Time // may be zero
}

// While the sitemaps are read, each of their URLs takes about 25 bytes of memory.
const maxListed = 1_000_000

var errTooManyListed = fmt.Errorf("the sitemaps name over %d URLs; give only those of pages without files", maxListed)

// A listing is what the last sound sitemap said of a path.
type listing struct {
	Lastmod int64  // Unix seconds, or 0
	Sitemap uint32 // sums up the document's name
	// Looked says that the site has given a clear answer since Lastmod changed.
	Looked bool
}

func listingAt(tx *bolt.Tx, path string) (*listing, error) {
	return decodeListing(tx.Bucket([]byte(bucketPages)).Get([]byte(path)))
}

func decodeListing(encoded []byte) (*listing, error) {
	if encoded == nil {
		return nil, nil
	}
	var l listing
	if _, err := binary.Decode(encoded, binary.BigEndian, &l); err != nil {
		return nil, fmt.Errorf("%w: a sitemap's entry is cut off", boltfile.ErrDamaged)
	}
	return &l, nil
}

// listingOf returns nil for a path that no sitemap names.
func (s *store) listingOf(path string) (l *listing, err error) {
	err = s.db.View(func(tx *bolt.Tx) (err error) {
		l, err = listingAt(tx, path)
		return err
	})
	return l, err
}

// A namedListing is to be removed if its listing is nil.
type namedListing struct {
	path string
	*listing
}

func (s *store) saveListings(listings []namedListing) error {
	if len(listings) == 0 {
		return nil
	}
	return s.db.Update(func(tx *bolt.Tx) (err error) {
		pages := tx.Bucket([]byte(bucketPages))
		for _, l := range listings {
			if l.listing == nil {
				err = errors.Join(err, pages.Delete([]byte(l.path)))
			} else {
				encoded, _ := binary.Append(nil, binary.BigEndian, l.listing) // a fixed size cannot fail
				err = errors.Join(err, pages.Put([]byte(l.path), encoded))
			}
		}
		return err
	})
}

// eachListing goes through the listings in batches, and holds no transaction
// while visit runs.
func (s *store) eachListing(visit func([]namedListing) error) error {
	for from := ""; ; {
		var batch []namedListing
		err := s.db.View(func(tx *bolt.Tx) (err error) {
			cursor := tx.Bucket([]byte(bucketPages)).Cursor()
			for k, v := cursor.Seek([]byte(from)); k != nil && err == nil && len(batch) < batchSize; k, v = cursor.Next() {
				next := namedListing{path: string(k)}
				next.listing, err = decodeListing(v)
				batch = append(batch, next)
			}
			return err
		})
		if err != nil || len(batch) == 0 {
			return err
		}
		from = batch[len(batch)-1].path + "\x00"
		if err := visit(batch); err != nil {
			return err
		}
	}
}

// somePages returns up to n live pages, from both ends of the listings so that
// they are not all of one section.
func (s *store) somePages(n int) (paths []string, err error) {
	err = s.db.View(func(tx *bolt.Tx) error {
		front, back := tx.Bucket([]byte(bucketPages)).Cursor(), tx.Bucket([]byte(bucketPages)).Cursor()
		first, _ := front.First()
		last, _ := back.Last()
		for step := 0; first != nil && last != nil && bytes.Compare(first, last) <= 0 && len(paths) < n; step++ {
			path := string(first)
			if step%2 == 0 {
				first, _ = front.Next()
			} else {
				path = string(last)
				last, _ = back.Prev()
			}
			if e, err := entryAt(tx, path); err != nil {
				return err
			} else if e.live() && e.Page {
				paths = append(paths, path)
			}
		}
		return nil
	})
	return paths, err
}

// A relisting brings the listings in step with the sitemaps.
type relisting struct {
	*follower
	seed  maphash.Seed
	named map[uint64]struct{}
	// empty has the names of the documents that list nothing, by their sums.
	empty map[uint32]string
}

// relist reports whether every sitemap could be read. If one could not, nothing is dropped.
func (f *follower) relist(ctx context.Context) (sound bool, err error) {
	r := relisting{follower: f, seed: maphash.MakeSeed(), named: map[uint64]struct{}{}, empty: map[uint32]string{}}
	sound = true
	for sitemap, fault := range f.Sitemaps.Read(ctx) {
		if len(r.named)+len(sitemap.Pages) > maxListed {
			fault = errTooManyListed
		}
		if fault != nil && ctx.Err() == nil {
			f.Log.Error("a sitemap cannot be used, so its last good version stays in force", "sitemap", sitemap.Name, "error", fault)
			sound = false
		} else if err := cmp.Or(ctx.Err(), r.take(sitemap)); err != nil {
			return false, err
		}
	}
	if sound && len(r.named) == 0 {
		f.Log.Warn("the sitemaps name no URL of this site, so their last good versions stay in force")
		sound = false
	}
	if !sound {
		return false, nil
	}
	return true, r.dropUnnamed(ctx)
}

func (r relisting) take(sitemap Sitemap) error {
	sum := crc32.ChecksumIEEE([]byte(sitemap.Name))
	if len(sitemap.Pages) == 0 {
		r.empty[sum] = sitemap.Name
	}
	for pages := range slices.Chunk(sitemap.Pages, batchSize) {
		var changed []namedListing
		for _, page := range pages {
			if r.isNamed(page.Path) {
				continue
			}
			r.named[maphash.String(r.seed, page.Path)] = struct{}{}
			before, err := r.store.listingOf(page.Path)
			if err != nil {
				return err
			}
			now := listing{Sitemap: sum}
			if !page.Lastmod.IsZero() {
				now.Lastmod = min(max(page.Lastmod.Unix(), 1), math.MaxInt64/int64(time.Second))
			} else if before != nil {
				now.Lastmod = before.Lastmod
			}
			if now.Looked = before != nil && before.Looked && before.Lastmod == now.Lastmod; before == nil || now != *before {
				changed = append(changed, namedListing{page.Path, &now})
			}
		}
		if err := r.store.saveListings(changed); err != nil {
			return err
		}
	}
	return nil
}

func (r relisting) isNamed(path string) bool {
	_, named := r.named[maphash.String(r.seed, path)]
	return named
}

func (r relisting) dropUnnamed(ctx context.Context) error {
	warned := map[uint32]bool{}
	return r.dropListings(ctx, func(l namedListing) bool {
		name, emptied := r.empty[l.Sitemap]
		if emptied && !warned[l.Sitemap] && !r.isNamed(l.path) {
			warned[l.Sitemap] = true
			r.Log.Warn("a sitemap is suddenly empty, so its last good version stays in force; if that is meant, take it out of its index", "sitemap", name)
		}
		return !emptied && !r.isNamed(l.path)
	})
}

// dropListings leaves it to the backlog to see what becomes of their entries.
func (f *follower) dropListings(ctx context.Context, unwanted func(namedListing) bool) error {
	return f.store.eachListing(func(batch []namedListing) error {
		var dropped []namedListing
		for _, l := range batch {
			if unwanted(l) {
				dropped = append(dropped, namedListing{path: l.path})
			}
		}
		if err := cmp.Or(ctx.Err(), f.store.saveListings(dropped)); err != nil {
			return err
		}
		for _, l := range dropped {
			f.backlog.add(l.path)
		}
		return nil
	})
}
