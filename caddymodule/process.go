package caddymodule

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyevents"
	"golang.org/x/sync/semaphore"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/errands"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/governor"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/plugins"
)

const (
	// For all sites together. Further requests for records get 503.
	maxHarvests = 8
	// The most that resources on their way out may take up, in temporary files
	// and memory together.
	maxSpooled = 4 << 30
)

// shared carries what must outlive a configuration across reloads.
var shared = caddy.NewUsagePool()

type (
	processKey struct{}
	stateKey   struct{ dir string }
)

// process holds the limits that all sites share.
type process struct {
	budget   *plugins.Budget
	harvests *semaphore.Weighted
	spooled  *semaphore.Weighted
	governor governor.Governor

	provisioned atomic.Uint64
}

// joinProcess returns the process, and a number that is larger for every later
// caller. Leave it with shared.Delete.
func joinProcess() (*process, uint64) {
	value, _ := shared.LoadOrStore(processKey{}, &process{
		budget:   plugins.NewBudget(),
		harvests: semaphore.NewWeighted(maxHarvests),
		spooled:  semaphore.NewWeighted(maxSpooled),
	})
	p, _ := value.(*process)
	return p, p.provisioned.Add(1)
}

// state is an open state folder, and the site that it follows.
type state struct {
	*inventory.Inventory
	key   stateKey
	cache atomic.Pointer[plugins.Cache] // nil until a site wants one

	stopErrands func()

	mu    sync.Mutex
	owner claim
}

// A claim says who wants a state.
type claim struct {
	config *caddyevents.App // one for each loaded configuration
	serial uint64
	// Equal for the copies that Caddy makes of a site block with two ports.
	likeness string
}

var errStateTaken = errors.New("another site keeps its state there; give each site its own state folder")

// holdState opens a state folder, or takes another reference to it.
func holdState(dir string) (*state, error) {
	key := stateKey{dir}
	value, _, err := shared.LoadOrNew(key, func() (caddy.Destructor, error) {
		inv, err := inventory.Open(dir)
		if err != nil {
			return nil, err
		}
		s := &state{Inventory: inv, key: key}
		ctx, cancel := context.WithCancel(context.Background())
		var serving sync.WaitGroup
		serving.Go(func() { errands.Serve(ctx, dir, s.forget) })
		s.stopErrands = func() { cancel(); serving.Wait() }
		return s, nil
	})
	if err != nil {
		return nil, err
	}
	s, _ := value.(*state)
	return s, nil
}

func (s *state) release() error {
	_, err := shared.Delete(s.key)
	return err
}

// Destruct implements caddy.Destructor.
func (s *state) Destruct() (err error) {
	s.stopErrands()
	// First, while the inventory's lock still keeps others out of the folder.
	if cache := s.cache.Load(); cache != nil {
		err = cache.Close()
	}
	return errors.Join(err, s.Close())
}

func (s *state) useCache(size int64, log *slog.Logger) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cache := s.cache.Load(); cache != nil {
		cache.Resize(size)
		return nil
	}
	cache, err := plugins.OpenCache(filepath.Join(s.key.dir, cacheFolder), size, log)
	s.cache.Store(cache)
	return err
}

// follow points the inventory at a site, unless a newer configuration or the
// site's twin has done so.
func (s *state) follow(by claim, source inventory.Source, baseURL string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case by.config == s.owner.config && by.likeness != s.owner.likeness:
		return fmt.Errorf("%s: %w", s.key.dir, errStateTaken)
	case by.config != s.owner.config && by.serial > s.owner.serial:
		// For whoever must find the folder from a URL.
		if err := os.WriteFile(filepath.Join(s.key.dir, baseURLFile), []byte(baseURL+"\n"), 0o600); err != nil {
			return err
		}
		s.owner = by
		s.Follow(source)
	}
	return nil
}
