package campaign

import (
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
)

// A part is some seeds of a campaign, with their own settings and rounds.
type part struct {
	options  harvester.Options
	round    harvester.Round
	schedule *schedule // nil for one round
	// timeLimit is for each round, from when it began.
	timeLimit time.Duration
}

func (p *part) hasSeeds() bool { return len(p.round.Seeds) > 0 || p.options.Patch != 0 }

func (p *part) isOverTime(round control.Round) bool {
	return p.timeLimit > 0 && time.Since(round.Began) >= p.timeLimit
}

// deadline returns when a round must end, or the zero time. campaignEnd may be zero.
func (p *part) deadline(began, campaignEnd time.Time) time.Time {
	byLimit := began.Add(p.timeLimit)
	if p.timeLimit > 0 && (campaignEnd.IsZero() || byLimit.Before(campaignEnd)) {
		return byLimit
	}
	return campaignEnd
}

// reschedule adapts a round that an earlier run has saved to the file as it is now.
func (p *part) reschedule(round control.Round, campaignStart time.Time) control.Round {
	round.Running = false
	round.Unfinished = round.Unfinished && !p.options.Restart
	round.Next = p.nextDue(round, campaignStart)
	round.Schedule = p.schedule.String()
	return round
}

// nextDue returns when the round after a saved one is due, which is zero for never.
func (p *part) nextDue(saved control.Round, campaignStart time.Time) time.Time {
	earliest := slices.MaxFunc([]time.Time{time.Now(), campaignStart}, time.Time.Compare)
	if p.schedule == nil && saved.Unfinished {
		return time.Time{}
	}
	if p.schedule == nil || p.options.Restart {
		return earliest
	}
	sameSchedule := saved.Schedule == p.schedule.text
	if saved.Number > 0 && sameSchedule && saved.Next.After(campaignStart) {
		return saved.Next
	}
	if saved.Number > 0 && saved.Began.After(campaignStart) {
		return p.schedule.after(saved.Began)
	}
	wasMissed := !saved.Next.Before(campaignStart) && !saved.Next.After(earliest)
	if sameSchedule && p.schedule.clock != nil && wasMissed {
		return saved.Next
	}
	return p.schedule.first(earliest)
}

// begin marks a round as running.
func (p *part) begin(round *control.Round, kind action) {
	round.Running = true
	round.Unfinished = true
	round.Ended = time.Time{}
	round.Outcome = ""
	if kind == resumeRound {
		return
	}
	round.Began = time.Now()
	round.Activity = control.Activity{SeedsThrough: round.SeedsThrough}
	if kind == addedRound {
		round.AddedAfter = new(round.SeedsThrough)
		return
	}
	round.Number++
	round.AddedAfter = nil
	round.Next = time.Time{}
	if p.schedule != nil {
		round.Next = p.schedule.after(round.Began)
	}
}
