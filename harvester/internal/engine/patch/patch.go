// Package patch makes a crawl fetch only what an earlier harvest missed, and
// whatever is new behind that.
package patch

import (
	"context"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
)

// History reports whether a harvest gave a URL a fate, and whether that harvest or
// a later one captured it whole.
type History interface {
	History(ctx context.Context, harvest int64, url string) (met, captured bool, err error)
}

// A Router takes messages.
type Router interface{ Route(route.Message) }

// A Patch plugs into a crawl's intake and its admission of links.
type Patch struct {
	// Harvest is the ID of the one whose gaps are filled.
	Harvest int64
	History History
	Scope   *scope.Scope
	Quotas  *admission.Quotas
	Seen    *frontier.Seen
	Router  Router
	// MayRender says that the crawl takes jobs for a browser.
	MayRender bool
}

// IsOutdated reports whether a message names a missed URL that has been captured since.
func (p *Patch) IsOutdated(ctx context.Context, m route.Message) (bool, error) {
	missed, isMissed := m.(route.Missed)
	if !isMissed || missed.Entry.Kind == job.Render {
		return false, nil
	}
	_, captured, err := p.History.History(ctx, p.Harvest, missed.URL.String())
	return captured, err
}

// Ignores reports whether the earlier harvest has dealt with a link. An embed that it left out gets another chance.
func (p *Patch) Ignores(link *route.Link) bool {
	met, captured, _ := p.History.History(context.Background(), p.Harvest, link.URL.String()) // at worst it is fetched again
	return captured || met && !link.Entry.Part
}

// Handle implements intake.Extension.
func (p *Patch) Handle(m route.Message) {
	switch m := m.(type) {
	case route.FormerSeed:
		p.Scope.AddSeed(m.URL)
	case route.NationalHost:
		p.Scope.AddHost(m.URL)
	case route.FormerUsage:
		if p.Seen.Record(frontier.UsageCarriedOver(m.Name)) {
			p.Quotas.ChargeDomain(m.Name, m.URLs, m.Bytes)
		}
	case route.Missed:
		p.queue(m)
	}
}

func (p *Patch) queue(m route.Missed) {
	entry := m.Entry
	if entry.Kind == job.Render {
		p.reopen(m)
		return
	}
	entry.Outside = 1
	if entry.Seed || p.Scope.Contains(m.URL) {
		entry.Outside = 0
	}
	key := job.KeyOf(m.URL)
	if p.isStillOverLimit(m) || p.Seen.Mark(key) != 0 {
		return
	}
	link := route.Link{Entry: entry}
	p.Seen.SetMark(key, frontier.Taken|link.Marks()&^frontier.Listed)
	p.Router.Route(route.Enqueue{URL: m.URL, Entry: entry})
}

// isStillOverLimit keeps out a page that was over its domain's limit, unless that has been raised.
func (p *Patch) isStillOverLimit(m route.Missed) bool {
	if m.Entry.WasMissed {
		return false
	}
	limits := p.Quotas.Limits
	if !limits.HasSteps() {
		return limits.URLsPerHost > 0 || limits.BytesPerDomain > 0
	}
	stop := p.Quotas.StopAt(m.URL)
	return stop != nil && stop.Final
}
