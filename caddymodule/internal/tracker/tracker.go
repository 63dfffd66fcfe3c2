// Package tracker keeps an inventory in step with a site.
//
// Files are watched, and looked at when they change. Pages can only be asked
// for, so they are left alone until a harvester wants a list: then a check asks
// for each of them once. Every read for a harvester is one more look, and bytes
// that differ from the entry are stamped before they are handed over.
//
// A refusal counts only if another resource, a witness, still answers. Otherwise
// the site is down, nothing is committed, and lists fail with ErrOutage.
//
// A Tracker may be shared between goroutines.
package tracker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitemaps"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/tracker/answers"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// Why there is no list just now.
var (
	ErrFirstScan = errors.New("the first scan has not finished")
	ErrOutage    = errors.New("the site appears to be down")
	ErrBusy      = errors.New("too many requests are waiting for a page check")
)

// Listing says which resources are listed. What sitemaps name always is.
type Listing int

// The choices.
const (
	// Linked adds the home page, and the files that listed resources link to.
	Linked Listing = iota
	// All adds every file under the root.
	All
	SitemapsOnly
)

// Source is one configuration of a site.
type Source struct {
	Site    probe.Site
	Address sitepath.Address
	Root    *docroot.Root
	Listing Listing
	// Publish adds files to a Linked listing.
	Publish  docroot.Globs
	Sitemaps *sitemaps.Reader
	// Markers are files or folders that change whenever a page does.
	Markers []string
	// Describers sums up all that describes a type in its records.
	Describers func(contentType string) uint64
	// PageRate is the most requests a second that a backend gets.
	PageRate     int
	ChecksPerDay int
	Rescan       time.Duration

	Log      *slog.Logger
	Observer Observer
}

// An Observer is told of scans, from several goroutines.
type Observer interface {
	// Scanned follows each pass over some "files" or "pages".
	Scanned(what string, took time.Duration, err error)
	// LeftOut names what a scan did not list. A later one may list it after all.
	LeftOut(path string, why error)
}

// Tracker is an open state folder, and the work that keeps it up to date.
type Tracker struct {
	inventory *inventory.Inventory
	answers   answers.Store
	spools    *spool.Pool
	allowance allowance
	// parsing bounds the memory that links and comparisons take.
	parsing sync.Mutex
	waiting atomic.Int64

	switching sync.Mutex
	follower  atomic.Pointer[follower]
}

// Open opens or makes the state in dir. Call Follow before asking for a list or a record.
func Open(dir string) (*Tracker, error) {
	// Not the system's temporary folder, which is often memory.
	spoolDir := filepath.Join(dir, "spool")
	var inv *inventory.Inventory
	err := os.MkdirAll(spoolDir, 0o700)
	if err == nil {
		inv, err = inventory.Open(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the state folder %s: %w", dir, err)
	}
	return &Tracker{inventory: inv, answers: answers.Store{Dir: filepath.Join(dir, "pages")}, spools: spool.NewPool(spoolDir)}, nil
}

// Inventory returns what is known so far.
func (t *Tracker) Inventory() *inventory.Inventory { return t.inventory }

// Follow starts to track a source in place of any earlier one, beginning with
// a look at every file.
func (t *Tracker) Follow(source Source) {
	t.switching.Lock()
	defer t.switching.Unlock()
	next := newFollower(t, source)
	if previous := t.follower.Swap(next); previous != nil {
		previous.stop()
	}
	// Only now, or its scan would take the last commits of the old configuration for its own.
	next.start()
}

// Close stops all work and releases the state.
func (t *Tracker) Close() error {
	t.switching.Lock()
	defer t.switching.Unlock()
	if f := t.follower.Load(); f != nil {
		f.stop()
	}
	return t.inventory.Close()
}

// CatchUp waits until the changes to files that have been noticed are committed, or ctx ends.
func (t *Tracker) CatchUp(ctx context.Context) {
	if f := t.follower.Load(); f != nil {
		_ = f.files.catchUp(ctx) // whoever needs a list meets the same error
	}
}

// More requests than this do not wait for a check.
const maxWaiting = 64

// Refresh returns when the inventory has every change that was made before the
// call, or as many as the allowance permits. That may take long.
func (t *Tracker) Refresh(ctx context.Context) error {
	defer t.waiting.Add(-1)
	if t.waiting.Add(1) > maxWaiting {
		return ErrBusy
	}
	for {
		f := t.follower.Load()
		err := f.checker.refresh(ctx)
		if err == nil || ctx.Err() != nil || f == t.follower.Load() {
			return err
		}
	}
}

// Ready returns nil if the inventory may be shown as it is. Otherwise it begins
// a check, and waits for that until ctx ends.
func (t *Tracker) Ready(ctx context.Context) error {
	f := t.follower.Load()
	before := f.whyNotReady()
	if before == nil {
		return nil
	}
	if err := t.Refresh(ctx); ctx.Err() == nil {
		return err
	}
	return before
}

// After this long, the pages of a resumed list are checked again.
const checkLife = 6 * time.Hour

// IsFresh reports whether a list that has begun may go on without a Refresh.
func (t *Tracker) IsFresh() bool {
	f := t.follower.Load()
	return f.whyNotReady() == nil && time.Since(f.checker.lastRound()) < checkLife
}
