package cluster

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/progress"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/orders"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// A round is the row of an unfinished harvest.
type round struct {
	ID           int64
	Batches      int
	Harvest      int64
	Seeds        string
	SeedsThrough int64
	StepsDone    int
	Figures      figures
}

// figures are those of one turn, or of all that a round has had.
type figures struct {
	Activity control.Activity `json:"activity"`
	Verdict  progress.Verdict `json:"verdict"`
	// The rest is only a turn's.
	Progress harvester.Progress `json:"progress,omitzero"`
	Notices  []string           `json:"notices,omitempty"`
}

// A planner runs one harvest.
type planner struct {
	*Cluster
	round
	options        harvester.Options
	shared         *engine.Shared
	encodedOptions []byte
	book           *orders.Book
	began          time.Time
	// added has the seeds of orders, until they are posted.
	added        []route.Seed
	addedThrough int64
	// progress is that of the turns that have ended during this run.
	progress harvester.Progress
	queued   int64
	trouble  string
}

// Harvest is harvester.Run, with the work done by whatever workers there are or will
// be. Options.Archive is ignored. It returns once their files are stored and indexed.
func (c *Cluster) Harvest(ctx context.Context, options harvester.Options) (_ harvester.Summary, err error) {
	options.Archive = c.settings.Archive
	p := &planner{Cluster: c, options: options, began: time.Now()}
	if options.Round == nil {
		p.options.Round = &harvester.Round{}
	}
	if p.shared, err = engine.Share(ctx, options, c.archive); err != nil {
		return harvester.Summary{}, err
	}
	defer p.shared.Close()
	options.Collection = p.shared.Collection
	p.encodedOptions, err = encodeOptions(options)
	if err != nil {
		return harvester.Summary{}, err
	}
	claim, err := p.claim(ctx)
	if err != nil {
		return harvester.Summary{}, err
	}
	defer claim.Close()
	if err := p.recall(); err != nil {
		return harvester.Summary{}, err
	}
	finished, err := p.shared.Run(ctx, p.round.Harvest, p)
	summary := p.summary(p.progress).Summary
	summary.Unfinished = !finished
	return summary, err
}

// claim takes no connection for a campaign's round, since the campaign has been claimed.
func (p *planner) claim(ctx context.Context) (io.Closer, error) {
	if p.options.Round.Campaign != "" {
		return io.NopCloser(nil), nil
	}
	name := "round " + p.shared.Name
	if locked, _ := p.db.IsLocked(ctx, name); locked { // Lock meets any error again
		p.notice("the same harvest is running in another process; waiting for it to end")
	}
	return p.db.Lock(ctx, name)
}

func (p *planner) notice(format string, args ...any) {
	if p.options.Notice != nil {
		p.options.Notice(fmt.Sprintf(format, args...))
	}
}

func (p *planner) summary(progress harvester.Progress) harvester.Progress {
	progress.Harvest, progress.LeftOut = p.round.Harvest, max(0, progress.LeftOut)
	progress.Seconds = time.Since(p.began).Round(time.Millisecond).Seconds()
	return progress
}

// recall finds the round that an earlier run has left. One whose seeds were not all posted has had no work.
func (p *planner) recall() (err error) {
	var found bool
	p.round, found, err = row[round](p.Cluster, "SELECT id, batches, harvest, seeds, seeds_through, steps_done, figures FROM rounds WHERE name = $1", p.shared.Name)
	if found && (p.options.Restart || p.Seeds == "") {
		err, p.round = p.discard(), round{}
	}
	return err
}

// discard deletes the round and its queues. Any turn that still runs is lost.
func (p *planner) discard() error {
	err := p.exec(`WITH queues AS (DELETE FROM batches WHERE round = $1 RETURNING queue), placed AS (DELETE FROM sites WHERE round = $1),
		littered AS (INSERT INTO litter SELECT queue FROM queues WHERE queue != '' ON CONFLICT DO NOTHING)
		DELETE FROM rounds WHERE id = $1`, p.ID)
	if err == nil {
		_ = p.sweep(p.lifetime) // the workers try again
	}
	return err
}

// Finish implements engine.Supervisor.
func (p *planner) Finish() error {
	if err := p.discard(); err != nil {
		return err
	}
	return p.Figures.Verdict.Err()
}

// Prepare implements engine.Supervisor.
func (p *planner) Prepare(ctx context.Context, run crawllog.Run) error {
	options := p.encodedOptions
	isResumed := p.ID != 0
	p.round.Harvest, p.Figures.Verdict.Pulls = run.Harvest, nil
	p.book = orders.New(p.archive, p.options.Round.Campaign, nil)
	geoIP, err := p.shareGeoIP()
	if err != nil {
		return err
	}
	if err := p.readOrders(ctx); err != nil {
		return err
	}
	if !isResumed {
		err = p.divide(ctx, run, options, geoIP)
	} else if err = p.exec("UPDATE rounds SET (options, geoip, harvest, run, stopping) = ($2, $3, $4, $5, false) WHERE id = $1", p.ID, options, geoIP, run.Harvest, run.ID); err == nil {
		p.notice("resuming harvest %d, in %d batches", run.Harvest, p.Batches)
	}
	if err == nil && p.Seeds != p.shared.Fingerprint {
		err = p.postSeeds(ctx)
	}
	return err
}

func (p *planner) readOrders(ctx context.Context) error {
	return p.book.Update(ctx, func(o control.Order) {
		after := p.options.Round.AddedAfter
		if l, isSeed := engine.SeedOfOrder(o); isSeed && after != nil && o.ID > max(*after, p.SeedsThrough) {
			p.added, p.addedThrough = append(p.added, l), o.ID
		}
	})
}

func (p *planner) announceStep() {
	if steps := len(p.shared.Limits.Steps); steps > 1 && p.StepsDone < steps {
		p.notice("%s", p.shared.Limits.DescribeStep(p.StepsDone+1))
	}
}
