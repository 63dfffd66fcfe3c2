// Package alias finds the hosts that serve the same site as another, so that a
// broad crawl takes each site once.
//
// Names that differ only in www or in their scheme are twins, and an equal front
// page proves one an alias. Other names on one server need further equal pages.
package alias

import (
	"context"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/discovery"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/pull"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// Log is the crawl log.
type Log interface {
	NoteHost(crawllog.HostNote)
	// CapturedDigest returns that of this harvest's committed capture of a URL, or "".
	CapturedDigest(ctx context.Context, url string) (string, error)
	// FormerOriginal returns the origin of which a host was an alias in an earlier harvest.
	FormerOriginal(ctx context.Context, host string) (string, error)
}

// Notes keep the first origin to show each front page.
type Notes interface {
	FrontPage(group, digest string) frontier.Note
}

// Scope says which sites belong to the harvest.
type Scope interface {
	Contains(*url.URL) bool
	Excludes(*url.URL) scope.Decision
}

// Hosts keep the states of origins.
type Hosts interface {
	Load(*url.URL) host.State
	Save(*host.Host)
}

// An Updater runs a function with the frontier locked.
type Updater interface{ Update(func()) }

// A Detector plugs into admission, the pipeline and the search for endpoints.
type Detector struct {
	Log Log
	// Commit makes what was logged visible.
	Commit func(context.Context) error
	// Delay is the usual pause between requests.
	Delay time.Duration

	Updater     Updater
	Hosts       Hosts
	Notes       Notes
	Scope       Scope
	Router      discovery.Router
	EntryPoints *discovery.EntryPoints
}

// RejectAlias is an admission.Rule. It routes the same path to the original, since
// only the alias's pages may link to it.
func (d *Detector) RejectAlias(j *job.Job, h *host.Host) {
	of := h.State.AliasOf
	if of == "" {
		return
	}
	j.Reject(scope.Decision{Rule: "alias", Cause: crawllog.CauseAlias, Reason: "its site is the same as " + of})
	original, err := weburl.Parse(of + j.Target.RequestURI())
	if err != nil || !j.NeedsFate() {
		return
	}
	j.Log.Redirect = original.String()
	d.Router.Route(&route.Link{URL: original, Entry: job.Entry{Via: j.Via, Trail: j.Trail}})
}

// YieldsTo implements endpoint.Twins. Without it a site would be pulled under one
// name and crawled under the other.
func (d *Detector) YieldsTo(j *job.Job, h *host.Host, announced *url.URL, endpoint *pull.Endpoint) (isAlias bool) {
	if !isTwin(h, announced) || endpoint != nil && !isTwin(h, endpoint.AnsweredBy()) {
		return false
	}
	twin := weburl.Origin(announced)
	front, err := weburl.Parse(twin + "/")
	d.Updater.Update(func() {
		if err == nil && d.Hosts.Load(front).AliasOf == "" {
			d.makeAlias(h, twin)
			d.Router.Route(&route.Link{URL: front, Entry: job.Entry{Via: j.Via, Trail: j.Trail, IsUrgent: true}})
		}
		isAlias = h.State.AliasOf != ""
	})
	return isAlias
}

// isTwin reports whether a URL, which may be nil, is on a host's site by another scheme or www.
func isTwin(h *host.Host, u *url.URL) bool {
	return u != nil && scope.HostSite(u) == scope.HostSite(h.URL) && weburl.Origin(u) != h.Origin
}

func (d *Detector) makeAlias(h *host.Host, of string) {
	h.State.AliasOf = of
	h.State.Suspected = nil
	d.Hosts.Save(h)
	d.Log.NoteHost(crawllog.HostNote{Host: h.URL.Host, Standing: crawllog.StandingAlias, AliasOf: of})
}
