// Package pipeline takes a job through the stages, in one direction: admission,
// capture, storage and discovery.
//
// The [Dispatcher] is the scheduler's worker. It asks admission about each job,
// and gives those that pass to the [Handler] for their kind. So a new kind of
// capture is a job.Kind and a Handler, or a [Capturer] for the [Pages] handler.
//
// A job leaves the queue only after its records and its line of the crawl log have
// gone to the archive. A crash can repeat a little work, but cannot lose any.
package pipeline

import (
	"context"
	"fmt"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/scheduler"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// A Handler does one attempt at a job, outside any update. It ends the job through
// [Outcomes], or leaves it queued to be planned again. An error stops the crawl.
type Handler interface {
	Handle(context.Context, *job.Job, *host.Host) error
}

// An Updater runs a function with the frontier locked.
type Updater interface{ Update(func()) }

// Archive writes out what has piled up, when that is due.
type Archive interface {
	Checkpoint(context.Context) error
}

// Orders have an edition, which changes with every order.
type Orders interface{ Edition() int64 }

// A Dispatcher implements scheduler.Worker.
type Dispatcher struct {
	Admission admission.Chain
	Quotas    *admission.Quotas
	Handlers  map[job.Kind]Handler
	// Robots runs in place of a job whose host's robots.txt is not known yet.
	Robots   Handler
	Outcomes *Outcomes
	Hosts    *host.Store
	Marks    job.Marks
	Orders   Orders
	Archive  Archive
	InFlight InFlight
	// MayFindEndpoint reports whether a job's page may lead to a pull.
	MayFindEndpoint func(*job.Job) bool
	// BeforeJob, if not nil, may change a host's state before each job is planned.
	BeforeJob func(*host.Host)
}

// Checkpoint implements scheduler.Worker.
func (d *Dispatcher) Checkpoint(ctx context.Context) error { return d.Archive.Checkpoint(ctx) }

// BeginVisit implements scheduler.Worker.
func (d *Dispatcher) BeginVisit(origin scheduler.Origin) scheduler.Planner {
	h := d.Hosts.Open(origin.URL)
	h.Address = fetch.AddressOf(origin.Server)
	h.ReleaseServer = origin.ReleaseServer
	return &planner{dispatcher: d, host: h, ordersEdition: d.Orders.Edition()}
}

// admit gives a job a fate if a rule rejects it. Otherwise it returns any step's limit that applies.
func (d *Dispatcher) admit(j *job.Job, h *host.Host) *crawllog.Stop {
	if !d.Admission.Admits(j, h) {
		return nil
	}
	return d.Quotas.StopFor(j)
}

// applyStop rejects a job if no later step lifts the limit.
func (d *Dispatcher) applyStop(j *job.Job, stop *crawllog.Stop) (isFinal bool) {
	reason := d.Quotas.ReportStop(stop)
	if stop.Final {
		j.Reject(scope.Decision{Rule: j.Rule, Cause: crawllog.CauseQuota, Reason: reason})
	}
	return stop.Final
}

// A planner decides on the jobs of one visit.
type planner struct {
	dispatcher *Dispatcher
	host       *host.Host
	// ordersEdition is that with which the host's robots.txt was applied.
	ordersEdition int64
}

func (p *planner) EndVisit() { p.dispatcher.Hosts.Close(p.host) }

func (p *planner) Plan(item frontier.Item, running int) scheduler.Plan {
	d := p.dispatcher
	p.refreshHost(running)
	j := job.New(item, d.Marks)
	if ended := d.InFlight[j.Key]; ended != nil && j.Kind == job.Fetch {
		return scheduler.Plan{Task: wait{ended}, IsOffline: true}
	}
	// Only a page is gone through again, since its links now have their true trail.
	if j.IsRepeat() && (j.Part || !j.Mark.Has(frontier.Held)) {
		d.Outcomes.Queue.Remove(j)
		return scheduler.Plan{Action: scheduler.Continue}
	}
	if j.NeedsFate() && !j.IsRefetch && !j.IsRepeat() {
		d.Outcomes.Log.Reopen(j.URL) // an earlier run may have logged it as outstanding
	}

	stop := d.admit(j, p.host)
	isOverQuota := stop != nil || j.Log.Cause == crawllog.CauseQuota
	if isOverQuota && running > 0 {
		return scheduler.Plan{Action: scheduler.Wait} // one of those may yet be refunded
	}
	if stop != nil && !d.applyStop(j, stop) {
		return scheduler.Plan{Action: scheduler.Postpone}
	}
	if _, isKnown := d.Handlers[j.Kind]; !isKnown && !j.HasFate() {
		j.Fail(fmt.Sprintf("its entry in the queue is of the unknown kind %q", j.Kind))
	}
	if j.HasFate() {
		d.Outcomes.Refuse(j)
		return scheduler.Plan{Action: scheduler.Continue}
	}
	return p.planTask(j)
}

func (p *planner) refreshHost(running int) {
	d := p.dispatcher
	// An order may change whether the host's Crawl-delay is obeyed.
	if edition := d.Orders.Edition(); edition != p.ordersEdition && running == 0 {
		p.ordersEdition = edition
		d.Hosts.ApplyRobots(p.host.URL, &p.host.State)
	}
	if d.BeforeJob != nil {
		d.BeforeJob(p.host)
	}
}

func (p *planner) planTask(j *job.Job) scheduler.Plan {
	d := p.dispatcher
	state := &p.host.State
	j.MayFindEndpoint = d.MayFindEndpoint(j) && j.Kind != job.Render
	j.FollowsFailure = state.ConnectFailures > 0
	j.HostHasEndpoint = state.HasEndpoint
	notBefore := j.NotBefore
	if state.RetryAt.After(notBefore) {
		notBefore = state.RetryAt
	}

	if state.NeedsRobots() && !j.Kind.IsPull() {
		if ended := d.InFlight[robotsKey(p.host)]; ended != nil {
			return scheduler.Plan{Task: wait{ended}, IsOffline: true, IsExclusive: true}
		}
		return scheduler.Plan{Task: d.robotsTask(j, p.host), NotBefore: notBefore, IsExclusive: true}
	}
	return scheduler.Plan{
		Task:         d.newTask(j, p.host, d.Handlers[j.Kind]),
		NotBefore:    notBefore,
		IsExclusive:  j.MayFindEndpoint || j.Kind == job.ResumePull || j.Kind == job.Sweep,
		IsOffline:    (j.IsListed() || j.IsRepeat() || j.Kind.IsOffline()) && !state.NeedsRobots(),
		IsBackground: j.Kind == job.Render,
	}
}
