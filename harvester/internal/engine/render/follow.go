package render

import (
	"hash/fnv"
	"net/url"
	"strings"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// So many hash routes of one page are considered. No rule against traps sees them.
const maxRoutes = 1000

// follow routes what the rendered document names. Call it inside an update.
func (r *Renderer) follow(v *visit) {
	if v.result.MovedTo != "" {
		r.followLink(v, v.result.MovedTo, links.Redirect)
	}
	for _, address := range v.result.Embeds {
		r.followLink(v, address, links.Embed)
	}
	for _, address := range v.result.Links {
		r.followLink(v, address, links.Navigation)
	}
	for _, address := range v.result.Routes {
		r.followRoute(v, address)
	}
	for _, address := range v.result.RoutesTried {
		r.Seen.Record(frontier.RouteTried(weburl.Origin(v.url), address))
	}
}

// wantsRoute takes only a link that the crawl would follow. It leaves out what another
// page has tried, so that the pages with one long menu get through all of it together.
func (r *Renderer) wantsRoute(v *visit, address string) (isWanted bool) {
	u, err := weburl.Parse(address)
	if err != nil || v.job.Page.ObeysNoFollow {
		return false
	}
	link := v.linkTo(u, links.Navigation)
	r.update(func() {
		decision := r.Proxy.Scope.Decide(scope.Candidate{URL: u, Trail: link.Entry.Trail, Kind: links.Navigation, From: link.From})
		isDisallowed := r.Seen.Mark(job.KeyOf(u)).Has(frontier.Disallowed)
		isWanted = decision.Cause == "" && !isDisallowed && !r.Seen.Knows(frontier.RouteTried(weburl.Origin(v.url), address))
	})
	return isWanted
}

func (r *Renderer) followLink(v *visit, address string, kind links.Kind) {
	u, err := weburl.Parse(address)
	if err != nil {
		return
	}
	fetcher := r.Proxy.Fetcher
	// What another site's frame names cannot be told from what the page itself does.
	mayUseLogin := fetcher.MayUseLogin(v.url, u) && !v.hasForeignFrame.Load()
	if kind == links.Embed && fetcher.HasLogin(u) && !mayUseLogin {
		return
	}
	link := v.linkTo(u, kind)
	if kind == links.Navigation {
		link.NoFollow = v.job.Page.NoFollow
		link.ObeysNoFollow = v.job.Page.ObeysNoFollow
	}
	if kind == links.Redirect && v.job.Page.IsSeed {
		link.Entry.Seed = true
		r.Router.Route(route.SeedMoved{From: v.url, To: u})
	}
	key := job.KeyOf(u)
	wasTaken := r.Seen.Mark(key).Has(frontier.Taken)
	r.Router.Route(link)
	if !wasTaken && r.Seen.Mark(key).Has(frontier.Taken) {
		v.findings.links++
	}
}

func (v *visit) linkTo(u *url.URL, kind links.Kind) *route.Link {
	trail := v.job.Follow(links.Link{URL: u, Kind: kind})
	entry := job.Entry{Via: v.address, Trail: trail, ViaUnchanged: v.job.IsListed() && v.job.Page.IsUnchanged}
	return &route.Link{URL: u, Entry: entry, From: scope.Source{URL: v.url}}
}

// followRoute queues the same capture to be opened with another fragment.
func (r *Renderer) followRoute(v *visit, address string) {
	_, fragment, _ := strings.Cut(address, "#")
	if strings.Trim(fragment, "!/") == "" || v.job.Page.ObeysNoFollow {
		return
	}
	entry := job.Entry{Kind: job.Render, URL: v.address + "#" + fragment, Via: v.job.URL, Rule: v.job.Rule}
	entry.Trail = v.job.Follow(links.Link{URL: v.url, Kind: links.Navigation})
	entry.Outside = 0
	entry.Page = job.Page{Template: routeTemplate(v.address, fragment), IsShell: true}

	u, err := url.Parse(entry.URL)
	count := r.Counters.Routes(v.address)
	if err != nil || entry.Depth > r.Proxy.Scope.MaxHops || count.Value() >= maxRoutes {
		return
	}
	if r.queue(u, entry) {
		count.Add(1)
		v.findings.links++
	}
}

// routeTemplate keeps the routes with a query apart, since most only scroll to a heading.
func routeTemplate(page, fragment string) uint64 {
	hash := fnv.New64a()
	hash.Write([]byte(page))
	if strings.Contains(fragment, "?") {
		hash.Write([]byte("?"))
	}
	return hash.Sum64()
}
