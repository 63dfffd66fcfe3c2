package fetch

import (
	"context"
	"slices"
	"time"
)

// Leases let several processes be as polite together as one.
type Leases interface {
	// Hold waits until no other process may use a name. It returns when the pause
	// after another's last request began, or the zero time. Follow it with Release.
	// It fails only when ctx ends.
	Hold(ctx context.Context, name string) (pauseStart time.Time, err error)
	// Release takes when the pause after this request begins, or the zero time if none was made.
	Release(name string, pauseStart time.Time)
	// Confirm waits for as long as the leases may be about to expire.
	Confirm(ctx context.Context) error
}

// A lease keeps other processes from using a throttle.
type lease struct {
	throttle *throttle
	name     string
}

// takeLeases must come before any throttle is entered. It always takes the site
// before the server, so that two processes cannot deadlock.
func (s *slot) takeLeases(ctx context.Context, site, server string) error {
	if s.pacer.leases == nil {
		return nil
	}
	if s.site != nil {
		if err := s.takeLease(ctx, s.site, "site "+site); err != nil {
			return err
		}
	}
	return s.takeLease(ctx, s.server, server)
}

func (s *slot) takeLease(ctx context.Context, t *throttle, name string) error {
	pauseStart, err := s.pacer.leases.Hold(ctx, name)
	if err != nil {
		return err
	}
	s.leased = append(s.leased, lease{t, name})
	s.pacer.pace.mu.Lock()
	defer s.pacer.pace.mu.Unlock()
	// The other process may have asked this very host last.
	for _, each := range []*throttle{t, s.host} {
		if pauseStart.After(each.ended) {
			each.ended = pauseStart
			each.holdUntil(pauseStart.Add(s.pacer.pause(each, 0)))
		}
	}
	if t == s.site {
		t.holdUntil(pauseStart.Add(s.sitePause))
	}
	return nil
}

// releaseLeases needs the mutex of the Pace held.
func (s *slot) releaseLeases() {
	for _, l := range s.leased {
		s.pacer.leases.Release(l.name, s.pauseStart(l.throttle))
	}
}

// pauseStart is the time to pass on with a lease. A server's pause that is longer
// than the delay is passed on as one that starts later.
func (s *slot) pauseStart(t *throttle) time.Time {
	if t != s.server || t.ended.IsZero() {
		return t.ended
	}
	// Hosts have no leases, so in other processes a host's Retry-After applies to its whole server.
	until := latest(t.notBefore, t.ended.Add(min(s.retryAfter, Patience)))
	return latest(t.ended, until.Add(-s.pacer.delay))
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
