package tracker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"log/slog"
	"sync"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/internal/store/boltfile"
)

// A follower holds the parts that track one configuration of a site.
type follower struct {
	Source
	tracker   *Tracker
	inventory *inventory.Inventory
	policy    inventory.Policy
	// startedEmpty says that every entry was made under this policy.
	startedEmpty bool

	site      *observedSite
	backend   *backend
	witnesses *witnesses
	files     *fileWorker
	checker   *checker
	notices   notices

	// life ends when the follower is stopped or replaced.
	life    context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

func newFollower(t *Tracker, source Source) *follower {
	f := &follower{Source: source, tracker: t, inventory: t.inventory, policy: policyOf(source)}
	f.life, f.cancel = context.WithCancel(context.Background())
	f.notices.log = source.Log
	f.site = &observedSite{site: source.Site}
	f.backend = newBackend(f.site, source.PageRate, &t.allowance)
	f.witnesses = &witnesses{f: f}
	f.files = newFileWorker(f)
	f.checker = newChecker(f)
	return f
}

func policyOf(s Source) inventory.Policy {
	sum := fnv.New64a()
	rules := s.Root.Rules
	_, _ = fmt.Fprintf(sum, "%d %d %q %q %q %t", docroot.NamesVersion, s.Listing, s.Publish, rules.Exclude, rules.Include, rules.FollowSymlinks) // a hash cannot fail
	return inventory.Policy(sum.Sum64() | 1)
}

func (f *follower) start() {
	sequence, err := f.inventory.LastSequence()
	f.startedEmpty = err == nil && sequence == 0
	if !f.startedEmpty && !f.inventory.Obeys(f.policy) {
		f.report(f.life, errors.Join(err, f.inventory.SuspendPolicy(), f.inventory.RequeueNames()))
	}
	f.report(f.life, f.checker.check.relister.begin())
	f.workers.Go(func() { f.files.work(f.life) })
	f.workers.Go(func() { f.files.keepTime(f.life) })
	f.workers.Go(func() { f.files.rescan(f.life) })
	f.workers.Go(func() { f.checker.work(f.life) })
}

func (f *follower) stop() {
	f.cancel()
	f.workers.Wait()
	f.files.close()
}

func (f *follower) whyNotReady() error {
	if outage := cmp.Or(f.files.outage(), f.checker.outage()); outage != nil {
		return outage
	}
	if !f.inventory.Obeys(f.policy) {
		return ErrFirstScan
	}
	return nil
}

// commit also drops the kept answers of what has gone.
func (f *follower) commit(ctx context.Context, sightings ...inventory.Sighting) error {
	overtaken, err := f.inventory.Commit(ctx, sightings)
	if err != nil {
		return err
	}
	for _, path := range overtaken {
		f.files.backlog.add(path)
	}
	for _, seen := range sightings {
		if (seen.Deleted || seen.Withdraw) && !seen.Verbatim() {
			err = errors.Join(err, f.tracker.answers.Remove(seen.Path))
		}
	}
	return err
}

// FixDamage is the advice for a damaged state.
const FixDamage = "stop the server, then restore its state folder from a backup, or delete the folder to start afresh"

func (f *follower) report(ctx context.Context, err error) {
	switch {
	case err == nil || ctx.Err() != nil:
	case errors.Is(err, boltfile.ErrDamaged):
		f.notices.say(topicState, slog.LevelError, "the state folder is damaged; "+FixDamage, "error", err)
	case probe.Closed(err) != nil:
		cause := probe.Closed(err).Error()
		f.notices.sayOf(topicOutage, cause, slog.LevelError, "the origin cannot be used, so lists answer 503 and no change or deletion is recorded", "error", cause)
	case errors.Is(err, ErrOutage):
		f.notices.say(topicOutage, slog.LevelError, "lists answer 503 until the site is back, and no change or deletion is recorded", "error", err)
	default:
		f.notices.say(topicState, slog.LevelError, "a scan failed and will be retried; no deletion is recorded", "error", err)
	}
}

// outagef returns an ErrOutage with its cause.
func outagef(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrOutage, fmt.Errorf(format, args...))
}
