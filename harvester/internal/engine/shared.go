package engine

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"

	"github.com/sheaf-archive/sheaf/harvester/internal/config"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/route"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// Shared is a harvest whose crawling is done in parts, by other processes.
type Shared struct {
	// Name is the same for all runs of one harvest, and Fingerprint for the same seeds.
	Name, Fingerprint string
	// Collection has its default filled in.
	Collection string
	Limits     admission.Limits

	harvest *harvest
	// resolver only looks up servers.
	resolver *fetch.Fetcher
}

// Share checks the options against an archive. The result must be closed.
func Share(ctx context.Context, options config.Options, store *archivestore.Archive) (*Shared, error) {
	plan, err := config.NewPlan(options)
	if err != nil {
		return nil, err
	}
	h, err := prepareHarvest(ctx, options, plan, store)
	if err != nil {
		return nil, err
	}
	return &Shared{
		Name:        plan.QueueName(h.seedLists),
		Fingerprint: fmt.Sprintf("%x", sha256.Sum256([]byte(plan.Fingerprint(h.seedLists)))),
		Collection:  plan.Options.Collection,
		Limits:      plan.Limits,
		harvest:     h,
		resolver:    fetch.New(plan.Fetch),
	}, nil
}

// Close frees the copies of the seed lists.
func (s *Shared) Close() {
	s.resolver.Close()
	s.harvest.close()
}

// SendSeeds sends the messages with which the harvest begins. It may be called again.
func (s *Shared) SendSeeds(ctx context.Context, send func(route.Message) error) error {
	return s.harvest.sendSeeds(ctx, send)
}

// Server names the machine behind a seed, or is "" if it has none.
func (s *Shared) Server(ctx context.Context, seed *url.URL) string {
	server, _ := s.resolver.Server(ctx, seed) // the part that crawls it meets any error again
	return server
}

// CheckFreeSpace returns ErrDiskLow if the archive is in a folder that is nearly full.
func (s *Shared) CheckFreeSpace() error { return s.harvest.checkFreeSpace() }

// A Supervisor sees the parts of a harvest through.
type Supervisor interface {
	// Prepare makes or finds the parts, and gives them their seeds.
	Prepare(context.Context, crawllog.Run) error
	// Supervise returns nil once no work is left. Its context has the harvest's time limit.
	Supervise(context.Context) error
	// Finish cleans up after that, and returns the error of the harvest's verdict.
	Finish() error
}

// Run is one run in the crawl log. resumes is the ID of the harvest, or 0 for a new one.
func (s *Shared) Run(ctx context.Context, resumes int64, supervisor Supervisor) (isFinished bool, _ error) {
	h := s.harvest
	run, err := h.archive.BeginRun(ctx, h.describe(resumes))
	if err != nil {
		return false, err
	}
	err = s.supervise(ctx, run.Run, supervisor)
	isFinished = err == nil
	if isFinished {
		err = supervisor.Finish()
	} else {
		err = unlessInterrupted(ctx, err)
	}
	return isFinished, h.conclude(err, func(outcome string) error { return h.archive.EndRun(ctx, run, outcome) })
}

func (s *Shared) supervise(ctx context.Context, run crawllog.Run, supervisor Supervisor) error {
	if err := supervisor.Prepare(ctx, run); err != nil {
		return err
	}
	ctx, cancel := s.harvest.withTimeLimit(ctx)
	defer cancel()
	return supervisor.Supervise(ctx)
}
