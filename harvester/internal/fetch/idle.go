package fetch

import (
	"container/list"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	minIdleCapacity = 512
	idleTimeout     = time.Minute
)

// idlePool keeps connections for reuse.
type idlePool struct {
	capacity int
	// avoided has the reuse keys of servers that send bytes after a response has ended.
	avoided *lru.Cache[string, struct{}]

	mu       sync.Mutex
	byAge    list.List // of *connection, the oldest first
	byServer map[string][]*connection
}

func newIdlePool(capacity int) *idlePool {
	avoided, _ := lru.New[string, struct{}](capacity) // it fails only for a bad size
	return &idlePool{capacity: capacity, avoided: avoided, byServer: map[string][]*connection{}}
}

// avoid stops the reuse of connections with a key.
func (p *idlePool) avoid(reuseKey string) { p.avoided.Add(reuseKey, struct{}{}) }

// take returns a connection that can be reused for d, or nil. In that case it closes
// another to the same server, so idle ones count against the server's limit too.
func (p *idlePool) take(d destination) *connection {
	c := p.takeAny(d)
	if c == nil {
		return nil
	}
	if c.reuseKey != d.reuseKey || p.avoided.Contains(c.reuseKey) || hasUnreadInput(c.transport()) {
		c.close()
		return nil
	}
	c.isReused = true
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
