package cluster

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine"
	"github.com/sheaf-archive/sheaf/harvester/internal/orders"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

const (
	// A planner polls its batches so often, and less often if there are a great many.
	minPollPause = 200 * time.Millisecond
	maxPollPause = 3 * time.Second
	// Workers continue for so long after they last heard from the planner.
	plannerLease = 15 * time.Second
	// An interrupted planner waits so long for the workers, who continue closing without it.
	stopTimeout = 45 * time.Second
)

// A planner supervises one harvest. It implements engine.Supervisor.
type planner struct {
	cluster *Cluster
	shared  *engine.Shared
	options harvester.Options
	// workerOptions are the options as the workers get them.
	workerOptions []byte

	round    *round
	book     *orders.Book
	seeder   *seeder
	reporter *reporter
}

// Harvest is harvester.Run, with the work done by whatever workers there are or will
// be. Options.Archive is ignored. It returns once their files are stored and indexed.
func (c *Cluster) Harvest(ctx context.Context, options harvester.Options) (harvester.Summary, error) {
	options.Archive = c.settings.Archive
	shared, err := engine.Share(ctx, options, c.archive)
	if err != nil {
		return harvester.Summary{}, err
	}
	defer shared.Close()
	p, err := newPlanner(c, shared, options)
	if err != nil {
		return harvester.Summary{}, err
	}
	lock, err := p.lock(ctx)
	if err != nil {
		return harvester.Summary{}, err
	}
	defer lock.Close()
	if err := p.round.load(options.Restart); err != nil {
		return harvester.Summary{}, err
	}

	isFinished, err := shared.Run(ctx, p.round.row.Harvest, p)
	summary := p.reporter.summary()
	summary.Unfinished = !isFinished
	return summary, err
}

func newPlanner(c *Cluster, shared *engine.Shared, options harvester.Options) (*planner, error) {
	options.Collection = shared.Collection
	encoded, err := encodeOptions(options)
	if err != nil {
		return nil, err
	}
	if options.Round == nil {
		options.Round = &harvester.Round{}
	}
	r := &round{cluster: c, name: shared.Name, isBroad: options.Round.Broad}
	reports := &reporter{round: r, options: options, began: time.Now()}
	return &planner{
		cluster:       c,
		shared:        shared,
		options:       options,
		workerOptions: encoded,
		round:         r,
		book:          orders.New(c.archive, options.Round.Campaign, nil),
		seeder:        &seeder{round: r, shared: shared, notice: reports.notice},
		reporter:      reports,
	}, nil
}

// lock takes no connection for a campaign's round, since the campaign is locked already.
func (p *planner) lock(ctx context.Context) (io.Closer, error) {
	if p.options.Round.Campaign != "" {
		return io.NopCloser(nil), nil
	}
	name := "round " + p.shared.Name
	if isLocked, _ := p.cluster.db.IsLocked(ctx, name); isLocked { // Lock meets any error again
		p.reporter.notice("the same harvest is running in another process; waiting for it to end")
	}
	return p.cluster.db.Lock(ctx, name)
}

// Prepare implements engine.Supervisor.
func (p *planner) Prepare(ctx context.Context, run crawllog.Run) error {
	row := &p.round.row
	row.Harvest = run.Harvest
	row.Figures.Verdict.Pulls = nil // this run tries those again
	geoIP, err := p.cluster.shareGeoIP(p.options.Round.GeoIP)
	if err != nil {
		return err
	}
	if err := p.readOrders(ctx); err != nil {
		return err
	}
	setup := roundSetup{run: run, options: p.workerOptions, geoIP: geoIP}
	if row.ID == 0 {
		err = p.seeder.createRound(ctx, setup)
	} else {
		err = p.round.resume(setup)
		p.reporter.notice(fmt.Sprintf("resuming harvest %d, in %d batches", run.Harvest, row.Batches))
	}
	if err != nil || row.Seeds == p.shared.Fingerprint {
		return err
	}
	return p.seeder.sendAll(ctx)
}

func (p *planner) readOrders(ctx context.Context) error {
	after := p.options.Round.AddedAfter
	return p.book.Update(ctx, func(order control.Order) {
		seed, found := engine.SeedOfOrder(order)
		if found && after != nil && order.ID > max(*after, p.round.row.SeedsThrough) {
			p.seeder.addOrdered(order.ID, seed)
		}
	})
}

// Supervise implements engine.Supervisor.
func (p *planner) Supervise(ctx context.Context) error {
	p.announceStep()
	for ctx.Err() == nil {
		isDone, err := p.poll(ctx)
		if err != nil && ctx.Err() == nil {
			return errors.Join(err, p.stop(ctx))
		}
		if isDone {
			return nil
		}
		_ = wait.For(ctx, p.pollPause()) // the loop sees the error
	}
	return errors.Join(context.Cause(ctx), p.stop(ctx))
}

// Finish implements engine.Supervisor.
func (p *planner) Finish() error {
	if err := p.round.discard(); err != nil {
		return err
	}
	return p.round.row.Figures.Verdict.Err()
}

func (p *planner) pollPause() time.Duration {
	return min(max(minPollPause, time.Duration(p.round.row.Batches)*time.Millisecond), maxPollPause)
}

// poll gives jobs to the batches that have work, and begins the next step once
// all have only domains that wait for it.
func (p *planner) poll(ctx context.Context) (isDone bool, _ error) {
	if err := p.shared.CheckFreeSpace(); err != nil {
		return false, err
	}
	if err := p.readOrders(ctx); err != nil {
		return false, err
	}
	if err := p.seeder.sendOrdered(); err != nil {
		return false, err
	}
	isPaused := p.book.Paused() != nil
	if err := p.round.renewLease(isPaused); err != nil {
		return false, err
	}
	work, err := p.survey(!isPaused)
	if err != nil || work.activeBatches() > 0 {
		return false, err
	}
	if work.Queued == 0 {
		return true, nil
	}
	err = p.round.beginNextStep()
	p.announceStep()
	return false, err
}

// survey also brings the figures up to date.
func (p *planner) survey(startsJobs bool) (workload, error) {
	work, err := p.round.workload()
	if err != nil {
		return work, err
	}
	if startsJobs && work.Idle > 0 {
		if err := p.cluster.db.Transact(p.round.startJobs); err != nil {
			return work, err
		}
	}
	return work, p.reporter.update(work)
}

func (p *planner) announceStep() {
	limits := p.shared.Limits
	step := p.round.row.StepsDone + 1
	if len(limits.Steps) > 1 && step <= len(limits.Steps) {
		p.reporter.notice(limits.DescribeStep(step))
	}
}

// stop has each batch store what it has captured, and log what it has not.
func (p *planner) stop(ctx context.Context) error {
	if err := p.round.beginStopping(); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(p.cluster.lifetime, stopTimeout)
	defer cancel()
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		waiting = p.cluster.lifetime // nobody is waiting at a terminal
	}
	for {
		work, err := p.survey(true)
		if err != nil || work.activeBatches() == 0 {
			p.reporter.finished.Outstanding = int(work.Queued)
			return err
		}
		if work.Workers == 0 || wait.For(waiting, p.pollPause()) != nil {
			p.reporter.notice(fmt.Sprintf("%d batches are still to be closed by the workers, so reports may yet change", work.activeBatches()))
			return nil
		}
	}
}
