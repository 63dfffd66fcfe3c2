package control

import (
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// Add counts URLs in the harvest and in its step, which counts from 1.
func (a *Activity) Add(step int, c crawllog.Counts) {
	a.Captured += c.Captured()
	a.Counted += c.Counted
	a.Missing += c.Missing
	a.Failed += c.Failed
	a.LeftOut += c.LeftOut
	a.Bytes += c.Bytes
	if step <= len(a.Steps) {
		a.Steps[step-1].Captured += c.Captured()
		a.Steps[step-1].Counted += c.Counted
		a.Steps[step-1].Bytes += c.Bytes
	}
}

// Recounted returns the activity with the figures of the log's steps. A harvest's own
// running count misses what it logged just before a kill.
func (a Activity) Recounted(steps []crawllog.Counts) Activity {
	counted := Activity{
		Harvest: a.Harvest, Queued: a.Queued, Step: a.Step, Steps: slices.Clone(a.Steps),
		Slowest: a.Slowest, Largest: a.Largest, Errors: a.Errors, SeedsThrough: a.SeedsThrough,
	}
	for i, step := range counted.Steps {
		counted.Steps[i] = Step{Limit: step.Limit, Stopped: step.Stopped}
	}
	var outstanding int64
	for i, counts := range steps {
		counted.Add(i+1, counts)
		outstanding += counts.Outstanding
	}
	// The queue also has the crawler's own errands, such as a look for a sitemap.
	if outstanding > 0 {
		counted.Queued = outstanding
	}
	return counted
}

// Shown returns the campaign as people are to see it. One that makes no requests has
// no rate and no next round, although its saved status keeps the schedule.
func (c Campaign) Shown() Campaign {
	if c.State == CampaignRunning || c.State == CampaignWaiting {
		return c
	}
	c.Rounds = slices.Clone(c.Rounds)
	for i := range c.Rounds {
		round := &c.Rounds[i]
		if round.Running {
			round.Outcome = string(c.State)
		}
		round.Running = false
		round.Next = time.Time{}
		round.URLRate = 0
		round.ByteRate = 0
		round.Visiting = 0
	}
	return c
}

// Without returns the campaign less each text that names something closed.
func (c Campaign) Without(namesClosed func(text string) bool) Campaign {
	if namesClosed(c.Detail) {
		c.Detail = ""
	}
	isClosedHost := func(h HostStats) bool { return namesClosed(h.Host) }
	c.Rounds = slices.Clone(c.Rounds)
	for i := range c.Rounds {
		round := &c.Rounds[i]
		round.Slowest = slices.DeleteFunc(slices.Clone(round.Slowest), isClosedHost)
		round.Largest = slices.DeleteFunc(slices.Clone(round.Largest), isClosedHost)
		round.Errors = slices.DeleteFunc(slices.Clone(round.Errors), func(e URLError) bool { return namesClosed(e.URL + " " + e.Reason) })
		if namesClosed(round.Outcome) {
			round.Outcome = "failed"
		}
		if namesClosed(round.Site) {
			round.Site = "(closed)"
		}
	}
	return c
}
