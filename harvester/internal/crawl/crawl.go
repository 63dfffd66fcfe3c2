// Package crawl runs a harvest from its seeds to the end of its queue. It pulls
// from endpoints where it finds them, and fetches the rest.
//
// A URL leaves the frontier only after its records and its line of the log have
// gone to the archive, and the frontier is committed only after the archive. So
// a kill can repeat a little work, but cannot lose any.
package crawl

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/orders"
	"github.com/sheaf-archive/sheaf/harvester/internal/pull"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/internal/version"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

// Agent is the product token by which sites address this robot.
const Agent = "sheaf"

// UserAgent takes "" for no contact.
func UserAgent(contact string) string {
	if contact == "" {
		return Agent + "/" + version.Number
	}
	return Agent + "/" + version.Number + " (+" + contact + ")"
}

// Orders are read this often. It is a little under the archive's shortest interval
// between commits, so that one commit serves both.
const tickInterval = 900 * time.Millisecond

const desksForACore = 8

// The frontier's counters.
const (
	countHarvest      = "harvest"
	countSteps        = "steps done"
	countRanks        = "ranked domains"
	countSeedsThrough = "last order with a seed"
	countBegan        = "began"
	countSettled      = "settled"
	countReached      = "seeds reached"
)

// Rules are the user's choices.
type Rules struct {
	// The ways in which a site may be harvested.
	MayPull, MayCrawl bool
	Selection         pull.Selection
	// Scope needs no Roots.
	Scope  scope.Scope
	Robots Policy
	Limits Limits
	// HostsAtOnce is how many origins are visited at a time.
	HostsAtOnce int
	Collection  string

	Orders *orders.Book
	// AddedAfter, if not nil, takes in the seeds of the orders after that ID.
	AddedAfter *int64
	// Broad is for a crawl of many sites, each whole. It tries names with and without
	// www, begins each host at its front page, finds aliases, and counts the links that leave.
	Broad bool
	// Locator, if not nil, takes in the linked hosts that it places in Country.
	Locator Locator
	Country string
	// Patch, if not 0, is the ID of the harvest whose gaps this one fills.
	Patch int64
	// MayGoOn, if not nil, is asked every second, and its error stops the crawl.
	MayGoOn func() error
	// Batch is nil but in a cluster.
	Batch *Batch
}

// An Observer follows a crawl. It is called from many goroutines.
type Observer interface {
	Notice(text string)
	// Settled gives a URL's fate, and the bytes that came for it.
	Settled(fate archive.Fate, size int64)
	// Reconsidered takes back a URL that was left out.
	Reconsidered()
	// Advanced adds to the work that is done, and to all that is known.
	Advanced(done, total int)
	// Committed gives the figures after each commit.
	Committed(archive.Activity)
}

// Crawl is one run. Give it its seeds, then Run it.
type Crawl struct {
	Rules
	fetcher  *fetch.Fetcher
	archive  *archive.Writer
	observer *watcher
	began    time.Time
	resumed  bool
	letters  int // taken so far
	// parsers and bulky bound the documents that are in memory.
	parsers, bulky chan struct{}
	// desks bounds the responses that are being worked on. With thousands, each would
	// wait for mu again and again, and find the processor's caches cold each time.
	desks chan struct{}
	wake  chan struct{}

	// mu guards the rest. It is taken before the archive's own lock.
	mu       sync.Mutex
	frontier *frontier.Frontier
	step     int
	visits   int
	ended    bool
	// visitors counts, for each server, the visits that have it or are promised it.
	visitors map[string]int
	promised map[string]string // servers, by origin
	pulling  map[string]bool   // by endpoint
	linked   map[string]int64  // the counts that have changed since the last commit, by host
	linksOut map[string]Letter // and those for other batches
	failures failures
}

// Resumes returns the ID of the harvest that has left a frontier unfinished, or 0.
func Resumes(f *frontier.Frontier) int64 { return f.Count(countHarvest, 0) }

// New returns a crawl that goes on with whatever the frontier holds.
func New(rules Rules, f *frontier.Frontier, fetcher *fetch.Fetcher, w *archive.Writer, observer Observer) *Crawl {
	c := &Crawl{
		Rules: rules, frontier: f, fetcher: fetcher, archive: w, observer: newWatcher(observer, f.Note(activityNote)), resumed: Resumes(f) != 0,
		desks:   make(chan struct{}, desksForACore*runtime.GOMAXPROCS(0)),
		parsers: make(chan struct{}, runtime.GOMAXPROCS(0)), bulky: make(chan struct{}, 1), wake: make(chan struct{}, 1),
		visitors: map[string]int{}, promised: map[string]string{}, pulling: map[string]bool{}, linked: map[string]int64{},
		linksOut: map[string]Letter{},
	}
	c.Scope.Roots, c.Scope.Refusal = f, c.Orders.Refusal
	if f.Count(countHarvest, w.HarvestID()-Resumes(f)); !c.resumed {
		f.Count(countBegan, time.Now().UnixMicro())
	}
	c.began = time.UnixMicro(f.Count(countBegan, 0))
	if c.Batch != nil {
		c.joinBatch()
	} else if c.resumed {
		c.announceResumption()
	}
	c.enterStep()
	return c
}

func (c *Crawl) announceResumption() {
	text := fmt.Sprintf("resuming harvest %d of %s: %d URLs are done and %d are queued",
		c.archive.HarvestID(), c.began.Format(time.DateTime), c.frontier.Count(countSettled, 0), c.frontier.Len())
	if origin, _, found := c.frontier.Next(); found {
		if item, found := c.frontier.Head(origin, nil); found {
			text += ", from " + decode(item.Entry).URL
		}
	}
	c.observer.Notice(text)
	c.observer.Advanced(0, int(c.frontier.Len()))
}

// Run returns nil once the queue is empty, and else what stopped it: the cause of
// ctx, or an error of storage. Single URLs that fail go to the log.
func (c *Crawl) Run(ctx context.Context) error {
	if cause := c.work(ctx); cause != nil {
		return errors.Join(cause, c.logOutstanding(ctx, cause))
	}
	return c.commit(ctx)
}

// work returns what stopped it before its end.
func (c *Crawl) work(ctx context.Context) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var visits sync.WaitGroup
	var finished bool
	if err := c.tick(ctx, true); err != nil {
		stop(err)
	}
	// Apart from the loop below, so that visits begin while the archive commits.
	visits.Go(func() {
		for wait.For(ctx, tickInterval) == nil {
			if err := c.tick(ctx, time.Until(c.archive.CommitDue()) < tickInterval); err != nil {
				stop(err)
			}
		}
	})
	var err error
	for err == nil && ctx.Err() == nil && !finished {
		var next <-chan time.Time
		if next, finished = c.startVisits(ctx, &visits, stop); finished {
			var goesOn bool
			goesOn, err = c.beginNextStep(ctx)
			finished = !goesOn
			continue
		}
		select {
		case <-c.wake:
		case <-next:
		case <-ctx.Done():
		}
	}
	stop(err)
	visits.Wait()
	if finished && err == nil {
		return nil
	}
	return context.Cause(ctx)
}

// startVisits returns a channel for when the next origin is due, if that is what
// there is to wait for.
func (c *Crawl) startVisits(ctx context.Context, visits *sync.WaitGroup, stop context.CancelCauseFunc) (next <-chan time.Time, finished bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.visits < c.HostsAtOnce {
		origin, due, found := c.frontier.Next()
		if !found || c.isOver() {
			return nil, c.visits == 0
		} else if pause := time.Until(due); pause > 0 {
			return time.After(pause), false
		}
		v := c.beginVisit(origin, stop)
		visits.Go(func() { v.run(ctx) })
	}
	return nil, false
}

func (c *Crawl) nudge() {
	select {
	case c.wake <- struct{}{}:
	default:
	}
}

func (c *Crawl) tick(ctx context.Context, commits bool) error {
	if err := c.FollowOrders(ctx); err != nil {
		return err
	}
	if err := c.receive(ctx); err != nil {
		return err
	}
	if commits {
		// Most of the work is done here, where it holds up no visit.
		if err := c.archive.Commit(ctx); err != nil {
			return err
		}
		if err := c.commit(ctx); err != nil {
			return err
		}
	}
	if c.MayGoOn == nil {
		return nil
	}
	return c.MayGoOn()
}

// FollowOrders reads the new ones. Run does so every second.
func (c *Crawl) FollowOrders(ctx context.Context) error {
	return c.Orders.Update(context.WithoutCancel(ctx), func(o archive.Order) {
		if o.Kind == archive.OrderSeed {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.addOrdered(o)
		}
	})
}

func (c *Crawl) commit(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.noteLinks()
	activity := c.activity()
	if err := c.archive.Commit(ctx); err != nil {
		return err
	}
	// After the archive, or a crash would leave URLs done whose records are lost.
	if err := c.frontier.Commit(); err != nil {
		return err
	}
	c.observer.Committed(activity)
	return nil
}

// logOutstanding gives a fate to what is still queued, unless storage has failed.
func (c *Crawl) logOutstanding(ctx context.Context, cause error) error {
	if err := c.commit(ctx); err != nil && errors.Is(cause, err) {
		return nil
	} else if err != nil {
		return err
	}
	for encoded := range c.frontier.Entries() {
		e := decode(encoded)
		if e.isErrand() || e.Again {
			continue
		}
		line := e.logEntry()
		line.Fate, line.Reason = archive.FateOutstanding, "it was still queued when the harvest stopped"
		if c.resumed {
			c.archive.Retract(line.URL)
		}
		c.archive.Log(line)
		c.observer.Settled(line.Fate, 0)
		if err := c.archive.Checkpoint(ctx); err != nil {
			return err
		}
	}
	return nil
}
