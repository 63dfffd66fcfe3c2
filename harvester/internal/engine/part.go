package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/sheaf-archive/sheaf/harvester/internal/browsers"
	"github.com/sheaf-archive/sheaf/harvester/internal/config"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/progress"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
)

// A Part is some of a harvest's domains: those about which it receives messages.
// It is crawled in several runs, perhaps by different processes.
type Part struct {
	// Archive takes what this run captures.
	Archive *archivestore.Archive
	// FrontierFile is created if need be.
	FrontierFile   string
	HasEveryDomain bool
	// StepsDone counts the steps that all parts have been through.
	StepsDone int
	Link      Link
	// Pace and Leases keep the parts as polite together as one crawl.
	Pace   *fetch.Pace
	Leases fetch.Leases
	// Browsers, if not nil, are shared with the other parts in this process.
	Browsers *browsers.Shared
	// Watch gets the live figures about once a second.
	Watch func(control.Activity)
}

// A Link connects a part to the rest of its harvest.
type Link interface {
	// Send must not block, or keep the message.
	Send(route.Message)
	// Receive hands over the messages that have arrived. It is called every second.
	Receive(func(route.Message) error) error
	// IsDraining reports whether the run should end once its requests have.
	IsDraining() bool
	// IsStopped reports whether the harvest has been stopped, so that what is queued needs a fate.
	IsStopped() bool
}

// A PartResult is how a run has left its part.
type PartResult struct {
	Summary config.Summary
	Verdict progress.Verdict
	// HasWork says that there is more to do in this step.
	HasWork   bool
	IsStopped bool
	Queued    int64
}

// RunPart crawls until the part has no work or has drained. The end of ctx cuts it short,
// but is no error. After an error, neither its archive nor its frontier may be used.
func RunPart(ctx context.Context, options config.Options, part Part) (_ PartResult, err error) {
	plan, err := config.NewPlan(options)
	if err != nil {
		return PartResult{}, err
	}
	plan.Fetch.Pace = part.Pace
	plan.Fetch.Leases = part.Leases
	plan.Browsers = cmp.Or(part.Browsers, plan.Browsers)
	lasting := context.WithoutCancel(ctx)
	h, err := openHarvest(lasting, plan, part.Archive, true)
	if err != nil {
		return PartResult{}, err
	}
	defer h.close()

	queue, err := frontier.Open(lasting, part.FrontierFile, frontier.Options{})
	if err != nil {
		return PartResult{}, err
	}
	defer func() { err = errors.Join(err, queue.Close()) }()
	writer, err := part.Archive.Begin(lasting, h.describe(0))
	if err != nil {
		return PartResult{}, err
	}
	wasInterrupted := queue.Counters.Progress().Interruptions.Value() > 0
	c := newCrawl(h, queue, writer, role{isResumed: wasInterrupted, part: &part, watch: part.Watch})
	result, crawlErr := crawlPart(ctx, c, part.Link)
	c.close()
	closeErr := writer.Close(lasting, "done")
	result.Summary = h.tally.Summary()
	return result, cmp.Or(closeErr, crawlErr)
}

func crawlPart(ctx context.Context, c *crawl, link Link) (PartResult, error) {
	receiveAll := func(ctx context.Context) error {
		defer c.scheduler.Wake() // the link may have begun to drain
		// A delivery is taken whole, since it will not come again.
		return link.Receive(func(m route.Message) error { return c.receive(context.WithoutCancel(ctx), m) })
	}
	err := c.run(ctx, receiveAll)
	wasCutShort := ctx.Err() != nil && errors.Is(err, context.Cause(ctx))
	if err != nil && !wasCutShort {
		return PartResult{}, err
	}

	result := PartResult{
		Verdict:   c.verdict(),
		HasWork:   c.hasWaitingOrigin() || c.frontier.Origins.HasParked(),
		IsStopped: link.IsStopped(),
		Queued:    c.frontier.Queue.Len(),
	}
	if result.IsStopped || wasCutShort {
		c.frontier.Counters.Progress().Interruptions.Add(1)
	}
	if result.IsStopped {
		return result, c.logOutstanding(ctx, nil)
	}
	return result, c.commit(ctx)
}
