package route

import (
	"fmt"
	"net/url"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// Facts are a Forwarder's memory.
type Facts interface {
	Knows(frontier.Fact) bool
	Record(frontier.Fact) (isNew bool)
}

// A Forwarder is the Router of a frontier that has only some of a harvest's
// domains: those about which it has received a message.
type Forwarder struct {
	Local Router
	// Send takes the messages for other domains. It must not block.
	Send    func(Message)
	Facts   Facts
	MaxHops int

	// inbound adds up the counts for each host until Flush.
	inbound map[string]InboundLinks
}

// Receive acts on a message from outside, and so takes over its domain.
func (f *Forwarder) Receive(m Message) {
	f.Facts.Record(frontier.DomainOwned(m.Domain()))
	f.Local.Route(m)
}

// IsLocal implements Router.
func (f *Forwarder) IsLocal(u *url.URL) bool { return f.owns(domainOf(u)) }

func (f *Forwarder) owns(domain string) bool { return f.Facts.Knows(frontier.DomainOwned(domain)) }

// Route implements Router.
func (f *Forwarder) Route(m Message) {
	if f.owns(m.Domain()) {
		f.Local.Route(m)
		return
	}
	switch m := m.(type) {
	case *Link:
		f.forwardLink(m)
	case InboundLinks:
		f.addInbound(m)
	default:
		f.Send(m)
	}
}

// forwardLink sends a URL again only if its frontier may judge it differently.
func (f *Forwarder) forwardLink(l *Link) {
	e := l.Entry
	description := fmt.Sprint(l.URL, e.LastHop(), l.Marks(), e.Outside, e.Seed, e.Sitemap, l.ObeysNoFollow, e.Depth > f.MaxHops)
	if f.Facts.Record(frontier.LinkForwarded(weburl.Origin(l.URL), description)) {
		f.Send(l)
	}
}

func (f *Forwarder) addInbound(m InboundLinks) {
	if f.inbound == nil {
		f.inbound = map[string]InboundLinks{}
	}
	m.Count += f.inbound[m.URL.Host].Count
	f.inbound[m.URL.Host] = m
}

// Flush sends the counts of links. Call it before each commit.
func (f *Forwarder) Flush() {
	for _, m := range f.inbound {
		f.Send(m)
	}
	clear(f.inbound)
}
