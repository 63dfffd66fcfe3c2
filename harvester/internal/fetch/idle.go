package fetch

import (
	"slices"
	"sync"
	"time"
)

const (
	maxIdle     = 512
	idleTimeout = time.Minute
)

// idlePool keeps connections for reuse, the oldest first.
type idlePool struct {
	mu          sync.Mutex
	connections []*connection
}

// take returns a connection that will do for d, or nil. In that case it closes
// another to the same server, so idle ones count against the server's limit too.
func (p *idlePool) take(d destination) *connection {
	p.mu.Lock()
	i := slices.IndexFunc(p.connections, func(c *connection) bool { return c.reuseKey == d.reuseKey })
	if i < 0 {
		i = slices.IndexFunc(p.connections, func(c *connection) bool { return c.server == d.server })
	}
	var c *connection
	if i >= 0 {
		c = p.connections[i]
		p.connections = slices.Delete(p.connections, i, i+1)
	}
	p.mu.Unlock()
	if c != nil && c.reuseKey != d.reuseKey {
		c.close()
		return nil
	}
	return c
}

func (p *idlePool) put(c *connection) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c.idleSince = time.Now()
	p.connections = append(p.connections, c)
	for len(p.connections) > maxIdle || c.idleSince.Sub(p.connections[0].idleSince) > idleTimeout {
		p.connections[0].close()
		p.connections = slices.Delete(p.connections, 0, 1)
	}
}

func (p *idlePool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.connections {
		c.close()
	}
	p.connections = nil
}
