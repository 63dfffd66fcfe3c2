package campaign

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/cli/duration"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

// A move is what a part does next.
type move int

const (
	stay move = iota
	retire
	resumeRound
	newRound
	// addedRound takes the seeds that were added since the last, long before the next is due.
	addedRound
)

// takeUp settles when a part's next round is due. It is zero for never.
func (r *runner) takeUp(p *part, round control.Round) control.Round {
	from := slices.MaxFunc([]time.Time{time.Now(), r.start}, time.Time.Compare)
	round.Running, round.Unfinished = false, round.Unfinished && !p.options.Restart
	switch {
	case p.schedule == nil && round.Unfinished:
		if round.Next = (time.Time{}); p.isOverTime(round) {
			r.notice("its time limit of %s has passed; raise time-limit to go on, or begin again with --restart", duration.Format(p.timeLimit))
		}
	case p.schedule == nil || p.options.Restart:
		round.Next = from
	case round.Schedule == p.schedule.text && round.Next.After(r.start) && round.Number > 0:
	case round.Number > 0 && round.Began.After(r.start):
		round.Next = p.schedule.after(round.Began)
	case round.Schedule != p.schedule.text || p.schedule.clock == nil || round.Next.Before(r.start) || round.Next.After(from):
		round.Next = p.schedule.first(from)
	}
	round.Schedule = p.schedule.String()
	return round
}

func (p *part) isOverTime(round control.Round) bool {
	return p.timeLimit > 0 && time.Since(round.Began) >= p.timeLimit
}

// follow runs a part's rounds one after another, so they cannot overlap.
func (r *runner) follow(ctx context.Context, i int, stop context.CancelCauseFunc) (failure error) {
	defer r.change(i, func(round *control.Round) {
		if i > 0 {
			r.sitesLeft--
		}
		if ctx.Err() == nil {
			round.Next = time.Time{}
		}
	})
	for announced := false; ctx.Err() == nil; {
		m, next := r.nextMove(i)
		if m == retire {
			return failure
		}
		if m == stay {
			if time.Until(next) > time.Minute && i == 0 && !announced && (r.end.IsZero() || next.Before(r.end)) {
				r.notice("the next round is at %s", next.Local().Format("2006-01-02 15:04 MST"))
				announced = true
			}
			_ = wait.For(ctx, heartbeat) // seen above
			continue
		}
		isFatal, err := r.play(ctx, i, m)
		if announced = false; isFatal {
			stop(err)
			return err
		} else if err != nil && r.parts[i].schedule == nil {
			failure = err
		} else if err != nil {
			r.notice("%v", err)
		}
	}
	return failure
}

func (r *runner) change(i int, apply func(*control.Round)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	apply(&r.status.Rounds[i])
	r.unsaved = true
}

func (r *runner) nextMove(i int) (_ move, next time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	p, round, now := r.parts[i], r.status.Rounds[i], time.Now()
	takesAdded := i == 0 && p.options.Patch == 0
	if !p.hasSeeds() && (!takesAdded || r.lastSeed == 0) {
		round.Next = time.Time{}
	}
	switch {
	case !r.end.IsZero() && !now.Before(r.end):
		if i == 0 {
			r.notice("it ended at %s", r.end.UTC().Format("2006-01-02 15:04 MST"))
		}
		return retire, next
	case r.paused || now.Before(r.start):
		return stay, round.Next
	case round.Unfinished && !p.isOverTime(round):
		return resumeRound, next
	case !round.Next.IsZero() && !now.Before(round.Next):
		return newRound, next
	case takesAdded && r.lastSeed > round.SeedsThrough && (!round.Unfinished || p.schedule != nil):
		return addedRound, next
	case p.schedule != nil && (p.hasSeeds() || r.Strategy == Event) || takesAdded && r.sitesLeft > 0:
		return stay, round.Next
	}
	return retire, next
}

// play runs one round. An error is fatal if the round has something to go on with.
func (r *runner) play(ctx context.Context, i int, m move) (isFatal bool, err error) {
	if i > 0 {
		select {
		case r.places <- struct{}{}:
			defer func() { <-r.places }()
		case <-ctx.Done():
			return false, nil
		}
		if m, _ = r.nextMove(i); m == stay || m == retire {
			return false, nil
		}
	}
	var began control.Round
	var lastSeed int64
	r.change(i, func(round *control.Round) {
		r.parts[i].begin(round, m)
		began, lastSeed = *round, r.lastSeed
	})
	if err := r.save(ctx); err != nil {
		return true, err
	}
	summary, err := r.harvest(ctx, r.optionsFor(i, began, m))
	neverBegan := summary.Harvest == 0 && (m == resumeRound || ctx.Err() != nil || errors.Is(err, harvester.ErrDiskLow))
	unfinished := summary.Unfinished || neverBegan
	r.change(i, func(round *control.Round) {
		round.Running, round.Unfinished, round.Ended, round.Outcome = false, unfinished, time.Now(), outcomeOf(ctx, unfinished, err)
		round.URLRate, round.ByteRate, round.Visiting = 0, 0, 0
		if !unfinished {
			round.SeedsThrough = max(round.SeedsThrough, lastSeed)
		}
	})
	if summary.Harvest != 0 {
		tell(r.company, r.observer.Ended, Result{r.Name, began.Site, began.Number, summary})
	}
	if err != nil && began.Site != "" {
		err = fmt.Errorf("%s: %w", began.Site, err)
	}
	if saveErr := r.save(ctx); saveErr != nil && err == nil {
		return true, saveErr
	}
	return err != nil && (unfinished || errors.Is(err, filestore.ErrStorage)), err
}

func (p *part) begin(round *control.Round, m move) {
	if round.Running, round.Unfinished, round.Ended, round.Outcome = true, true, (time.Time{}), ""; m == resumeRound {
		return
	}
	round.Began, round.AddedAfter, round.Activity = time.Now(), new(round.SeedsThrough), control.Activity{SeedsThrough: round.SeedsThrough}
	if m == newRound {
		if round.Number, round.AddedAfter, round.Next = round.Number+1, nil, (time.Time{}); p.schedule != nil {
			round.Next = p.schedule.after(round.Began)
		}
	}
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

func (r *runner) optionsFor(i int, state control.Round, m move) harvester.Options {
	p := r.parts[i]
	o, round := p.options, p.round
	o.Archive, o.Round, o.Restart, round.Pace = r.Archive, &round, m != resumeRound, &r.pace
	if round.AddedAfter = state.AddedAfter; state.AddedAfter != nil {
		round.Seeds = nil
	} else if i == 0 && o.Patch == 0 {
		round.AddedAfter = new(int64)
	}
	deadline := r.end
	if byLimit := state.Began.Add(p.timeLimit); p.timeLimit > 0 && (deadline.IsZero() || byLimit.Before(deadline)) {
		deadline = byLimit
	}
	if !deadline.IsZero() {
		o.MaxTime = max(time.Until(deadline), time.Nanosecond)
	}
	o.Notice = func(text string) { r.notice("%s", text) }
	if i == 0 {
		o.Progress = func(p harvester.Progress) { tell(r.company, r.observer.Progress, p) }
	}
	round.Watch = func(a control.Activity) {
		r.change(i, func(round *control.Round) {
			a.SeedsThrough = max(a.SeedsThrough, round.SeedsThrough)
			if round.Activity = a; round.AddedAfter == nil {
				round.LastWhole = a.Harvest
			}
		})
	}
	return o
}
