package endpoint

import (
	"context"
	"errors"
	"net/url"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/pipeline"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/storage"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/pull"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/web/links"
)

// A Request is one endpoint to pull, for the job that has led to it.
type Request struct {
	Job      *job.Job
	Host     *host.Host
	Endpoint *pull.Endpoint
	// ThenCrawl routes the endpoint's resources afterwards, for the sake of their links.
	ThenCrawl bool
}

// A Puller pulls each endpoint once, however many seeds lead to it.
type Puller struct {
	Selection pull.Selection
	Fetcher   *fetch.Fetcher
	Archive   *archivestore.Writer
	Store     *storage.Store

	Updater pipeline.Updater
	Scope   *scope.Scope
	Robots  admission.Robots
	Quotas  *admission.Quotas
	Hosts   *host.Store
	Seen    *frontier.Seen
	Router  route.Router
	// IsDraining reports whether a pull should be left for a later run.
	IsDraining func() bool

	Progress Progress
	Monitor  pipeline.Monitor
	// Notice hears of what goes wrong with a site, and Remark of a pull's details.
	Notice, Remark func(text string)

	// running has the endpoints that are being pulled. It is used inside updates.
	running map[string]bool
}

// Pull returns an error if a list could not be read to its end.
func (p *Puller) Pull(ctx context.Context, r Request) error {
	selection, isClaimed := p.claim(r)
	if !isClaimed {
		return nil
	}
	g := newGate(p, r)
	observer := &observer{progress: p.Progress, log: p.Store.Log, remark: p.Remark}
	run := &pull.Pull{Endpoint: r.Endpoint, Selection: selection, Fetcher: p.Fetcher, Archive: p.Archive, Observer: observer, Gate: g}
	if r.ThenCrawl {
		run.Fetched = r.Job.URL
	}

	err := run.Run(ctx)
	isComplete := err == nil
	if errors.Is(err, pull.ErrSpent) {
		p.logRestOfList(g, err)
		err = nil
	}
	observer.Advanced(observer.done, observer.done)
	if r.ThenCrawl && !endsCrawl(ctx, err) {
		observer.Advanced(0, 0) // the resources are counted again as they are queued
		err = errors.Join(err, p.routeResources(ctx, run, g, isComplete))
	}
	if !endsCrawl(ctx, err) && !g.isPostponed {
		err = errors.Join(err, p.routeLinks(ctx, run, r, isComplete))
	}

	p.Updater.Update(func() {
		delete(p.running, r.Endpoint.URL())
		if !endsCrawl(ctx, err) {
			p.Seen.Record(frontier.EndpointDone(r.Endpoint.URL()))
		}
		if isComplete && err == nil && scope.HostSite(g.site) == scope.HostSite(r.Host.URL) {
			r.Host.State.HasEndpoint = true
			p.Hosts.Save(r.Host)
		}
		if g.isPostponed && err == nil {
			p.Router.Route(route.Enqueue{URL: r.Job.Target, Entry: resumption(r)})
		}
	})
	return err
}

func (p *Puller) claim(r Request) (selection pull.Selection, isClaimed bool) {
	name := r.Endpoint.URL()
	selection = p.Selection
	p.Updater.Update(func() {
		if p.running[name] || p.Seen.Knows(frontier.EndpointDone(name)) {
			return
		}
		if p.running == nil {
			p.running = map[string]bool{}
		}
		p.running[name] = true
		isClaimed = true
		r.Host.ReleaseServer() // the fetcher still keeps the pace
		// By value, much would arrive only to be dropped.
		if !p.Scope.Contains(r.Endpoint.Folder()) || p.Quotas.Limits.AreTight(r.Endpoint.Site()) {
			selection.ByReference = true
		}
	})
	return selection, isClaimed
}

// logRestOfList gives a fate to a list that a limit has cut short for good.
func (p *Puller) logRestOfList(g *gate, cause error) {
	if g.isPostponed {
		return
	}
	p.Remark(g.via + ": " + cause.Error())
	g.LeaveOut(crawllog.Entry{URL: g.via + ListSuffix, Fate: crawllog.FateLeftOut, Cause: crawllog.CauseQuota, Reason: cause.Error()})
}

func (p *Puller) routeResources(ctx context.Context, run *pull.Pull, g *gate, isComplete bool) error {
	if !isComplete {
		// A whole list ends with a commit, but what this one brought is not visible yet.
		if err := p.Archive.AwaitCommit(ctx); err != nil {
			return err
		}
	}
	return run.Holdings(ctx, isComplete, func(u *url.URL) error {
		p.Updater.Update(func() {
			p.Router.Route(&route.Link{URL: u, Entry: job.Entry{Via: g.via, Trail: g.trail}})
		})
		return ctx.Err()
	})
}

// routeLinks hands what the records name to the crawl, which applies its scope and robots.txt.
func (p *Puller) routeLinks(ctx context.Context, run *pull.Pull, r Request, isComplete bool) error {
	if !isComplete {
		if err := p.Archive.AwaitCommit(ctx); err != nil {
			return err
		}
	}
	kind := scope.Named
	recordOf := r.Endpoint.URL()
	if r.ThenCrawl {
		kind = links.Navigation
		recordOf = "" // each later crawl follows the landing page anyway
	}
	return run.Links(ctx, p.Store.Harvest.Began, func(link pull.Link) {
		trail := r.Job.Follow(links.Link{URL: link.URL, Kind: kind})
		p.Updater.Update(func() {
			p.Router.Route(&route.Link{URL: link.URL, Entry: job.Entry{Via: link.Via, Trail: trail, RecordOf: recordOf}})
		})
	})
}

// Report implements pipeline.Reporter. A landing page is not requested again while its
// record is unchanged, so a file of it that was not captured becomes pending itself.
func (p *Puller) Report(j *job.Job) {
	isWhole := j.Log.Fate.IsCaptured() && j.Log.Fate != crawllog.FateTruncated
	isGone := j.Log.Fate == crawllog.FateMissing || j.Log.Fate == crawllog.FateDeleted
	if j.RecordOf != "" && j.LastHop() != scope.Named && !j.Part && !isWhole && !isGone {
		pull.KeepPending(p.Archive, j.RecordOf, j.URL, j.Via)
	}
}

func resumption(r Request) job.Entry {
	return job.Entry{
		Kind:         job.ResumePull,
		URL:          r.Job.URL,
		Via:          r.Job.Via,
		Rule:         r.Job.Rule,
		Trail:        r.Job.Trail,
		Endpoint:     r.Endpoint.URL(),
		EndpointSite: r.Endpoint.Site().String(),
		IsPullOnly:   !r.ThenCrawl,
	}
}
