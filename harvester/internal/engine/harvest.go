package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/config"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/progress"
	"github.com/sheaf-archive/sheaf/harvester/internal/geoip"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/store/diskspace"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// ErrDiskLow means that the archive's disk has less room than Options.MinFreeSpace.
var ErrDiskLow = errors.New("the disk is nearly full")

var errOutOfTime = errors.New("stopped by --max-time; run the same command to resume")

// A harvest is a plan with the files that it needs open.
type harvest struct {
	plan    *config.Plan
	archive *archivestore.Archive
	tally   *progress.Tally
	// countries is nil without a GeoIP database.
	countries *geoip.Database
	seedLists []config.SeedList
	browser   browser
	// firstCapture is the time of the collection's earliest, or zero.
	firstCapture time.Time
}

// openHarvest is enough for a part of a harvest, which needs no seeds.
func openHarvest(ctx context.Context, plan *config.Plan, store *archivestore.Archive, isPart bool) (_ *harvest, err error) {
	o := plan.Options
	plan.Fetch.Spools = spool.NewPool(store.TempDir())
	h := &harvest{
		plan:    plan,
		archive: store,
		tally:   progress.NewTally(progress.TallyOptions{Notice: o.Notice, Progress: o.Progress, IsAddend: isPart}),
	}
	if h.firstCapture, err = store.Published().Captures.Earliest(ctx, o.Collection); err != nil {
		return nil, err
	}
	if h.browser, err = findBrowser(plan); err != nil {
		return nil, err
	}
	if o.Round.GeoIP == "" {
		return h, nil
	}
	if h.countries, err = geoip.Open(o.Round.GeoIP); err != nil {
		h.close()
		return nil, err
	}
	return h, nil
}

// prepareHarvest checks a plan against the archive, and copies its seed lists.
// given are the options before any default was filled in.
func prepareHarvest(ctx context.Context, given config.Options, plan *config.Plan, store *archivestore.Archive) (*harvest, error) {
	if given.Patch != 0 {
		patched, err := collectionOf(ctx, store, given.Patch)
		if err != nil {
			return nil, err
		}
		plan.Options.Collection = cmp.Or(given.Collection, patched)
	}
	h, err := openHarvest(ctx, plan, store, false)
	if err != nil {
		return nil, err
	}
	if err = h.checkFreeSpace(); err == nil {
		h.seedLists, err = plan.CopySeedLists(plan.Fetch.Spools)
	}
	if err != nil {
		h.close()
		return nil, err
	}
	return h, nil
}

func collectionOf(ctx context.Context, store *archivestore.Archive, harvest int64) (string, error) {
	runs, err := store.Runs.All(ctx)
	if err != nil {
		return "", err
	}
	for _, run := range runs {
		if run.Harvest == harvest {
			return run.Collection, nil
		}
	}
	return "", fmt.Errorf("the archive has no harvest %d to patch; sheaf report harvests lists them", harvest)
}

// close has no error, since nothing here is stored.
func (h *harvest) close() {
	if err := h.browser.close(); err != nil {
		h.tally.Notice("closing the browser: " + err.Error())
	}
	for _, list := range h.seedLists {
		list.Close()
	}
	if h.countries != nil {
		_ = h.countries.Close()
	}
}

func (h *harvest) hasCapturesBefore(t time.Time) bool {
	return !h.firstCapture.IsZero() && h.firstCapture.Before(t)
}

func (h *harvest) checkFreeSpace() error {
	o := &h.plan.Options
	isRemote := strings.Contains(o.Archive, "://")
	if o.MinFreeSpace == 0 || isRemote {
		return nil
	}
	free, err := diskspace.Free(o.Archive)
	if err != nil || free >= o.MinFreeSpace {
		return err
	}
	return fmt.Errorf("%w: %s has %s left, and min-free-space is %s; free some space, then run the same command to resume",
		ErrDiskLow, o.Archive, bytesize.Format(free), bytesize.Format(o.MinFreeSpace))
}

// describe takes the ID of the harvest that the run resumes, or 0.
func (h *harvest) describe(resumes int64) archivestore.RunOptions {
	o := &h.plan.Options
	return archivestore.RunOptions{
		Collection:  o.Collection,
		MaxWARCSize: o.MaxWARCSize,
		UserAgent:   h.plan.Fetch.UserAgent,
		Settings:    h.plan.Settings(h.seedLists),
		Resumes:     resumes,
		DryRun:      o.DryRun,
		Committing:  h.tally.Committing,
		// At the usual pace a visit is mostly waiting anyway.
		SharedCommits: o.Round.Broad && o.Delay >= config.DefaultDelay/2,
	}
}

func (h *harvest) withTimeLimit(ctx context.Context) (context.Context, context.CancelFunc) {
	if h.plan.Options.MaxTime == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, h.plan.Options.MaxTime, errOutOfTime)
}

// conclude has endRun log how a run has ended, and returns the error for the user.
func (h *harvest) conclude(err error, endRun func(outcome string) error) error {
	isOutOfTime := errors.Is(err, errOutOfTime)
	outcome := "done"
	if isOutOfTime && h.plan.Options.Round.Campaign != "" {
		outcome = "stopped at its time limit"
	} else if err != nil {
		outcome = err.Error()
	}
	// It repeats any error of storage, which says more than what followed from it.
	endErr := endRun(outcome)
	if errors.Is(endErr, filestore.ErrStorage) {
		h.tally.ForgetUncommitted()
		return fmt.Errorf("%w; fix that, then run the same command to resume", endErr)
	}
	if isOutOfTime {
		h.tally.Notice(outcome)
		return endErr
	}
	return errors.Join(err, endErr)
}

func unlessInterrupted(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return interruption{cause: ctx.Err()}
	}
	return err
}

type interruption struct{ cause error }

func (interruption) Error() string {
	return "interrupted; the captures so far are saved, so run the same command to resume"
}

func (i interruption) Unwrap() error { return i.cause }
