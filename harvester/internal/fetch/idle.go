package fetch

import (
	"container/list"
	"slices"
	"sync"
	"time"
)

const (
	minIdleCapacity = 512
	idleTimeout     = time.Minute
)

// idlePool keeps connections for reuse.
type idlePool struct {
	capacity int

	mu       sync.Mutex
	byAge    list.List // of *connection, the oldest first
	byServer map[string][]*connection
}

// take returns a connection that can be reused for d, or nil. In that case it closes
// another to the same server, so idle ones count against the server's limit too.
func (p *idlePool) take(d destination) *connection {
	c := p.takeAny(d)
	if c != nil && c.reuseKey != d.reuseKey {
		c.close()
		return nil
	}
	return c
}

// takeAny returns a connection to d's server, preferring one that can be reused for d.
func (p *idlePool) takeAny(d destination) *connection {
	p.mu.Lock()
	defer p.mu.Unlock()
	idle := p.byServer[d.server]
	if len(idle) == 0 {
		return nil
	}
	reusable := slices.IndexFunc(idle, func(c *connection) bool { return c.reuseKey == d.reuseKey })
	c := idle[max(0, reusable)]
	p.remove(c)
	return c
}

func (p *idlePool) remove(c *connection) {
	p.byAge.Remove(c.idle)
	p.byServer[c.server] = slices.DeleteFunc(p.byServer[c.server], func(other *connection) bool { return other == c })
	if len(p.byServer[c.server]) == 0 {
		delete(p.byServer, c.server)
	}
}

func (p *idlePool) put(c *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.idleSince = time.Now()
	c.idle = p.byAge.PushBack(c)
	p.byServer[c.server] = append(p.byServer[c.server], c)
	p.trim(p.capacity)
}

func (p *idlePool) trim(capacity int) {
	for p.byAge.Len() > 0 {
		oldest := p.byAge.Front().Value.(*connection)
		if p.byAge.Len() <= capacity && time.Since(oldest.idleSince) <= idleTimeout {
			return
		}
		p.remove(oldest)
		oldest.close()
	}
}

func (p *idlePool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trim(0)
}
