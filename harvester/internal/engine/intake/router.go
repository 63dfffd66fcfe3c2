// Package intake is the router of one frontier. It takes in seeds and links, asks
// admission about them, and queues those that are accepted.
//
// Call everything here inside an update.
package intake

import (
	"net/url"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
)

// Quotas take the charges for embeds.
type Quotas interface {
	ChargeDomain(domain string, urls, bytes int64)
}

// An Extension is a component with messages of its own. It ignores the others.
type Extension interface{ Handle(route.Message) }

// Router implements route.Router for a frontier that has every domain.
type Router struct {
	Queue      *Queue
	Links      *Links
	Seeds      *Seeds
	Quotas     Quotas
	Extensions []Extension
}

// IsLocal implements route.Router.
func (*Router) IsLocal(*url.URL) bool { return true }

// Route implements route.Router.
func (r *Router) Route(m route.Message) {
	switch m := m.(type) {
	case *route.Link:
		r.Links.Offer(m)
	case route.Enqueue:
		r.Queue.Push(m.URL, m.Entry)
	case route.Seed:
		r.Seeds.Add(m)
	case route.InvalidSeed:
		r.Seeds.Reject(m)
	case route.SeedMoved:
		r.Seeds.Scope.AddRedirect(m.From, m.To)
	case route.EmbedCharge:
		r.Quotas.ChargeDomain(m.Domain(), 1, m.Bytes)
	default:
		for _, extension := range r.Extensions {
			extension.Handle(m)
		}
	}
}
