package discovery

import (
	"net/url"

	"github.com/sheaf-archive/sheaf/harvester/internal/agent"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const usualSitemap = "/sitemap.xml"

// Scope says which sites belong to the harvest.
type Scope interface{ Contains(*url.URL) bool }

// EntryPoints finds the ways into a host that no link gives. Call it inside an update.
type EntryPoints struct {
	Router  Router
	Scope   Scope
	MaxHops int
	// TakesWholeHosts begins every host at its front page, and guesses its sitemap.
	TakesWholeHosts bool
}

// Follow routes the entry points of a host, whose robots.txt was fetched for a job.
func (e *EntryPoints) Follow(j *job.Job, h *host.Host) {
	e.FollowFrontPage(j, h.URL)
	sitemaps := h.State.Robots.Sitemaps
	isGuess := len(sitemaps) == 0 && e.mayGuessSitemap(j, h)
	if isGuess {
		sitemaps = []string{usualSitemap}
	}
	for _, address := range sitemaps {
		u, err := weburl.Resolve(h.URL, address)
		if err != nil {
			continue
		}
		trail := j.Follow(links.Link{Kind: scope.Prerequisite}).Follow(links.Link{URL: u, Kind: links.Sitemap})
		trail.Depth = j.Depth + 1
		trail.Outside = 1
		e.Router.Route(&route.Link{URL: u, Entry: job.Entry{Via: h.Origin + "/robots.txt", Trail: trail, IsGuess: isGuess}})
	}
}

func (e *EntryPoints) mayGuessSitemap(j *job.Job, h *host.Host) bool {
	isWanted := (j.Seed || e.TakesWholeHosts) && e.MaxHops > 1
	return isWanted && h.State.Robots.Forbids(agent.Token, usualSitemap) == ""
}

// FollowFrontPage routes a host's front page, if hosts are taken whole.
func (e *EntryPoints) FollowFrontPage(j *job.Job, front *url.URL) {
	if !e.TakesWholeHosts || !e.Scope.Contains(front) {
		return
	}
	trail := j.Follow(links.Link{URL: front, Kind: links.Guess})
	trail.Depth = j.Depth
	e.Router.Route(&route.Link{URL: front, Entry: job.Entry{Via: j.URL, Trail: trail, IsUrgent: true}})
}
