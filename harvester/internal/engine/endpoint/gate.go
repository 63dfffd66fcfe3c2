package endpoint

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/agent"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/capture"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/robots"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// How much of a pulled page is searched for its robots meta tag.
const pageHeadSize = 32 << 10

// A gate implements pull.Gate. It is admission for the resources of one pull.
type gate struct {
	puller *Puller
	host   *host.Host
	// site is the one for which the endpoint speaks.
	site *url.URL
	// via and trail are how each resource was found.
	via   string
	trail scope.Trail
	// isResumed says that a part of the list may have been pulled before.
	isResumed bool

	states map[string]host.State // by origin
	head   [pageHeadSize]byte
	// isPostponed says that the pull was left for the next step or run.
	isPostponed bool
	hasStored   bool
}

func newGate(p *Puller, r Request) *gate {
	return &gate{
		puller:    p,
		host:      r.Host,
		site:      r.Endpoint.Site(),
		via:       r.Endpoint.URL(),
		trail:     r.Job.Follow(links.Link{URL: r.Job.Target, Kind: scope.Listed}),
		isResumed: r.Job.Kind == job.ResumePull || p.Store.Harvest.IsResumed,
		states:    map[string]host.State{},
	}
}

func (g *gate) Prepare(ctx context.Context, sites []*url.URL) error {
	for _, site := range sites {
		var state host.State
		var isWanted bool
		g.puller.Updater.Update(func() {
			state = g.puller.Hosts.Load(site)
			isWanted = g.puller.Scope.Touches(site)
		})
		if isWanted && state.NeedsRobots() {
			g.fetchRobots(ctx, site, &state)
		}
		g.states[weburl.Origin(site)] = state
	}
	return ctx.Err()
}

func (g *gate) fetchRobots(ctx context.Context, site *url.URL, state *host.State) {
	p := g.puller
	err := p.Fetcher.Retry(ctx, weburl.Origin(site)+capture.RobotsPath, func() (err error) {
		state.RobotsText, err = capture.Robots(ctx, p.Fetcher, site, func(u *url.URL, response *fetch.Recording) error {
			p.Store.Log.Discard(u, response)
			return nil
		})
		return err
	})
	state.RobotsTime = time.Now()
	state.RobotsFault = ""
	if err != nil {
		state.RobotsFault = capture.DescribeRobotsFault(err)
		p.Notice(weburl.Origin(site) + ": " + state.RobotsFault)
	}
	p.Hosts.ApplyRobots(site, state)
}

func (g *gate) Judge(u *url.URL, header http.Header, body io.Reader) crawllog.Entry {
	var decision scope.Decision
	g.puller.Updater.Update(func() { decision = g.decide(u) })
	entry := crawllog.Entry{URL: u.String(), Via: g.via, Hops: g.trail.Hops, Rule: decision.Rule}
	if decision.Cause != "" {
		return job.Rejected(entry, decision)
	}
	policy := g.puller.Robots.PolicyFor(u)
	state := g.states[weburl.Origin(u)]
	entry = policy.JudgeURL(entry, &state, u, false)
	if entry.Fate != "" || header == nil {
		return entry
	}
	return policy.JudgeTags(entry, g.tagsOf(u, header, body), false)
}

// decide applies the scope, and the quotas that no later step lifts.
func (g *gate) decide(u *url.URL) scope.Decision {
	quotas := g.puller.Quotas
	decision := g.puller.Scope.Decide(scope.Candidate{URL: u, Trail: g.trail, Kind: scope.Listed})
	if decision.Cause != "" {
		return decision
	}
	if reason := quotas.Exhausted(u); reason != "" {
		return scope.Decision{Rule: decision.Rule, Cause: crawllog.CauseQuota, Reason: reason}
	}
	if stop := quotas.StopAt(u); stop != nil && stop.Final {
		return scope.Decision{Rule: decision.Rule, Cause: crawllog.CauseQuota, Reason: quotas.ReportStop(stop)}
	}
	return decision
}

func (g *gate) tagsOf(u *url.URL, header http.Header, body io.Reader) robots.Tags {
	document := links.Document{URL: u, Status: http.StatusOK, Header: header, Agent: agent.Token}
	if format.IsHTML(format.Essence(header.Get("Content-Type"))) {
		// Few pages say noarchive, and parsing them all would slow every pull.
		n, _ := io.ReadFull(body, g.head[:])
		if mentionsNoArchive(g.head[:n]) {
			document.Body = bytes.NewReader(g.head[:n])
		}
	}
	return links.Extract(document).Tags
}

func mentionsNoArchive(text []byte) bool {
	return bytes.Contains(text, []byte("oarchive")) || bytes.Contains(text, []byte("oArchive")) || bytes.Contains(text, []byte("OARCHIVE"))
}

func (g *gate) LeaveOut(entry crawllog.Entry) {
	entry.Via = g.via
	entry.Hops = g.trail.Hops
	g.puller.Updater.Update(func() {
		// Any other URL has a fate, or is queued to get one.
		if g.markIfNew(entry.URL, frontier.LeftOut) {
			g.puller.Store.Log.Replace(entry)
		}
	})
}

func (g *gate) Fail(entry crawllog.Entry) {
	entry.Via = g.via
	g.puller.Updater.Update(func() {
		g.markIfNew(entry.URL, frontier.Taken) // or the crawl would give it a second fate
		g.puller.Store.Log.Settle(entry)
	})
}

func (g *gate) markIfNew(address string, mark frontier.Mark) (isNew bool) {
	u, err := weburl.Parse(address)
	if err != nil {
		return true
	}
	key := job.KeyOf(u)
	if g.puller.Seen.Mark(key) != 0 {
		return false
	}
	g.puller.Seen.SetMark(key, mark)
	return true
}

func (g *gate) Recall(ctx context.Context, address string) (bool, error) {
	u, err := url.Parse(address)
	if !g.isResumed || err != nil {
		return false, err
	}
	return g.puller.Store.Recover(ctx, u, crawllog.Entry{URL: address, Via: g.via, Hops: g.trail.Hops})
}

func (g *gate) Spent() (isSpent bool) {
	g.puller.Updater.Update(func() {
		stop, isFinal, isTemporary := g.limitReached()
		if stop != nil {
			g.puller.Quotas.ReportStop(stop)
		}
		g.isPostponed = isTemporary
		isSpent = isFinal || isTemporary
	})
	return isSpent
}

func (g *gate) Postponed() (isTemporary bool) {
	g.puller.Updater.Update(func() { _, _, isTemporary = g.limitReached() })
	return isTemporary && g.Spent()
}

// limitReached tells whether the pull must end, for good or until a later step or run.
func (g *gate) limitReached() (stop *crawllog.Stop, isFinal, isTemporary bool) {
	if stop = g.puller.Quotas.StopAt(g.site); stop != nil {
		return stop, stop.Final, !stop.Final
	}
	if g.puller.Quotas.Exhausted(g.site) != "" {
		return nil, true, false
	}
	// Each run stores something, however long the way back to its place in the list.
	return nil, false, g.hasStored && g.puller.IsDraining()
}

func (g *gate) Progressed() {
	g.puller.Updater.Update(func() { g.hasStored = true })
}

func (g *gate) Stored(u *url.URL, size int64) {
	g.puller.Updater.Update(func() {
		g.puller.Quotas.Charge(u, 1, size)
		g.host.State.Bytes += size
		g.puller.Monitor.Measured(g.host.Figures())
	})
}
