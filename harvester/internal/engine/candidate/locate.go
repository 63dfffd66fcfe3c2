package candidate

import (
	"net/netip"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/links"
)

const ruleGeoIP = "geoip"

// Countries tell the country of an address, or "".
type Countries interface{ Country(netip.Addr) string }

// A Locator takes linked hosts into the scope by their address. Call it inside an update.
type Locator struct {
	// Countries is nil if the harvest has no GeoIP database. An earlier run may have had one.
	Countries Countries
	Country   string
	Scope     *scope.Scope
	Seen      *frontier.Seen
	Router    Router
	Log       Log
}

// MayBeInside reports whether a link that leaves the scope must wait for its
// host's address, which only a visit can look up.
func (l *Locator) MayBeInside(link *route.Link) bool {
	if l.Countries == nil || link.ObeysNoFollow {
		return false
	}
	e := link.Entry
	if e.LastHop() != links.Navigation && e.LastHop() != links.Redirect {
		return false
	}
	if e.Outside > 1 || e.Depth > l.Scope.MaxHops {
		return false
	}
	return !l.Seen.Knows(frontier.HostLocated(link.URL.Host)) && l.Scope.Excludes(link.URL).Cause == ""
}

// RejectForeign is an admission.Rule. It locates the host of a provisional job, and then applies the scope again.
func (l *Locator) RejectForeign(j *job.Job, h *host.Host) {
	if !j.IsProvisional {
		return
	}
	if l.Countries != nil && l.Seen.Record(frontier.HostLocated(j.Target.Host)) {
		l.locate(j, h)
	}
	j.IsProvisional = false
	j.Part = j.Part || j.IsEmbedded() // a page may have embedded it meanwhile
	decision := l.Scope.Decide(scope.Candidate{URL: j.Target, Trail: j.Trail, Kind: j.LastHop()})
	j.Rule = decision.Rule
	if decision.Cause != "" {
		j.Log.Rule = j.Rule
		j.Reject(decision)
		l.Seen.SetMark(j.Key, frontier.LeftOut)
		return
	}
	if decision.Inside {
		j.Outside = 0
		j.Rule = ruleGeoIP
	}
	j.Log.Rule = j.Rule
}

func (l *Locator) locate(j *job.Job, h *host.Host) {
	if !h.Address.IsValid() {
		return
	}
	note := crawllog.HostNote{Host: j.Target.Host, Standing: crawllog.StandingCandidate, Address: h.Address.String(), Country: l.Countries.Country(h.Address)}
	if note.Country == l.Country {
		note.Standing = crawllog.StandingNational
		l.Scope.AddHost(j.Target)
	} else {
		probe := job.Entry{Kind: job.Probe, URL: h.URL.String(), Via: j.Via, Candidate: j.Target.Host, Trail: scope.Trail{Hops: j.Hops, Outside: 1}}
		l.Router.Route(route.Enqueue{URL: h.URL, Entry: probe})
	}
	l.Log.NoteHost(note)
}
