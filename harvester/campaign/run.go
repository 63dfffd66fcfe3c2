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

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

const (
	// How often orders are read, the status is saved, and schedules are looked at.
	heartbeat = 250 * time.Millisecond
	// How many sites of one campaign have a round at a time. Each takes some megabytes.
	sitesAtOnce = 32
)

// The ways to stop that are no failure.
var (
	errOrderedToStop = errors.New("stopped by an order")
	errMaxTime       = errors.New("stopped by max-time")
)

// Observer hears of running campaigns, one call at a time. Any field may be nil.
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

// A company is the campaigns of one Run.
type company struct {
	pace     harvester.Pace
	observer Observer
	telling  sync.Mutex
}

func tell[T any](c *company, listener func(T), news T) {
	c.telling.Lock()
	defer c.telling.Unlock()
	if listener != nil {
		listener(news)
	}
}

// Run runs campaigns side by side, at one pace, until each has had its last
// round or is stopped. With a schedule and no end, that is when ctx ends.
//
// It is an error if a round was interrupted, if storage fails, or if a round
// without a schedule reached no seed. The other campaigns go on meanwhile.
func Run(ctx context.Context, observer Observer, campaigns ...*Campaign) error {
	all := &company{observer: observer}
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
		runners = append(runners, &runner{Campaign: c, company: all, store: store, places: make(chan struct{}, sitesAtOnce)})
	}
	errs := make([]error, len(runners))
	var running sync.WaitGroup
	for i, r := range runners {
		running.Go(func() {
			if err := r.run(ctx, campaigns); err != nil {
				errs[i] = fmt.Errorf("%s: %w", r.Name, err)
			}
		})
	}
	running.Wait()
	return errors.Join(errs...)
}

// A runner is one campaign while it runs.
type runner struct {
	*Campaign
	*company
	store  *archivestore.Archive
	places chan struct{}
	// ordersThrough is the ID of the last order that was read.
	ordersThrough int64
	saving        sync.Mutex

	mu sync.Mutex
	// status has a round for each part.
	status          control.Campaign
	unsaved, paused bool
	// lastSeed is the ID of the last order that added one.
	lastSeed int64
	// sitesLeft counts the parts but the first that have rounds to come.
	sitesLeft int
}

func (r *runner) notice(format string, args ...any) {
	tell(r.company, r.observer.Notice, r.Name+": "+fmt.Sprintf(format, args...))
}

func (r *runner) run(ctx context.Context, beside []*Campaign) error {
	if err := r.recall(ctx, beside); err != nil {
		return err
	}
	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	if r.maxTime > 0 {
		defer time.AfterFunc(r.maxTime, func() { stop(errMaxTime) }).Stop()
	}
	var beating sync.WaitGroup
	beating.Go(func() {
		for wait.For(working, heartbeat) == nil {
			if err := r.followOrders(working, false); err != nil {
				stop(err)
				return
			}
			if err := r.save(working); err != nil {
				stop(err)
				return
			}
		}
	})
	var parts errgroup.Group
	for i := range r.parts {
		parts.Go(func() error { return r.follow(working, i, stop) })
	}
	err := parts.Wait()
	cause := context.Cause(working)
	stop(nil)
	beating.Wait()
	return r.conclude(ctx, cause, err)
}

// recall takes up where the campaign was left.
func (r *runner) recall(ctx context.Context, beside []*Campaign) error {
	all, err := r.store.Campaigns.All(ctx)
	if err != nil {
		return err
	}
	var past control.Campaign
	for _, c := range all {
		if c.Name == r.Name {
			past = c
		} else if r.Cluster == nil && c.State.IsLive() && !slices.ContainsFunc(beside, func(other *Campaign) bool { return other.Name == c.Name }) {
			r.notice("%s is running in another process, at a pace of its own; if they share servers, give both files to one command", c.Name)
		}
	}
	r.status, r.sitesLeft, r.unsaved = control.Campaign{Name: r.Name, Strategy: string(r.Strategy)}, len(r.parts)-1, true
	for _, p := range r.parts {
		r.status.Rounds = append(r.status.Rounds, r.takeUp(p, roundOf(past, p.round.Site)))
	}
	if err := r.followOrders(ctx, true); err != nil {
		return err
	} else if r.paused {
		r.notice("it is paused; sheaf campaign resume goes on")
	}
	return r.save(ctx)
}

// followOrders returns errOrderedToStop for such an order, unless it is of the past.
// The rounds follow the others by themselves.
func (r *runner) followOrders(ctx context.Context, past bool) (stopped error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for o, err := range r.store.Orders.After(context.WithoutCancel(ctx), r.ordersThrough) {
		if err != nil {
			return err
		} else if r.ordersThrough = o.ID; o.Campaign != r.Name && o.Campaign != "" {
			continue
		}
		switch o.Kind {
		case control.OrderPause, control.OrderResume:
			r.paused, r.unsaved = o.Kind == control.OrderPause, true
		case control.OrderSeed:
			r.lastSeed = o.ID
			continue
		case control.OrderStop:
			if !past {
				stopped = errOrderedToStop
			}
		default:
		}
		if !past {
			r.notice("order %d: %s", o.ID, o)
		}
	}
	return stopped
}

func (r *runner) save(ctx context.Context) error {
	r.saving.Lock()
	defer r.saving.Unlock()
	r.mu.Lock()
	status, unsaved, paused := r.status, r.unsaved, r.paused
	status.Rounds, status.Updated, r.unsaved = slices.Clone(status.Rounds), time.Now(), false
	r.mu.Unlock()
	switch {
	case !unsaved:
		return nil
	case status.State != "":
	case paused:
		status.State = control.CampaignPaused
	case slices.ContainsFunc(status.Rounds, func(round control.Round) bool { return round.Running }):
		status.State = control.CampaignRunning
	default:
		status.State = control.CampaignWaiting
	}
	return r.store.Campaigns.Save(context.WithoutCancel(ctx), status)
}

// conclude takes what stopped the campaign, if anything did, and the first error of a part.
func (r *runner) conclude(ctx context.Context, cause, err error) error {
	r.status.State, r.unsaved = control.CampaignStopped, true
	switch {
	case errors.Is(cause, errOrderedToStop) || errors.Is(cause, errMaxTime):
		r.notice("%v; the same command goes on", cause)
		if r.status.Detail = cause.Error(); errors.Is(err, context.Canceled) {
			err = nil
		}
	case cause == nil && err == nil:
		r.status.State = control.CampaignFinished
	case cause != nil && ctx.Err() != nil:
		r.status.Detail = "interrupted"
	default:
		err = cmp.Or(cause, err)
		r.status.Detail = err.Error()
	}
	if saveErr := r.save(ctx); !errors.Is(err, filestore.ErrStorage) {
		err = errors.Join(err, saveErr)
	}
	return err
}
