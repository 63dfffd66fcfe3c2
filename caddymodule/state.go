package caddymodule

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyevents"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/errands"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/tracker"
	"github.com/sheaf-archive/sheaf/plugins"
)

// state is an open state folder, and the site that it follows.
type state struct {
	tracker *tracker.Tracker
	key     stateKey
	cache   atomic.Pointer[plugins.Cache] // nil until a site wants one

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

var errStateTaken = errors.New("another site uses that state folder; give each site its own state folder")

// holdState opens a state folder, or takes another reference to it.
func holdState(dir string) (*state, error) {
	key := stateKey{dir}
	value, _, err := shared.LoadOrNew(key, func() (caddy.Destructor, error) {
		opened, err := tracker.Open(dir)
		if err != nil {
			return nil, err
		}
		s := &state{tracker: opened, key: key}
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
	return errors.Join(err, s.tracker.Close())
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

// follow points the tracker at a site, unless a newer configuration or the
// site's twin has done so.
func (s *state) follow(by claim, source tracker.Source, baseURL string) error {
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
		s.tracker.Follow(source)
	}
	return nil
}

var unsafeInName = regexp.MustCompile(`[^\w.-]+`)

func defaultStates() string { return filepath.Join(caddy.AppDataDir(), "sheaf") }

// DefaultState returns the folder under Caddy's data folder in which the site
// with an endpoint keeps its state, unless it names another. Each qualifier
// gives the same endpoint another folder.
func DefaultState(endpoint string, qualifiers ...string) string {
	_, readable, _ := strings.Cut(endpoint, "://")
	sum := sha256.Sum256([]byte(strings.Join(append(qualifiers, endpoint), "\x00")))
	return filepath.Join(defaultStates(), fmt.Sprintf("%.60s-%x", unsafeInName.ReplaceAllString(readable, "_"), sum[:4]))
}
