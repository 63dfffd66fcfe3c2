// Package candidate deals with the hosts outside a broad crawl's scope that its
// pages link to. It counts their links, takes in those whose address is in the
// country, and reads the language of the others for a curator to judge.
package candidate

import (
	"net/url"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/links"
)

// Log takes what is learnt about hosts.
type Log interface{ NoteHost(crawllog.HostNote) }

// A Router takes messages.
type Router interface{ Route(route.Message) }

// Counters count the links to each host.
type Counters interface {
	InboundLinks(host string) frontier.Counter
}

// A LinkCounter counts the links that leave the scope. Call it inside an update.
type LinkCounter struct {
	Scope    *scope.Scope
	Router   Router
	Counters Counters
	Log      Log

	// changed has the counts that are not in the crawl log yet, by host.
	changed map[string]int64
}

// Observe is shown every link that is found.
func (c *LinkCounter) Observe(from *url.URL, link links.Link) {
	if link.Kind == links.Navigation && link.URL.Host != from.Host && !c.Scope.Contains(link.URL) {
		c.Router.Route(route.InboundLinks{URL: link.URL, Count: 1})
	}
}

// Handle implements intake.Extension.
func (c *LinkCounter) Handle(m route.Message) {
	inbound, isInbound := m.(route.InboundLinks)
	// The sender's frontier may not have known all of the scope.
	if !isInbound || c.Scope.Contains(inbound.URL) {
		return
	}
	if c.changed == nil {
		c.changed = map[string]int64{}
	}
	host := inbound.URL.Host
	c.changed[host] = c.Counters.InboundLinks(host).Add(inbound.Count)
}

// Flush logs the counts that have changed. Call it before each commit.
func (c *LinkCounter) Flush() {
	for host, count := range c.changed {
		c.Log.NoteHost(crawllog.HostNote{Host: host, Standing: crawllog.StandingCandidate, Links: count})
	}
	clear(c.changed)
}
