package pipeline

import (
	"context"
	"net/http"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/scheduler"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// Links judges a link, and queues it if it is new and admitted.
type Links interface {
	Offer(*route.Link) (isQueued bool)
}

// OutOfTurn does the jobs for which a page in the browser is waiting. They pass the same
// admission and handlers as the scheduler's, and the fetcher keeps the pace.
//
// Such a URL is queued like any other. If it cannot be fetched at once, it so still has
// its turn. If it can, its queued job finds it settled.
type OutOfTurn struct {
	Dispatcher *Dispatcher
	Updater    Updater
	Links      Links
	// Commit makes a capture readable.
	Commit func(context.Context) error
}

// Fetch captures a link's URL with a header, unless the harvest has done so, or admission
// refuses. It returns the URL's mark afterwards.
func (o *OutOfTurn) Fetch(ctx context.Context, link *route.Link, header http.Header) (mark frontier.Mark, err error) {
	d := o.Dispatcher
	key := job.KeyOf(link.URL)
	offer := func() {
		if o.Links.Offer(link) {
			d.Outcomes.Marks.SetMark(key, d.Marks.Mark(key)|frontier.FoundByBrowser)
		}
	}
	newJob := func() *job.Job {
		mark := d.Marks.Mark(key)
		if !mark.Has(frontier.Taken) || mark.Has(frontier.Settled) {
			return nil
		}
		entry := link.Entry
		entry.URL = link.URL.String()
		entry.Rule = scope.RuleEmbed
		entry.IsFromBrowser = mark.Has(frontier.FoundByBrowser)
		j := job.OutOfTurn(entry, header, d.Marks)
		if mark.Has(frontier.Seeded) {
			j.Log = crawllog.Entry{URL: entry.URL, Rule: crawllog.RuleSeed}
		}
		return j
	}
	if err = o.claim(ctx, key, offer); err != nil {
		return 0, err
	}
	err = o.do(ctx, newJob, d.Handlers[job.Fetch])
	o.Updater.Update(func() {
		mark = d.Marks.Mark(key)
		d.InFlight.end(key)
	})
	return mark, err
}

// Relay gives a job that is never queued to a handler, unless admission refuses it or
// its Key is settled. It leaves the job's Mark up to date.
func (o *OutOfTurn) Relay(ctx context.Context, j *job.Job, handler Handler) error {
	d := o.Dispatcher
	if err := o.claim(ctx, j.Key, func() {}); err != nil {
		return err
	}
	unlessSettled := func() *job.Job {
		if d.Marks.Mark(j.Key).Has(frontier.Settled) {
			return nil
		}
		return j
	}
	err := o.do(ctx, unlessSettled, handler)
	o.Updater.Update(func() {
		j.Mark = d.Marks.Mark(j.Key)
		d.InFlight.end(j.Key)
	})
	return err
}

// claim waits until nobody else is fetching a key. first runs in the same update as the
// first attempt, so that no visit takes a job which it has just queued.
func (o *OutOfTurn) claim(ctx context.Context, key frontier.Key, first func()) error {
	inFlight := o.Dispatcher.InFlight
	for {
		var ended chan struct{}
		o.Updater.Update(func() {
			first()
			ended = inFlight[key]
			if ended == nil {
				inFlight.begin(key)
			}
		})
		if ended == nil {
			return nil
		}
		if err := scheduler.RunWhole(ctx, wait{ended}); err != nil {
			return err
		}
		first = func() {}
	}
}

// do makes one attempt at a job, after its host's robots.txt if need be. newJob is
// called inside an update, and returns nil if there is nothing to do.
func (o *OutOfTurn) do(ctx context.Context, newJob func() *job.Job, handler Handler) error {
	d := o.Dispatcher
	var j *job.Job
	var h *host.Host
	o.Updater.Update(func() {
		if j = newJob(); j != nil {
			h = d.Hosts.Open(j.Target)
		}
	})
	if j == nil {
		return nil
	}
	defer o.Updater.Update(func() { d.Hosts.Close(h) })

	for isLast := false; !isLast; {
		var next scheduler.Task
		o.Updater.Update(func() {
			if next, isLast = o.plan(j, h, handler); next != nil {
				next.Begin()
			}
		})
		if next == nil {
			break
		}
		err := scheduler.RunWhole(ctx, next)
		o.Updater.Update(next.End)
		if err != nil {
			return err
		}
	}
	return o.Commit(ctx)
}

// plan returns no task if the job is refused, or must be left to its turn.
func (o *OutOfTurn) plan(j *job.Job, h *host.Host, handler Handler) (_ scheduler.Task, isLast bool) {
	d := o.Dispatcher
	if stop := d.admit(j, h); stop != nil && !d.applyStop(j, stop) {
		return nil, true
	}
	if j.HasFate() {
		d.Outcomes.Refuse(j)
		return nil, true
	}
	if h.State.RetryAt.After(time.Now()) {
		return nil, true
	}
	if !h.State.NeedsRobots() {
		j.FollowsFailure = h.State.ConnectFailures > 0
		j.HostHasEndpoint = h.State.HasEndpoint
		return d.newTask(j, h, handler), true
	}
	if ended := d.InFlight[robotsKey(h)]; ended != nil {
		return wait{ended}, false
	}
	return d.robotsTask(j, h), false
}
