// Package inventory knows what a site gives to the public, and when each part
// of it last changed.
//
// It promises that a list from the time that Now told holds every change since.
// To keep that promise it stamps a change when it commits it, not when the file
// was written, and it treats every read for a harvester as one more look: bytes
// that differ from the entry are stamped before they are handed over.
//
// An Inventory may be shared between goroutines.
package inventory

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/internal/spool"
)

// Site is the web server, as an anonymous visitor meets it.
type Site interface {
	// Ask requests a path under the root. If the answer is 200, its body goes
	// to the writer that body returns, or nowhere if that is nil.
	Ask(ctx context.Context, path string, body func(Head) io.Writer) (Head, error)

	// Describers sums up the plugins that apply to a type.
	Describers(contentType string) uint64
}

// Head is the beginning of an answer. Its Status is 0 if there was none.
type Head struct {
	Status int
	Header http.Header
}

// Source is one configuration of a site.
type Source struct {
	Site   Site
	Root   *docroot.Root
	Rescan time.Duration
	Log    *slog.Logger
}

// Inventory is a state folder, and the work that keeps it up to date.
type Inventory struct {
	*store
	spools *spool.Pool

	switching sync.Mutex
	follower  atomic.Pointer[follower]
}

// Open opens or makes the state in dir. Call Follow before any other method.
func Open(dir string) (*Inventory, error) {
	// Not the system's temporary folder, which is often memory.
	spoolDir := filepath.Join(dir, "spool")
	err := os.MkdirAll(spoolDir, 0o700)
	var s *store
	if err == nil {
		s, err = openStore(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("opening the state in %s: %w", dir, err)
	}
	return &Inventory{store: s, spools: spool.NewPool(spoolDir)}, nil
}

// Follow starts to track a source in place of any earlier one, beginning with
// a look at everything.
func (inv *Inventory) Follow(source Source) {
	inv.switching.Lock()
	defer inv.switching.Unlock()
	if previous := inv.follower.Swap(follow(inv.store, source)); previous != nil {
		previous.stop()
	}
}

// Close stops all work and releases the state.
func (inv *Inventory) Close() error {
	inv.switching.Lock()
	defer inv.switching.Unlock()
	if f := inv.follower.Load(); f != nil {
		f.stop()
	}
	return inv.db.Close()
}

// CatchUp waits until the changes noticed so far are committed, or ctx ends.
func (inv *Inventory) CatchUp(ctx context.Context) {
	f := inv.follower.Load()
	f.watcher.CheckRoot()
	select {
	case <-f.backlog.drained():
	case <-f.life.Done():
	case <-ctx.Done():
	}
}
