package admission

import (
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/agent"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/robots"
)

// Orders may hold a host to its robots rules, whatever the harvest's policy.
type Orders interface {
	MustObey(host string) bool
}

// Robots is the robots policy for each host. Its methods need no update.
type Robots struct {
	Policy Policy
	Orders Orders
}

// PolicyFor returns the policy that applies to a URL's host.
func (r Robots) PolicyFor(u *url.URL) Policy {
	if r.Policy != Obey && r.Orders.MustObey(u.Hostname()) {
		return Obey
	}
	return r.Policy
}

// CrawlDelay returns the delay in a host's robots.txt, if that is obeyed.
func (r Robots) CrawlDelay(u *url.URL, file *robots.File) time.Duration {
	policy := r.PolicyFor(u)
	if policy == Ignore || policy == NamedOnly && !file.Names(agent.Token) {
		return 0
	}
	return file.Delay(agent.Token)
}

// ObeysNoFollow reports whether a page's tags keep its links from being followed.
func (r Robots) ObeysNoFollow(page *url.URL, tags robots.Tags, isEmbed bool) bool {
	return r.PolicyFor(page).binding(tags, isEmbed).NoFollow
}

// JudgeTags gives a job a fate if its response must not be archived.
func (r Robots) JudgeTags(j *job.Job, tags robots.Tags) {
	j.Log = r.PolicyFor(j.Target).JudgeTags(j.Log, tags, j.IsEmbedded())
}

// RejectDisallowed applies robots.txt. It abstains while that has yet to be fetched.
func RejectDisallowed(policies Robots, marks Marks) Rule {
	return func(j *job.Job, h *host.Host) {
		if j.Kind.IsPull() || j.Kind == job.Sweep || h.State.NeedsRobots() {
			return
		}
		if j.Kind == job.Probe {
			// No mandate covers a site outside the scope.
			j.Log = Obey.JudgeURL(j.Log, &h.State, j.Target, false)
			return
		}
		j.Log = policies.PolicyFor(j.Target).JudgeURL(j.Log, &h.State, j.Target, j.IsEmbedded())
		if j.HasFate() {
			marks.SetMark(j.Key, j.Mark|frontier.Disallowed)
			return
		}
		if j.Log.Robots == crawllog.RobotsAllowed && !j.Mark.Has(frontier.Endorsed) {
			j.Log.Robots = reasonNoFollow
		}
	}
}
