package render

import (
	"sync"
	"time"
)

const (
	// A request that has been on the wire for longer is slow itself, and counts against its page.
	slowRequest = 5 * time.Second
	// A server that asks for long pauses must not keep a page open for ever. What the
	// page has asked for by then is still fetched in its turn.
	maxWaiting = 30 * time.Minute
)

// A clock tells when a page is only waiting for the pace, so that its time does not run.
type clock struct {
	began time.Time

	mu      sync.Mutex
	pending map[*pendingRequest]struct{}
}

// A pendingRequest is one that the archive could not answer at once.
type pendingRequest struct {
	clock *clock
	// sent is zero while the request is not on the wire.
	sent time.Time
}

func newClock() *clock {
	return &clock{began: time.Now(), pending: map[*pendingRequest]struct{}{}}
}

func (c *clock) add() *pendingRequest {
	p := &pendingRequest{clock: c}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending[p] = struct{}{}
	return p
}

func (p *pendingRequest) remove() {
	p.clock.mu.Lock()
	defer p.clock.mu.Unlock()
	delete(p.clock.pending, p)
}

// watch is a fetch.Watcher.
func (p *pendingRequest) watch() (ended func()) {
	p.setSent(time.Now())
	return func() { p.setSent(time.Time{}) }
}

func (p *pendingRequest) setSent(at time.Time) {
	p.clock.mu.Lock()
	defer p.clock.mu.Unlock()
	p.sent = at
}

func (p *pendingRequest) isOnTheWire() bool {
	p.clock.mu.Lock()
	defer p.clock.mu.Unlock()
	return !p.sent.IsZero()
}

func (c *clock) isWaiting() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	isAnyWaiting := false
	for p := range c.pending {
		if p.sent.IsZero() {
			isAnyWaiting = true
		} else if time.Since(p.sent) > slowRequest {
			return false
		}
	}
	return isAnyWaiting && time.Since(c.began) < maxWaiting
}
