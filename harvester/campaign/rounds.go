package campaign

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

// An action is what a part does next.
type action int

const (
	idle action = iota
	finish
	resumeRound
	newRound
	// addedRound harvests only the seeds that were added since the last round, before the next is due.
	addedRound
)

// A series runs the rounds of one part, one after another, so they cannot overlap.
type series struct {
	runner *runner
	part   *part
	// index is that of the part. The first has the common seeds, and gets the added ones.
	index int
}

func (s *series) isFirst() bool { return s.index == 0 }

func (s *series) update(change func(*control.Round)) { s.runner.status.update(s.index, change) }

// run returns when the part has no more rounds, or ctx ends. It calls stop with an error that must end the campaign.
func (s *series) run(ctx context.Context, stop context.CancelCauseFunc) (failure error) {
	defer s.end(ctx)
	announced := false
	for ctx.Err() == nil {
		next, due := s.nextAction()
		if next == finish {
			return failure
		}
		if next == idle {
			announced = announced || s.announce(due)
			_ = wait.For(ctx, heartbeat) // the loop checks ctx
			continue
		}
		announced = false
		isFatal, err := s.runWhenFree(ctx, next)
		if isFatal {
			stop(err)
			return err
		}
		if err == nil {
			continue
		}
		if s.part.schedule == nil {
			failure = err
		} else {
			s.runner.notice("%v", err)
		}
	}
	return failure
}

func (s *series) end(ctx context.Context) {
	if ctx.Err() == nil {
		s.update(func(round *control.Round) { round.Next = time.Time{} })
	}
	s.runner.status.endPart(s.index)
}

// announce tells the user when the next round is due, if that is worth telling.
func (s *series) announce(due time.Time) (announced bool) {
	end := s.runner.campaign.end
	if !s.isFirst() || time.Until(due) <= time.Minute || !end.IsZero() && !due.Before(end) {
		return false
	}
	s.runner.notice("the next round is at %s", due.Local().Format("2006-01-02 15:04 MST"))
	return true
}

// nextAction also returns when the next round is due, which is zero for never.
func (s *series) nextAction() (_ action, due time.Time) {
	c := s.runner.campaign
	p := s.part
	status := s.runner.status.of(s.index)
	round := status.round
	takesAdded := s.isFirst() && p.options.Patch == 0
	if p.hasSeeds() || takesAdded && status.lastSeed != 0 {
		due = round.Next
	}
	now := time.Now()
	switch {
	case !c.end.IsZero() && !now.Before(c.end):
		if s.isFirst() {
			s.runner.notice("it ended at %s", c.end.UTC().Format("2006-01-02 15:04 MST"))
		}
		return finish, due
	case status.paused || now.Before(c.start):
		return idle, due
	case round.Unfinished && !p.isOverTime(round):
		return resumeRound, due
	case !due.IsZero() && !now.Before(due):
		return newRound, due
	case takesAdded && status.lastSeed > round.SeedsThrough && (!round.Unfinished || p.schedule != nil):
		return addedRound, due
	case p.schedule != nil && (p.hasSeeds() || c.strategy == event) || takesAdded && status.sitesLeft > 0:
		return idle, due
	}
	return finish, due
}

// runWhenFree makes a site wait while sitesAtOnce others have a round.
func (s *series) runWhenFree(ctx context.Context, next action) (isFatal bool, _ error) {
	if s.isFirst() {
		return s.runRound(ctx, next)
	}
	if s.runner.sites.Acquire(ctx, 1) != nil {
		return false, nil // ctx has ended, and no round was interrupted
	}
	defer s.runner.sites.Release(1)
	next, _ = s.nextAction() // it may have changed during the wait
	if next == idle || next == finish {
		return false, nil
	}
	return s.runRound(ctx, next)
}

// runRound runs one round. An error is fatal if it leaves the round unfinished, or comes from storage.
func (s *series) runRound(ctx context.Context, next action) (isFatal bool, err error) {
	status := s.runner.status
	s.update(func(round *control.Round) { s.part.begin(round, next) })
	began := status.of(s.index)
	if err := status.save(ctx); err != nil {
		return true, err
	}
	summary, err := s.runner.campaign.harvest(ctx, s.options(began.round, next))
	// SQLite's error for an archive whose opening was interrupted does not wrap that of ctx.
	if err != nil && summary.Harvest == 0 && ctx.Err() != nil && !errors.Is(err, ctx.Err()) {
		err = fmt.Errorf("%w: %w", ctx.Err(), err)
	}
	neverBegan := summary.Harvest == 0 && (next == resumeRound || ctx.Err() != nil || errors.Is(err, harvester.ErrDiskLow))
	unfinished := summary.Unfinished || neverBegan
	// If the log cannot be read, the running count stands.
	_, logged, _ := s.runner.store.Stats.Steps(context.WithoutCancel(ctx), summary.Harvest)
	s.update(func(round *control.Round) {
		if logged != nil {
			round.Activity = round.Recounted(logged)
		}
		round.Running = false
		round.Unfinished = unfinished
		round.Ended = time.Now()
		round.Outcome = outcomeOf(ctx, unfinished, err)
		round.URLRate = 0
		round.ByteRate = 0
		round.Visiting = 0
		if !unfinished {
			round.SeedsThrough = max(round.SeedsThrough, began.lastSeed)
		}
	})
	if summary.Harvest != 0 {
		s.runner.events.ended(Result{s.runner.campaign.Name, began.round.Site, began.round.Number, summary})
	}
	saveErr := status.save(ctx)
	if err == nil {
		return saveErr != nil, saveErr
	}
	if began.round.Site != "" {
		err = fmt.Errorf("%s: %w", began.round.Site, err)
	}
	return unfinished || errors.Is(err, filestore.ErrStorage), err
}

func outcomeOf(ctx context.Context, unfinished bool, err error) string {
	switch {
	case err != nil && ctx.Err() != nil:
		return "stopped"
	case err != nil:
		return err.Error()
	case unfinished:
		return "out of time"
	}
	return "done"
}

// options returns those of the harvest for a round.
func (s *series) options(state control.Round, next action) harvester.Options {
	round := s.part.round
	round.Pace = s.runner.pace
	round.Watch = s.watch
	round.AddedAfter = state.AddedAfter
	if state.AddedAfter != nil {
		round.Seeds = nil
	} else if s.isFirst() && s.part.options.Patch == 0 {
		round.AddedAfter = new(int64)
	}

	o := s.part.options
	o.Round = &round
	o.Archive = s.runner.campaign.Archive
	o.Restart = next != resumeRound
	if deadline := s.part.deadline(state.Began, s.runner.campaign.end); !deadline.IsZero() {
		o.MaxTime = max(time.Until(deadline), time.Nanosecond)
	}
	o.Notice = func(text string) { s.runner.notice("%s", text) }
	if s.isFirst() {
		o.Progress = s.runner.events.progress
	}
	return o
}

func (s *series) watch(activity control.Activity) {
	s.update(func(round *control.Round) {
		activity.SeedsThrough = max(activity.SeedsThrough, round.SeedsThrough)
		round.Activity = activity
		if round.AddedAfter == nil {
			round.LastWhole = activity.Harvest
		}
	})
}
