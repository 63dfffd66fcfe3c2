package inventory

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"hash/maphash"
	"iter"
	"math"
	"slices"
	"time"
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
