package harvester

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/crawl"
	"github.com/sheaf-archive/sheaf/harvester/internal/division"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/frontier"
)

// Divide is for package cluster, which alone can name its types. It checks the
// options against a cluster's archive. The Division must be closed.
func Divide(ctx context.Context, options Options, among division.Cluster) (*division.Division, error) {
	h, err := newHarvest(options)
	if err != nil {
		return nil, err
	}
	if err := h.open(ctx, among.Archive); err != nil {
		h.close()
		return nil, err
	}
	if err := h.prepare(); err != nil {
		h.close()
		return nil, err
	}
	return &division.Division{
		Name: h.plan.QueueName(h.lists), Fingerprint: fmt.Sprintf("%x", sha256.Sum256([]byte(h.plan.Fingerprint(h.lists)))),
		Collection: h.plan.Options.Collection, Limits: h.plan.Rules.Limits, Harvest: divided{h, fetch.New(h.plan.Fetch)},
	}, nil
}

type divided struct {
	h       *harvest
	fetcher *fetch.Fetcher
}

func (d divided) Close() {
	d.fetcher.Close()
	d.h.close()
}

func (d divided) Seeds(ctx context.Context, post func(crawl.Letter) error) error {
	return d.h.postSeeds(ctx, post)
}

func (d divided) Server(ctx context.Context, seed crawl.Letter) (server string) {
	if u, err := url.Parse(seed.URL); err == nil {
		server, _ = d.fetcher.Server(ctx, u) // its worker meets any error again
	}
	return server
}

func (d divided) CheckRoom() error { return d.h.checkRoom() }

func (d divided) Run(ctx context.Context, resumes int64, prepare func(archive.Run) error, oversee func(context.Context) error, verdict func() error) (finished bool, _ error) {
	run, err := d.h.store.BeginRun(ctx, d.h.description(resumes))
	if err != nil {
		return false, err
	}
	if err = prepare(run); err == nil {
		err = d.h.inTime(ctx, oversee)
	}
	if finished = err == nil; finished {
		err = verdict()
	} else {
		err = unlessInterrupted(ctx, err)
	}
	return finished, d.h.conclude(err, func(outcome string) error { return d.h.store.EndRun(ctx, run.ID, outcome) })
}

// RunTurn is for package cluster, like Divide. It harvests into a draft. The end of ctx cuts
// it short, but is no error. After an error, neither the draft nor the queue may be used.
func RunTurn(ctx context.Context, options Options, t division.Turn) (_ Summary, ending crawl.Ending, err error) {
	h, err := newHarvest(options)
	if err != nil {
		return Summary{}, ending, err
	}
	defer h.close()
	h.plan.Rules.Batch, h.plan.Rules.AddedAfter, h.plan.Fetch.Pace, h.plan.Fetch.Leases, h.watch, h.isTurn = &t.Batch, nil, t.Pace, t.Leases, t.Watch, true
	lasting := context.WithoutCancel(ctx)
	if err := h.open(lasting, t.Draft); err != nil {
		return Summary{}, ending, err
	}
	if h.queue, err = frontier.Open(lasting, t.Queue, false, func() {}); err != nil {
		return Summary{}, ending, err
	}
	if h.log, err = t.Draft.Begin(lasting, h.description(0)); err == nil {
		c, fetcher := h.newCrawl()
		ending, err = c.RunTurn(ctx)
		fetcher.Close()
		err = cmp.Or(h.log.Close(lasting, "done"), err)
	}
	return h.summary(), ending, errors.Join(err, h.queue.Close(false))
}
