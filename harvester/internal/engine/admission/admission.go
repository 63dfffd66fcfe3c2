// Package admission decides whether a URL is requested.
//
// It is asked twice. When a link is found, a [LinkFilter] applies the scope and
// drops what has been seen. When a job reaches the head of its queue, a [Chain]
// applies what may have changed since, or needs the host: operators' orders,
// quotas and robots.txt.
//
// Unless a comment says otherwise, call everything here inside an update.
package admission

import (
	"net/url"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// A Rule rejects a job by giving it a fate, or else abstains. It may add to the
// job's log entry either way.
type Rule func(*job.Job, *host.Host)

// A Chain is rules in the order in which they apply.
type Chain []Rule

// Admits applies the rules until one rejects the job.
func (c Chain) Admits(j *job.Job, h *host.Host) bool {
	for _, rule := range c {
		rule(j, h)
		if j.HasFate() {
			return false
		}
	}
	return true
}

// RejectDamaged comes first, since the other rules need the job's URL.
func RejectDamaged(j *job.Job, _ *host.Host) {
	if j.Target == nil {
		j.Fail("its entry in the queue is damaged")
	}
}

// Exclusions are the user's patterns and the operators' orders.
type Exclusions interface {
	Excludes(*url.URL) scope.Decision
}

// RejectExcluded applies exclusions again, since they may be newer than the job.
func RejectExcluded(exclusions Exclusions) Rule {
	return func(j *job.Job, _ *host.Host) {
		if d := exclusions.Excludes(j.Target); d.Cause != "" {
			j.Reject(d)
		}
	}
}

// Blocklist has the hosts and addresses that an order blocks.
type Blocklist interface {
	Blocks(host string) bool
}

// RejectBlockedServer applies the orders that name an address.
func RejectBlockedServer(blocklist Blocklist) Rule {
	return func(j *job.Job, h *host.Host) {
		if !h.Address.IsValid() {
			return
		}
		if address := h.Address.String(); blocklist.Blocks(address) {
			j.Reject(scope.Decision{Rule: "block", Cause: crawllog.CauseBlocked, Reason: "its server " + address + " is blocked by an order"})
		}
	}
}

// RejectGivenUpHost spares a host that cannot be reached any further request.
func RejectGivenUpHost(j *job.Job, h *host.Host) {
	if h.State.GivenUp == "" || j.IsListed() {
		return
	}
	j.Fail(h.State.GivenUp)
	j.Log.Cause = h.State.GivenUpCause
	if j.Log.Cause == crawllog.CauseGuard {
		j.Log.Fate = crawllog.FateLeftOut
	}
}
