// Package browsers lets the harvests of one process share a browser, so that their
// open pages are bounded together.
package browsers

import (
	"sync"

	"github.com/sheaf-archive/sheaf/internal/chromium"
)

// Shared has a pool for each set of options that is in use. The zero value is ready
// for use, by many goroutines.
type Shared struct {
	mu    sync.Mutex
	pools map[chromium.Options]*sharedPool
}

type sharedPool struct {
	pool  *chromium.Pool
	users int
}

// Acquire returns a pool. Its browser ends when the last user has called release.
func (s *Shared) Acquire(options chromium.Options) (_ *chromium.Pool, release func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pools == nil {
		s.pools = map[chromium.Options]*sharedPool{}
	}
	if s.pools[options] == nil {
		s.pools[options] = &sharedPool{pool: chromium.NewPool(options)}
	}
	shared := s.pools[options]
	shared.users++
	return shared.pool, func() error {
		if s.leave(options) {
			return shared.pool.Close()
		}
		return nil
	}
}

func (s *Shared) leave(options chromium.Options) (wasLast bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	shared := s.pools[options]
	shared.users--
	if shared.users == 0 {
		delete(s.pools, options)
	}
	return shared.users == 0
}
