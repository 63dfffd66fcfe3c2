package crawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/internal/pull"
	"github.com/sheaf-archive/sheaf/harvester/internal/scope"
	"github.com/sheaf-archive/sheaf/harvester/internal/seeds"
)

// How many failures are told to the user. The log has them all.
const toldFailures = 20

// failures are those that decide how a run ends.
type failures struct {
	told        int
	seeds, pull []error
}

// HasSeeds reports whether an earlier run has queued them all.
func (c *Crawl) HasSeeds() bool { return c.frontier.Count(countRuns, 0) > 0 }

// AddSeed queues a seed, unless it is known. Call it before Run.
func (c *Crawl) AddSeed(ctx context.Context, seed seeds.Seed) error {
	c.addSeed(seed)
	return cmp.Or(c.archive.Checkpoint(ctx), c.frontier.Err(), ctx.Err())
}

func (c *Crawl) addSeed(seed seeds.Seed) {
	c.Scope.AddSeed(seed.URL)
	e := entry{URL: seed.URL.String(), Trail: scope.Trail{Seed: true}, Bare: seed.Bare}
	e.Endpoint = c.MayPull && (!c.MayCrawl || c.Selection.IsPartial() || pull.LooksLikeEndpoint(seed.URL))
	c.offer(offer{entry: e, url: seed.URL})
}

// RejectSeed logs a line of a list that is no URL. Call it before Run.
func (c *Crawl) RejectSeed(ctx context.Context, file string, line seeds.Line) error {
	reason := fmt.Sprintf("%s:%d: %v", file, line.Number, line.Fault)
	c.observer.Notice(reason)
	c.archive.Log(archive.LogEntry{URL: line.Text, Fate: archive.FateFailed, Rule: archive.RuleSeed, Reason: reason})
	c.observer.Settled(archive.FateFailed, 0)
	return c.archive.Checkpoint(ctx)
}

// fallBack replaces a bare seed that could not be reached over HTTPS.
func (c *Crawl) fallBack(t *task, cause error) {
	t.line.Fate, t.line.Reason = archive.FateRetried, cause.Error()+"; trying HTTP"
	c.archive.Log(t.line)
	plain := *t.url
	plain.Scheme = "http"
	c.addSeed(seeds.Seed{URL: &plain})
	c.frontier.SetMark(t.key, 0) // a link may yet lead there
	c.remove(t)
}

// tell passes on what went wrong with a URL, up to a number.
func (c *Crawl) tell(t *task) {
	isTrouble := t.line.Fate == archive.FateFailed || t.line.Fate == archive.FateTruncated ||
		t.line.Cause == archive.CauseTooLarge || t.line.Cause == archive.CauseTooSlow
	if !isTrouble && (!t.Seed || t.line.Fate != archive.FateLeftOut && t.line.Fate != archive.FateMissing) {
		return
	}
	switch c.failures.told++; {
	case t.Seed && t.line.Status == 0 && len(c.failures.seeds) < toldFailures && c.frontier.Count(countReached, 0) == 0:
		c.failures.seeds = append(c.failures.seeds, fmt.Errorf("%s: %s", t.URL, t.line.Reason))
		if c.frontier.Len() == 1 {
			return // the crawl ends with this error
		}
		fallthrough
	case c.failures.told <= toldFailures:
		c.observer.Notice(fmt.Sprintf("%s: %s: %s", t.line.Fate, t.URL, t.line.Reason))
	case c.failures.told == toldFailures+1:
		c.observer.Notice("further failures are only in the log; see sheaf report")
	}
}

// Failure returns an error if, in a finished crawl, no seed was reached or a list
// that nothing else replaces broke off.
func (c *Crawl) Failure() error {
	if c.frontier.Count(countReached, 0) > 0 || len(c.failures.pull) > 0 {
		return errors.Join(c.failures.pull...)
	}
	if c.frontier.Count(countSettled, 0) == 0 {
		return errors.New("there is no usable seed; give a URL or a host name on each line, or in one column")
	} else if len(c.failures.seeds) == 0 {
		return errors.New("no seed was reached; see sheaf report seeds")
	}
	return fmt.Errorf("no seed was reached: %w", errors.Join(c.failures.seeds...))
}
