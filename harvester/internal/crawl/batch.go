package crawl

import (
	"context"
	"errors"
	"fmt"
	"net/url"

	"github.com/sheaf-archive/sheaf/harvester/internal/frontier"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// The counter that is not 0 once the log may have lines for URLs that are still queued.
const countCut = "turns that were cut"

// A Batch is a share of a harvest's domains, which is crawled in turns. Its domains
// are those about which it gets letters. What it finds for the others, it sends.
type Batch struct {
	// IsOnly says that it has every domain.
	IsOnly bool
	// StepsDone counts the steps that all batches have been through.
	StepsDone int
	Post
}

// A Post connects one turn to the rest of its harvest.
type Post interface {
	// Send must not block.
	Send(Letter)
	// Receive hands over the letters that have come. It is called every second.
	Receive(take func(Letter) error) error
	// IsOver reports whether the turn should end once its requests have.
	IsOver() bool
	// IsStopped reports whether the harvest has been stopped, so that what is queued needs a fate.
	IsStopped() bool
}

// An Ending is how a turn has left its batch.
type Ending struct {
	// IsDue says that it has more to do in this step.
	IsDue, IsStopped bool
	Queued           int64
	Verdict          Verdict
}

// RunTurn is Run for a Batch. The end of ctx cuts it short, but is no error.
func (c *Crawl) RunTurn(ctx context.Context) (e Ending, err error) {
	if err = c.work(ctx); err != nil && (ctx.Err() == nil || !errors.Is(err, context.Cause(ctx))) {
		return e, err
	}
	if e.IsStopped = c.Batch.IsStopped(); e.IsStopped || err != nil {
		c.frontier.Count(countCut, 1)
	}
	_, _, e.IsDue = c.frontier.Next()
	e.IsDue, e.Queued, e.Verdict = e.IsDue || c.frontier.HasParked(), c.frontier.Len(), c.verdict()
	if e.IsStopped {
		return e, c.logOutstanding(ctx, nil)
	}
	return e, c.commit(ctx)
}

func (c *Crawl) joinBatch() {
	c.resumed = c.frontier.Count(countCut, 0) > 0
	if behind := int64(c.Batch.StepsDone) - c.frontier.Count(countSteps, 0); behind > 0 {
		c.frontier.Readmit()
		c.frontier.Count(countSteps, behind)
	}
}

func (c *Crawl) isOver() bool { return c.Batch != nil && c.Batch.IsOver() }

// receive takes each delivery whole, since it will not come again.
func (c *Crawl) receive(ctx context.Context) error {
	if c.Batch == nil {
		return nil
	}
	defer c.nudge() // the turn may be over
	return c.Batch.Receive(func(l Letter) error { return c.Take(context.WithoutCancel(ctx), l) })
}

func ownedKey(domain string) frontier.Key { return frontier.KeyOf(domain, "owned") }

// isForeign needs mu held, as do the methods below.
func (c *Crawl) isForeign(u *url.URL) bool {
	return c.Batch != nil && !c.Batch.IsOnly && c.frontier.Mark(ownedKey(weburl.Domain(u.Hostname()))) == 0
}

// deliver acts on a letter about a URL, or sends it to the batch that must.
func (c *Crawl) deliver(u *url.URL, l Letter) {
	if c.isForeign(u) {
		c.Batch.Send(l)
	} else {
		c.openAbout(u, l)
	}
}

// sendOffer sends a URL again only if its batch may judge it otherwise.
func (c *Crawl) sendOffer(o offer) {
	circumstances := fmt.Sprint("sent ", o.url, o.kind(), o.marks(), o.Outside, o.Seed, o.Sitemap, o.refused, o.Depth > c.Scope.MaxHops)
	if c.firstTime(o.url, circumstances) {
		l := letterAbout(letterOffer, o.url)
		l.Entry, l.NoFollow, l.Refused = o.entry, o.noFollow, o.refused
		c.Batch.Send(l)
	}
}
