package tracker

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"log/slog"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitemaps"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
	"github.com/sheaf-archive/sheaf/internal/web/links"
)

const (
	// While the sitemaps are read, each of their URLs takes about 25 bytes of memory.
	maxNamed = 1_000_000
	// Until the inventory is ready, the sitemaps are read at least this often.
	startRetry = 5 * time.Second
	// How many redirects the home page may be away.
	maxHomeRedirects = 5
)

var errTooManyNamed = fmt.Errorf("the sitemaps name over %d URLs; remove the URLs of static files from them", maxNamed)

// A relister brings the inventory's names in step with the sitemaps. It is for one goroutine.
type relister struct {
	f *follower
	// home is the home page and where its redirects lead. They count as named.
	home    []string
	lastRun time.Time
	failed  bool
	// faults has what has been logged of each sitemap that cannot be used.
	faults map[string]string
}

func newRelister(f *follower) *relister {
	r := &relister{f: f}
	if f.Listing == Linked {
		r.home = []string{sitepath.Home}
	}
	return r
}

// begin comes before the first scan, so that the scan follows the home page's links.
func (r *relister) begin() error { return r.addHome(r.home...) }

func (r *relister) isDue() bool {
	pause := r.f.Rescan
	if !r.f.inventory.Whole() && (r.failed || r.f.files.outage() != nil || !r.f.files.scanned.Load()) {
		pause = min(pause, startRetry)
	}
	return time.Since(r.lastRun) >= pause || r.f.Sitemaps.FilesChanged()
}

// run reports whether every sitemap could be read. If one could not, no name is dropped.
func (r *relister) run(ctx context.Context, site probe.Site) (sound bool, err error) {
	defer func() { r.lastRun, r.failed = time.Now(), !sound }()
	var received sitemaps.Received
	if !r.failed {
		var unchanged bool
		received, unchanged = r.f.Sitemaps.Revalidate(ctx, site)
		if unchanged {
			return true, nil
		}
	}
	named := nameSet{seed: maphash.MakeSeed(), sums: map[uint64]struct{}{}}
	faults := map[string]string{}
	for sitemap, fault := range r.f.Sitemaps.Read(ctx, site, received) {
		if len(named.sums)+len(sitemap.Names) > maxNamed {
			fault = errTooManyNamed
		}
		switch {
		case endsScan(fault) || ctx.Err() != nil:
			return false, asOutage(errors.Join(fault, ctx.Err()))
		case fault != nil:
			r.report(sitemap.Name, fault)
			faults[sitemap.Name] = fault.Error()
		default:
			if err := r.f.inventory.SaveNames(named.addNew(sitemap.Names)); err != nil {
				return false, err
			}
		}
	}
	r.faults = faults
	if len(faults) > 0 {
		return false, nil
	}
	err = r.f.inventory.KeepNames(func(path string) bool { return named.has(path) || slices.Contains(r.home, path) })
	return err == nil, err
}

func (r *relister) report(name string, fault error) {
	switch {
	case errors.Is(fault, sitemaps.ErrNoAnswer):
		r.f.notices.say(topicOutage, slog.LevelError, "a sitemap or robots.txt cannot be fetched; no deletion is recorded, and new pages are not found until it can", "sitemap", name, "error", fault)
	case r.faults[name] != fault.Error():
		r.f.Log.Error("a sitemap cannot be used, so its last good version still applies", "sitemap", name, "error", fault)
	}
}

// addHome has the file worker see what answers for some paths, since the routes may have changed.
func (r *relister) addHome(paths ...string) error {
	for _, path := range paths {
		if err := r.f.inventory.SaveNames([]inventory.Name{{Path: path}}); err != nil {
			return err
		}
	}
	return r.f.inventory.AddPending(paths...)
}

// followHome takes the target of a redirect for the home page, if that is where it came from.
func (r *relister) followHome(from string, head probe.Head) error {
	hop := slices.Index(r.home, from)
	source, err := r.f.Address.URLOf(from)
	if hop < 0 || hop >= maxHomeRedirects || err != nil {
		return nil //nolint:nilerr // such a path has no URL to resolve against
	}
	location := links.Location(source, head.Status, head.Header)
	if location == nil {
		return nil
	}
	path, isOurs := r.f.Address.PathOf(location)
	if !isOurs || slices.Contains(r.home, path) {
		return nil
	}
	r.home = append(r.home[:hop+1], path)
	return r.addHome(path)
}

// A nameSet holds only sums, to spare memory.
type nameSet struct {
	seed maphash.Seed
	sums map[uint64]struct{}
}

func (s nameSet) has(path string) bool {
	_, found := s.sums[maphash.String(s.seed, path)]
	return found
}

// addNew returns the names that were not in the set.
func (s nameSet) addNew(names []inventory.Name) []inventory.Name {
	return slices.DeleteFunc(names, func(name inventory.Name) bool {
		wasKnown := s.has(name.Path)
		s.sums[maphash.String(s.seed, name.Path)] = struct{}{}
		return wasKnown
	})
}
