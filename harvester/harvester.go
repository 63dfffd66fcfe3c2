// Package harvester runs one harvest into an archive. It pulls from a site's
// OAI-PMH endpoint where there is one, and crawls the rest.
//
// A harvest may be stopped at any moment, by its context or by a kill. What it
// has committed stays, and the same [Options] go on from there.
package harvester

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/config"
	"github.com/sheaf-archive/sheaf/harvester/internal/crawl"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/harvester/internal/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/geoip"
	"github.com/sheaf-archive/sheaf/harvester/internal/orders"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/store/diskspace"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

var errOutOfTime = errors.New("stopped by --max-time; the same command goes on")

// ErrDiskLow means that the archive's disk has less room than Options.MinFreeSpace.
var ErrDiskLow = errors.New("the disk is nearly full")

// Run harvests until it is done or ctx ends. The summary holds even with an error.
//
// It is an error if no seed was reached, or if the list of an endpoint that was
// to be pulled alone could not be read to its end. Single URLs that fail are only
// counted and logged.
func Run(ctx context.Context, options Options) (summary Summary, err error) {
	h, err := newHarvest(options)
	if err != nil {
		return summary, err
	}
	store, err := archive.Open(ctx, options.Archive)
	if err != nil {
		return summary, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	defer h.close()
	if err := h.open(ctx, store); err != nil {
		return summary, err
	}
	if err := h.prepare(); err != nil {
		return summary, err
	}
	h.queue, err = frontier.Open(ctx, filepath.Join(h.store.QueueDir(), h.plan.QueueName(h.lists)), options.Restart, func() {
		h.Notice("the same harvest is running in another process; waiting for it to end")
	})
	if err != nil {
		return summary, err
	}
	err = h.run(ctx)
	summary = h.summary()
	summary.Unfinished = !h.finished
	return summary, errors.Join(err, h.queue.Close(h.finished))
}

// prepare copies the seed lists, if the disk has room.
func (h *harvest) prepare() error {
	if err := h.checkRoom(); err != nil {
		return err
	}
	lists, err := h.plan.CopySeedLists(h.plan.Fetch.Spools)
	h.lists = lists
	return err
}

func (h *harvest) checkRoom() error {
	if h.plan.Options.MinFreeSpace == 0 || strings.Contains(h.plan.Options.Archive, "://") {
		return nil
	}
	free, err := diskspace.Free(h.plan.Options.Archive)
	if err == nil && free < h.plan.Options.MinFreeSpace {
		err = fmt.Errorf("%w: %s has %s left, and min-free-space is %s; make room, and the same command goes on",
			ErrDiskLow, h.plan.Options.Archive, bytesize.Format(free), bytesize.Format(h.plan.Options.MinFreeSpace))
	}
	return err
}

func (h *harvest) checkPatch(ctx context.Context) error {
	if h.plan.Options.Patch == 0 || h.plan.Rules.Batch != nil {
		return nil
	}
	runs, err := h.store.Runs(ctx)
	if i := slices.IndexFunc(runs, func(r archive.Run) bool { return r.Harvest == h.plan.Options.Patch }); i >= 0 {
		h.plan.Options.Collection = cmp.Or(h.options.Collection, runs[i].Collection)
		h.plan.Rules.Collection = h.plan.Options.Collection
	} else if err == nil {
		err = fmt.Errorf("the archive has no harvest %d to patch; sheaf report harvests lists them", h.plan.Options.Patch)
	}
	return err
}

type harvest struct {
	plan *config.Plan
	*tally
	lists     []config.SeedList
	countries io.Closer
	store     *archive.Archive
	queue     *frontier.Frontier
	// finished says that there is nothing to resume.
	finished bool
}

func newHarvest(options Options) (*harvest, error) {
	p, err := config.NewPlan(options)
	if err != nil {
		return nil, err
	}
	return &harvest{plan: p, tally: &tally{options: options, watch: p.Options.Round.Watch, started: time.Now()}}, nil
}

// open must be followed by close, even if it fails.
func (h *harvest) open(ctx context.Context, store *archive.Archive) error {
	h.store, h.plan.Fetch.Spools, h.plan.Fetch.Report = store, spool.NewPool(store.TempDir()), h.request
	if err := h.checkPatch(ctx); err != nil || h.plan.Options.Round.GeoIP == "" {
		return err
	}
	countries, err := geoip.Open(h.plan.Options.Round.GeoIP)
	if err == nil {
		h.countries, h.plan.Rules.Locator = countries, countries
	}
	return err
}

// close has only what was read to let go of.
func (h *harvest) close() {
	for _, list := range h.lists {
		list.Close()
	}
	if h.countries != nil {
		_ = h.countries.Close()
	}
}

func (h *harvest) description(resumes int64) archive.Harvest {
	return archive.Harvest{
		Collection: h.plan.Options.Collection, MaxWARCSize: h.plan.Options.MaxWARCSize, UserAgent: h.plan.Fetch.UserAgent,
		Settings: h.plan.Settings(h.lists), Resumes: resumes, DryRun: h.plan.Options.DryRun, Committing: h.committing,
		// At the usual pace a site's turn is mostly waiting anyway.
		SharedCommits: h.plan.Options.Round.Broad && h.plan.Options.Delay >= DefaultDelay/2,
	}
}

func (h *harvest) run(ctx context.Context) (err error) {
	if h.log, err = h.store.Begin(ctx, h.description(crawl.Resumes(h.queue))); err != nil {
		return err
	}
	h.progress.Harvest = h.log.HarvestID()
	return h.conclude(h.crawl(ctx), func(outcome string) error { return h.log.Close(ctx, outcome) })
}

// conclude logs how a run has ended, and returns its error.
func (h *harvest) conclude(err error, log func(outcome string) error) error {
	outcome := "done"
	if err != nil {
		outcome = err.Error()
	}
	if errors.Is(err, errOutOfTime) && h.plan.Options.Round.Campaign != "" {
		outcome = "stopped at its time limit"
	}
	// It repeats any error of storage, which says more than what followed from it.
	closeErr := log(outcome)
	if errors.Is(closeErr, archive.ErrStorage) {
		h.forgetUncommitted()
		return fmt.Errorf("%w; mend that, and the same command goes on", closeErr)
	}
	if errors.Is(err, errOutOfTime) {
		h.Notice(outcome)
		err = nil
	}
	return errors.Join(err, closeErr)
}

func (h *harvest) crawl(ctx context.Context) error {
	h.plan.Rules.MayGoOn, h.plan.Fetch.Resumes = h.checkRoom, crawl.Resumes(h.queue) != 0
	c, fetcher := h.newCrawl()
	defer fetcher.Close()
	err := c.FollowOrders(ctx)
	if err == nil {
		err = c.Seed(h.plan.Fingerprint(h.lists), func() error {
			return h.postSeeds(ctx, func(l crawl.Letter) error { return cmp.Or(c.Take(ctx, l), ctx.Err()) })
		})
	}
	if err == nil {
		err = h.inTime(ctx, c.Run)
	}
	if h.finished = err == nil; h.finished {
		return c.Failure()
	}
	return unlessInterrupted(ctx, err)
}

func (h *harvest) newCrawl() (*crawl.Crawl, *fetch.Fetcher) {
	book := orders.New(h.store, h.plan.Options.Round.Campaign, h.plan.ExcludedSites)
	h.plan.Rules.Orders, h.plan.Fetch.Policy = book, book
	fetcher := fetch.New(h.plan.Fetch)
	return crawl.New(h.plan.Rules, h.queue, fetcher, h.log, h.tally), fetcher
}

func (h *harvest) inTime(ctx context.Context, work func(context.Context) error) error {
	if h.plan.Options.MaxTime > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, h.plan.Options.MaxTime, errOutOfTime)
		defer cancel()
	}
	return work(ctx)
}

func unlessInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return interruption{ctx.Err()}
	}
	return err
}

type interruption struct{ cause error }

func (interruption) Error() string {
	return "interrupted; what arrived is kept, and the same command goes on"
}

func (i interruption) Unwrap() error { return i.cause }
