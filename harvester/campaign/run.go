package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/cli/duration"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

const (
	// How often orders are read, the status is saved, and schedules are checked.
	heartbeat = 250 * time.Millisecond
	// How many sites of one campaign have a round at a time. Each takes some megabytes.
	sitesAtOnce = 32
)

// These stop a campaign, but are not failures.
var (
	errOrderedToStop = errors.New("stopped by an order")
	errMaxTime       = errors.New("stopped by max-time")
)

// An Observer is told about running campaigns, one call at a time. Any field may be nil.
type Observer struct {
	// Notice may quote a server, so it may hold any character.
	Notice   func(text string)
	Progress func(harvester.Progress)
	Ended    func(Result)
}

// Result is what one run of a round did.
type Result struct {
	Campaign string `json:"campaign"`
	Site     string `json:"site,omitempty"`
	Round    int    `json:"round"`
	harvester.Summary
}

// A notifier calls an Observer, one call at a time.
type notifier struct {
	mu       sync.Mutex
	observer Observer
}

func notify[T any](n *notifier, callback func(T), event T) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if callback != nil {
		callback(event)
	}
}

func (n *notifier) notice(text string)            { notify(n, n.observer.Notice, text) }
func (n *notifier) progress(p harvester.Progress) { notify(n, n.observer.Progress, p) }
func (n *notifier) ended(result Result)           { notify(n, n.observer.Ended, result) }

// Run runs campaigns side by side, at one pace, until each has had its last
// round or is stopped. With a schedule and no end, that is when ctx ends.
//
// It is an error if a round was interrupted, if storage fails, or if a round
// without a schedule reached no seed. The other campaigns keep running.
func Run(ctx context.Context, observer Observer, campaigns ...*Campaign) error {
	events := &notifier{observer: observer}
	pace := &harvester.Pace{}
	var runners []*runner
	for i, c := range campaigns {
		if earlier := slices.IndexFunc(campaigns[:i], func(other *Campaign) bool { return other.Name == c.Name }); earlier >= 0 {
			return fmt.Errorf("%s and %s are both named %s; give each campaign a name of its own", campaigns[earlier].file, c.file, c.Name)
		}
		store, err := c.open(ctx, archivestore.Open)
		if err != nil {
			return err
		}
		defer store.Close()
		claim, err := store.Campaigns.Claim(ctx, c.Name)
		if err != nil {
			return fmt.Errorf("%s: %w; sheaf campaign status shows it", c.Name, err)
		}
		defer claim.Close()
		runners = append(runners, &runner{campaign: c, store: store, events: events, pace: pace, sites: semaphore.NewWeighted(sitesAtOnce)})
	}
	errs := make([]error, len(runners))
	var running sync.WaitGroup
	for i, r := range runners {
		running.Go(func() {
			if err := r.run(ctx, campaigns); err != nil {
				errs[i] = fmt.Errorf("%s: %w", r.campaign.Name, err)
			}
		})
	}
	running.Wait()
	return errors.Join(errs...)
}

// A runner starts and stops the parts of one campaign.
type runner struct {
	campaign *Campaign
	store    *archivestore.Archive
	events   *notifier
	pace     *harvester.Pace
	// sites limits the rounds of the parts after the first.
	sites *semaphore.Weighted

	status *status
	// lastOrder is the ID of the last order that was read.
	lastOrder int64
}

func (r *runner) notice(format string, args ...any) {
	r.events.notice(r.campaign.Name + ": " + fmt.Sprintf(format, args...))
}

func (r *runner) run(ctx context.Context, together []*Campaign) error {
	if err := r.restore(ctx, together); err != nil {
		return err
	}
	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if r.campaign.maxTime > 0 {
		timer := time.AfterFunc(r.campaign.maxTime, func() { stop(errMaxTime) })
		defer timer.Stop()
	}
	var polling sync.WaitGroup
	polling.Go(func() { stop(r.poll(working)) })
	var parts errgroup.Group
	for i, p := range r.campaign.parts {
		rounds := &series{runner: r, part: p, index: i}
		parts.Go(func() error { return rounds.run(working, stop) })
	}
	err := parts.Wait()
	cause := context.Cause(working)
	stop(nil)
	polling.Wait()
	return r.conclude(ctx, cause, err)
}

// poll reads orders and saves the status, until ctx ends or the campaign must stop.
func (r *runner) poll(ctx context.Context) error {
	for wait.For(ctx, heartbeat) == nil {
		if err := r.readOrders(ctx, false); err != nil {
			return err
		}
		if err := r.status.save(ctx); err != nil {
			return err
		}
	}
	return nil
}

// restore loads the status that the campaign's last run has saved.
func (r *runner) restore(ctx context.Context, together []*Campaign) error {
	all, err := r.store.Campaigns.All(ctx)
	if err != nil {
		return err
	}
	var past control.Campaign
	for _, c := range all {
		if c.Name == r.campaign.Name {
			past = c
			continue
		}
		isInThisProcess := slices.ContainsFunc(together, func(other *Campaign) bool { return other.Name == c.Name })
		if r.campaign.Cluster == nil && c.State.IsLive() && !isInThisProcess {
			r.notice("%s is running in another process, which keeps its own delays between requests; if they share servers, give both files to one command", c.Name)
		}
	}
	current := control.Campaign{Name: r.campaign.Name, Strategy: string(r.campaign.strategy), DryRun: r.campaign.parts[0].options.DryRun}
	for _, p := range r.campaign.parts {
		round := p.reschedule(roundOf(past, p.round.Site), r.campaign.start)
		if p.schedule == nil && round.Unfinished && p.isOverTime(round) {
			r.notice("its time limit of %s has passed; raise time-limit to resume, or begin again with --restart", duration.Format(p.timeLimit))
		}
		current.Rounds = append(current.Rounds, round)
	}
	r.status = newStatus(r.store, current)
	if err := r.readOrders(ctx, true); err != nil {
		return err
	}
	if r.status.of(0).paused {
		r.notice("it is paused; run sheaf campaign resume to continue")
	}
	return r.status.save(ctx)
}

// readOrders applies the new orders that concern the campaign as a whole. Each
// round's harvest applies the others. It returns errOrderedToStop for a stop order.
// Orders from before this run are applied silently, and do not stop it.
func (r *runner) readOrders(ctx context.Context, fromBefore bool) (stopped error) {
	for o, err := range r.store.Orders.After(context.WithoutCancel(ctx), r.lastOrder) {
		if err != nil {
			return err
		}
		r.lastOrder = o.ID
		if o.Campaign != r.campaign.Name && o.Campaign != "" {
			continue
		}
		r.status.apply(o)
		if fromBefore || o.Kind == control.OrderSeed {
			continue
		}
		if o.Kind == control.OrderStop {
			stopped = errOrderedToStop
		}
		r.notice("order %d: %s", o.ID, o)
	}
	return stopped
}

// conclude saves how the campaign ended. cause is what stopped it, if anything did,
// and err is the first error of a part.
func (r *runner) conclude(ctx context.Context, cause, err error) error {
	switch {
	case errors.Is(cause, errOrderedToStop) || errors.Is(cause, errMaxTime):
		r.notice("%v; run the same command to resume", cause)
		r.status.end(control.CampaignStopped, cause.Error())
		if errors.Is(err, context.Canceled) {
			err = nil
		}
	case cause == nil && err == nil:
		r.status.end(control.CampaignFinished, "")
	case cause != nil && ctx.Err() != nil:
		r.status.end(control.CampaignStopped, "interrupted")
	default:
		err = cmp.Or(cause, err)
		r.status.end(control.CampaignStopped, err.Error())
	}
	saveErr := r.status.save(ctx)
	if errors.Is(err, filestore.ErrStorage) {
		return err // saveErr would only repeat it
	}
	return errors.Join(err, saveErr)
}
