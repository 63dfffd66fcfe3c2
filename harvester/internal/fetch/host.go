package fetch

import (
	"context"
	"time"

	"github.com/sheaf-archive/sheaf/internal/wait"
)

// A host is asked for one thing at a time. Its fields belong to whoever has
// its turn.
type host struct {
	turn      chan struct{}
	notBefore time.Time
	idle      *connection
}

// awaitTurn returns once a request may be sent. Follow it with endTurn.
func (f *Fetcher) awaitTurn(ctx context.Context, name string) (*host, error) {
	f.mu.Lock()
	h := f.hosts[name]
	if h == nil {
		h = &host{turn: make(chan struct{}, 1)}
		f.hosts[name] = h
	}
	f.mu.Unlock()
	select {
	case h.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := wait.For(ctx, time.Until(h.notBefore)); err != nil {
		<-h.turn
		return nil, err
	}
	return h, nil
}

func (h *host) endTurn(delay time.Duration) {
	h.notBefore = time.Now().Add(delay)
	<-h.turn
}

// takeIdle returns the kept connection if it goes to origin, and else closes it.
func (h *host) takeIdle(origin string) *connection {
	c := h.idle
	h.idle = nil
	if c != nil && c.origin != origin {
		c.close()
		return nil
	}
	return c
}
