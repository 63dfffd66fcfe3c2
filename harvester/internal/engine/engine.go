// Package engine wires the stages of a harvest together, and runs them.
//
// [Run] does a whole harvest in this process. Where a harvest is spread over many,
// one of them calls [Share] to seed and supervise it, and the others [RunPart].
//
// The stages are the packages below this one. A job comes from the scheduler, and
// package pipeline takes it through admission, capture, storage and discovery. What
// is discovered goes to a router, and from there through intake back to the scheduler.
package engine

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/sheaf-archive/sheaf/harvester/internal/config"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
)

// Run harvests until it is done or ctx ends. The summary holds even with an error.
func Run(ctx context.Context, options config.Options) (_ config.Summary, err error) {
	plan, err := config.NewPlan(options)
	if err != nil {
		return config.Summary{}, err
	}
	store, err := archivestore.Open(ctx, options.Archive)
	if err != nil {
		return config.Summary{}, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	h, err := prepareHarvest(ctx, options, plan, store)
	if err != nil {
		return config.Summary{}, err
	}
	defer h.close()
	return runWhole(ctx, h)
}

// runWhole keeps the frontier's file for as long as there is something to resume.
func runWhole(ctx context.Context, h *harvest) (config.Summary, error) {
	path := filepath.Join(h.archive.QueueDir(), h.plan.QueueName(h.seedLists))
	queue, err := frontier.Open(ctx, path, frontier.Options{
		Discard: h.plan.Options.Restart,
		Waiting: func() { h.tally.Notice("the same harvest is running in another process; waiting for it to end") },
	})
	if err != nil {
		return config.Summary{}, err
	}
	isFinished, err := writeRun(ctx, h, queue)
	summary := h.tally.Summary()
	summary.Unfinished = !isFinished
	if isFinished {
		return summary, errors.Join(err, queue.Delete())
	}
	return summary, errors.Join(err, queue.Close())
}

// writeRun is one run in the crawl log, from its beginning to its outcome.
func writeRun(ctx context.Context, h *harvest, queue *frontier.Frontier) (isFinished bool, _ error) {
	resumes := queue.Counters.Progress().HarvestID.Value()
	writer, err := h.archive.Begin(ctx, h.describe(resumes))
	if err != nil {
		return false, err
	}
	h.tally.SetHarvest(writer.HarvestID())
	h.plan.Fetch.Resumes = resumes != 0
	c := newCrawl(h, queue, writer, role{isResumed: resumes != 0, watch: h.plan.Options.Round.Watch})
	defer c.close()

	err = crawlWhole(ctx, h, c)
	isFinished = err == nil
	if isFinished {
		err = c.failure()
	} else {
		err = unlessInterrupted(ctx, err)
	}
	return isFinished, h.conclude(err, func(outcome string) error { return writer.Close(ctx, outcome) })
}

// crawlWhole returns nil once the queue is empty. Single URLs that fail go to the crawl log.
func crawlWhole(ctx context.Context, h *harvest, c *crawl) error {
	if err := c.orders.follow(ctx); err != nil {
		return err
	}
	if err := queueSeeds(ctx, h, c); err != nil {
		return err
	}
	ctx, cancel := h.withTimeLimit(ctx)
	defer cancel()
	checkDisk := func(context.Context) error { return h.checkFreeSpace() }
	if cause := c.run(ctx, checkDisk); cause != nil {
		return errors.Join(cause, c.logOutstanding(ctx, cause))
	}
	return c.commit(ctx)
}

// queueSeeds does nothing if an earlier run has queued the same seeds.
func queueSeeds(ctx context.Context, h *harvest, c *crawl) error {
	queued := frontier.SeedsQueued(h.plan.Fingerprint(h.seedLists))
	if c.frontier.Seen.Knows(queued) {
		return nil
	}
	err := h.sendSeeds(ctx, func(m route.Message) error {
		if err := c.receive(ctx, m); err != nil {
			return err
		}
		return ctx.Err()
	})
	if err == nil {
		c.frontier.Seen.Record(queued)
	}
	return err
}
