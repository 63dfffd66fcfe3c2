package fetch

import (
	"context"
	"time"

	"github.com/sheaf-archive/sheaf/internal/wait"
)

// A slot is a request slot: the right to have one request open.
type slot struct {
	pacer        *pacer
	host, server *throttle
	// site is nil unless the site is slowed, to sitePause.
	site      *throttle
	sitePause time.Duration

	// needed are those throttles in order, and entered the ones that have let the request in.
	needed, entered []*throttle
	leased          []lease
	retryAfter      time.Duration
}

// An outcome is what a request showed of its server's health.
type outcome struct {
	responseTime time.Duration
	// A host may be broken on a healthy machine, so only a sign of overload
	// slows the other hosts on its server.
	failed, overloaded bool
	retryAfter         time.Duration
}

// await waits for the host before it enters the server's throttle, so that one
// host's long pause does not stop the others. Follow it with end or release.
func (p *pacer) await(ctx context.Context, host, server string, slow siteDelay) (*slot, error) {
	s := &slot{pacer: p, sitePause: slow.pause}
	p.pace.mu.Lock()
	s.host = s.need(throttleKey{host: host})
	if slow.site != "" {
		s.site = s.need(throttleKey{site: slow.site})
	}
	s.server = s.need(throttleKey{server: server})
	p.pace.mu.Unlock()

	if err := s.takeLeases(ctx, slow.site, server); err != nil {
		s.release()
		return nil, ctx.Err()
	}
	for _, t := range s.needed {
		if err := s.enter(ctx, t); err != nil {
			s.release()
			return nil, err
		}
	}
	return s, nil
}

func (s *slot) need(key throttleKey) *throttle {
	t := s.pacer.throttle(key)
	t.users++
	s.needed = append(s.needed, t)
	return t
}

// enter waits for room in a throttle, and then for the pauses of all that were entered.
func (s *slot) enter(ctx context.Context, t *throttle) error {
	select {
	case t.open <- struct{}{}:
		s.entered = append(s.entered, t)
	case <-ctx.Done():
		return ctx.Err()
	}
	for pause := s.tryStart(); pause > 0; pause = s.tryStart() {
		if err := wait.For(ctx, pause); err != nil {
			break
		}
	}
	return ctx.Err()
}

// tryStart returns how long the throttles entered so far still require to wait. When
// the request may start, it delays any other that would run beside it.
func (s *slot) tryStart() (pause time.Duration) {
	s.pacer.pace.mu.Lock()
	defer s.pacer.pace.mu.Unlock()
	now := time.Now()
	for _, t := range s.entered {
		// The last request may have come from a fetcher with a shorter delay.
		afterOwnDelay := t.ended.Add(s.pacer.delay)
		pause = max(pause, t.notBefore.Sub(now), afterOwnDelay.Sub(now))
	}
	if pause == 0 && len(s.entered) == len(s.needed) {
		s.host.notBefore = now.Add(s.pacer.pause(s.host, 0))
		s.server.notBefore = now.Add(s.pacer.pause(s.server, 0))
	}
	return pause
}

// end starts the pauses after a request, and releases the slot.
func (s *slot) end(o outcome) {
	s.pacer.pace.mu.Lock()
	now := time.Now()
	startPause := func(t *throttle, failed bool, atLeast time.Duration) {
		if failed {
			t.penalty = min(t.penalty+1, maxPenalty)
		} else {
			t.penalty /= 2
		}
		t.ended = now
		t.holdUntil(now.Add(max(atLeast, s.pacer.pause(t, o.responseTime))))
	}
	startPause(s.host, o.failed, o.retryAfter)
	startPause(s.server, o.overloaded, 0)
	if s.site != nil {
		startPause(s.site, false, s.sitePause)
	}
	s.retryAfter = o.retryAfter
	s.pacer.pace.mu.Unlock()
	s.release()
}

func (s *slot) release() {
	for _, t := range s.entered {
		<-t.open
	}
	s.pacer.pace.mu.Lock()
	defer s.pacer.pace.mu.Unlock()
	for _, t := range s.needed {
		t.users--
	}
	s.releaseLeases()
}
