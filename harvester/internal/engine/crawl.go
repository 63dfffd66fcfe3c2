package engine

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/patch"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/progress"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/scheduler"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/storage"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

const (
	// Orders are read this often. It is a little under the archive's shortest interval
	// between commits, so that one commit serves both.
	tickInterval = 900 * time.Millisecond
	// Messages from outside are committed in groups of so many, which bounds their memory.
	messagesPerCommit = 100_000
)

// A crawl runs the scheduler of one frontier, and commits its work.
type crawl struct {
	role      role
	frontier  *frontier.Frontier
	scheduler *scheduler.Scheduler
	worker    scheduler.Worker
	fetcher   *fetch.Fetcher
	archive   *archivestore.Writer
	log       *storage.Log
	monitor   *progress.Monitor
	failures  *progress.Failures
	orders    *orderFollower
	steps     *steps
	// patch is nil unless this is a patch crawl.
	patch *patch.Patch
	// deliver acts on a message from outside.
	deliver  func(route.Message)
	received int
	// flushers write out what they have gathered, before each commit.
	flushers []func()
}

// A role is how a crawl relates to the rest of its harvest.
type role struct {
	// isResumed says that the crawl log may be ahead of the frontier.
	isResumed bool
	// part is nil for a crawl that is the whole harvest.
	part *Part
	// watch, if not nil, gets the live figures after each commit.
	watch func(control.Activity)
}

func (r role) isDraining() bool { return r.part != nil && r.part.Link.IsDraining() }

func (r role) hasEveryDomain() bool { return r.part == nil || r.part.HasEveryDomain }

func (c *crawl) close() { c.fetcher.Close() }

// receive acts on a seed, or on a message from another part. One goroutine may call it.
func (c *crawl) receive(ctx context.Context, m route.Message) (err error) {
	if c.patch != nil {
		if isOutdated, err := c.patch.IsOutdated(ctx, m); isOutdated || err != nil {
			return err
		}
	}
	c.scheduler.Update(func() {
		c.deliver(m)
		err = c.frontier.Err()
	})
	if err != nil {
		return err
	}
	c.received++
	if c.received%messagesPerCommit == 0 {
		return c.commit(ctx)
	}
	return c.archive.Checkpoint(ctx)
}

// run returns nil once nothing is left to do, and otherwise what stopped it: the
// cause of ctx, an error of storage, or one from poll, which it calls every second.
func (c *crawl) run(ctx context.Context, poll func(context.Context) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	var ticker sync.WaitGroup
	defer ticker.Wait()
	defer stop(nil)

	if err := c.tick(ctx, poll, true); err != nil {
		return err
	}
	// It has a goroutine of its own, so that visits begin while the archive commits.
	ticker.Go(func() {
		for wait.For(ctx, tickInterval) == nil {
			isCommitDue := time.Until(c.archive.CommitDue()) < tickInterval
			if err := c.tick(ctx, poll, isCommitDue); err != nil {
				stop(err)
			}
		}
	})
	for hasWork := true; hasWork; {
		if err := c.scheduler.Run(ctx, c.worker); err != nil {
			return err
		}
		hasWork = c.findMoreWork()
		if err := c.commit(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *crawl) tick(ctx context.Context, poll func(context.Context) error, isCommitDue bool) error {
	if err := c.orders.follow(ctx); err != nil {
		return err
	}
	if err := poll(ctx); err != nil {
		return err
	}
	if !isCommitDue {
		return nil
	}
	// Most of the work is done here, where it holds up no visit.
	if err := c.archive.Commit(ctx); err != nil {
		return err
	}
	return c.commit(ctx)
}

// findMoreWork looks for a seed that was added just now, or a domain that has
// waited for the next step. A part leaves the steps to the harvest's supervisor.
func (c *crawl) findMoreWork() (found bool) {
	c.scheduler.Update(func() {
		if !c.hasWaitingOrigin() && c.role.part == nil {
			c.steps.advance()
		}
		found = c.hasWaitingOrigin() && !c.role.isDraining()
		c.orders.hasEnded = !found
	})
	return found
}

func (c *crawl) hasWaitingOrigin() bool {
	_, _, found := c.frontier.Origins.Next()
	return found
}

// commit commits the archive and then the frontier. In the other order, a crash
// would leave URLs done whose records are lost.
func (c *crawl) commit(ctx context.Context) error {
	var activity control.Activity
	err := c.scheduler.Commit(func() error {
		for _, flush := range c.flushers {
			flush()
		}
		activity = c.saveActivity()
		return c.archive.Commit(ctx)
	})
	if err == nil && c.role.watch != nil {
		c.role.watch(activity)
	}
	return err
}

// saveActivity returns the live figures, and keeps them for the next run. Those of
// a part begin at 0 each time, and so may take back what an earlier run left out.
func (c *crawl) saveActivity() control.Activity {
	activity := c.monitor.Snapshot()
	activity.Harvest = c.archive.HarvestID()
	activity.Queued = c.frontier.Queue.Len()
	activity.Visiting = c.scheduler.Visits()
	activity.SeedsThrough = c.orders.lastSeedOrder.Value()
	if c.role.part == nil {
		activity.LeftOut = max(0, activity.LeftOut)
		encoded, _ := json.Marshal(activity) // its numbers are finite
		c.frontier.Notes.Activity().Save(encoded)
	}
	return activity
}

// logOutstanding gives a fate to what is still queued after run has stopped for
// some cause, unless storage has failed.
func (c *crawl) logOutstanding(ctx context.Context, cause error) error {
	if err := c.commit(ctx); err != nil {
		if errors.Is(cause, err) {
			return nil
		}
		return err
	}
	for encoded := range c.frontier.Queue.Entries() {
		queued := job.New(frontier.Item{Entry: encoded}, c.frontier.Seen)
		if !queued.NeedsFate() || queued.IsRefetch || queued.IsRepeat() {
			continue
		}
		entry := queued.LogEntry()
		entry.Fate = crawllog.FateOutstanding
		entry.Reason = "it was still queued when the harvest stopped"
		c.log.Replace(entry)
		if err := c.archive.Checkpoint(ctx); err != nil {
			return err
		}
	}
	return nil
}

// failure returns an error if, in a finished crawl, no seed was reached or a list
// broke off that nothing replaces.
func (c *crawl) failure() error {
	if err := c.failures.PullErr(); err != nil {
		return err
	}
	return c.verdict().Err()
}

func (c *crawl) verdict() progress.Verdict {
	verdict := c.failures.Verdict()
	// A patch crawl has no seeds of its own to reach.
	verdict.Reached = verdict.Reached || c.patch != nil
	return verdict
}
