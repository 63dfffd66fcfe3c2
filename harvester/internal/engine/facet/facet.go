// Package facet ends the explosion of URLs on a site whose filters can be combined.
//
// A filter is a query parameter, an item of a list in one, or a path segment. Two
// filters are facets once each has been seen added to a page that had the other.
// Any two facets are followed, in one order, so every item stays within reach.
package facet

import (
	"net/url"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const maxFacets = 2

// Facts are a Detector's memory.
type Facts interface {
	Knows(frontier.Fact) bool
	Record(frontier.Fact) (isNew bool)
}

// A Detector is shown every link, and then objects to some. Call it inside an update.
type Detector struct{ Facts Facts }

// Observe learns from a link that adds one filter to its page's.
func (d *Detector) Observe(from *url.URL, link links.Link) {
	to := link.URL
	if link.Kind != links.Navigation || to.Host != from.Host {
		return
	}
	if isQueryOfSamePage(from, to) {
		present := queryFilters(from)
		if added, found := addedFilter(present, queryFilters(to)); found {
			d.learn(queryGroup(to), added, present)
		}
		return
	}
	if extendsPath(from, to) {
		present := pathFilters(from)
		// Only the last segment is compared, or every directory listing would cost many facts.
		if added, found := addedFilter(present, pathFilters(to)); found && len(present) > 0 {
			d.learn(pathGroup(to), added, present[len(present)-1:])
		}
	}
}

func (d *Detector) learn(g group, added filter, present []filter) {
	for _, other := range present {
		d.Facts.Record(frontier.FilterAdded(g.origin, g.path, added.name, other.name))
		if d.Facts.Knows(frontier.FilterAdded(g.origin, g.path, other.name, added.name)) {
			d.Facts.Record(frontier.IsFacet(g.origin, g.path, added.name))
			d.Facts.Record(frontier.IsFacet(g.origin, g.path, other.name))
			d.Facts.Record(frontier.HasFacets(g.origin, g.path))
		}
	}
}

// Object is an admission.Objection, for a link that has not been seen before.
func (d *Detector) Object(link *route.Link) scope.Decision {
	from, to := link.From.URL, link.URL
	if from == nil || to.Host != from.Host || link.Entry.Part {
		return scope.Decision{}
	}
	if isQueryOfSamePage(from, to) {
		return d.judgeQuery(to)
	}
	// In a path the order may matter, as in /flights/oslo/rome.
	if from.RawQuery == "" && weburl.Folder(from) != "/" && d.countFacets(pathGroup(to), to, pathFilters) > maxFacets {
		return tooManyFacets(pathGroup(to))
	}
	return scope.Decision{}
}

func (d *Detector) judgeQuery(u *url.URL) scope.Decision {
	g := queryGroup(u)
	facets := d.countFacets(g, u, queryFilters)
	if facets > maxFacets {
		return tooManyFacets(g)
	}
	// The first order is recorded before its filters are known to be facets.
	parameters := strings.Split(u.RawQuery, "&")
	slices.Sort(parameters)
	isNew := len(parameters) < maxFacets || d.Facts.Record(frontier.FacetsCombined(g.origin, g.path, strings.Join(parameters, "&")))
	if facets == maxFacets && !isNew {
		return scope.Trap("it combines the same facets as another URL, in another order", g.pattern())
	}
	return scope.Decision{}
}

func (d *Detector) countFacets(g group, u *url.URL, filtersOf func(*url.URL) []filter) (count int) {
	if !d.Facts.Knows(frontier.HasFacets(g.origin, g.path)) {
		return 0
	}
	for _, f := range filtersOf(u) {
		if d.Facts.Knows(frontier.IsFacet(g.origin, g.path, f.name)) {
			count++
		}
	}
	return count
}

func tooManyFacets(g group) scope.Decision {
	return scope.Trap("it combines more than two facets, which can be added in any order", g.pattern())
}
