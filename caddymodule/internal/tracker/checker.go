package tracker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/internal/wait"
	"github.com/sheaf-archive/sheaf/internal/web/keepalive"
)

const (
	// After a failed check the next waits for a tenth of the time that they have been failing, within these bounds.
	shortestRetryPause, longestRetryPause = time.Second, 30 * time.Second
	// A backend that has not answered a check for this long gets its clients a 503, while they can still be given one.
	hangPatience = keepalive.Delay - 2*time.Second
)

// A span is the paths after one, up to and including another. An empty upTo has no end.
type span struct {
	after, upTo string
	isSet       bool
}

func (s span) has(path string) bool {
	return s.isSet && path > s.after && (s.upTo == "" || path <= s.upTo)
}

// A request stands for all the lists that wait for one check.
type request struct {
	*round
	// skip has the pages that the check before is to ask for after the last of those lists came.
	skip span
}

// A checker runs the checks that lists ask for, one after another. Lists that
// come during a check share the next, which asks only for the pages that the
// running one had passed by then.
type checker struct {
	f      *follower
	check  check
	wanted chan struct{}

	mu            sync.Mutex
	next, running *request
	// cursor is the last page that the running check has come to.
	cursor       string
	busySince    time.Time // zero while it is idle
	lastEnd      time.Time
	lastSuccess  time.Time
	failure      error
	failingSince time.Time
	// hasStalledPage says that the last check succeeded although a page hung.
	hasStalledPage bool
}

func newChecker(f *follower) *checker {
	return &checker{f: f, check: newCheck(f), wanted: make(chan struct{}, 1)}
}

// refresh waits for a check that begins after this call.
func (c *checker) refresh(ctx context.Context) error {
	if !c.f.inventory.Whole() && !c.f.files.scanned.Load() {
		if err := c.f.files.lastFailure(); err != nil {
			return err
		}
		return ErrFirstScan
	}
	r, err := c.join()
	if err != nil {
		return err
	}
	patience, cancel := context.WithTimeout(ctx, hangPatience)
	defer cancel()
	if err := r.wait(patience, c.f.life); patience.Err() == nil || ctx.Err() != nil {
		return err
	}
	if c.isHanging() {
		err := outagef("the backend has not responded for %s", hangPatience)
		c.f.report(ctx, err)
		return err
	}
	return r.wait(ctx, c.f.life)
}

func (c *checker) join() (*request, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running == nil && c.retryPause() > shortestRetryPause {
		return nil, c.failure
	}
	if c.next == nil {
		c.next = &request{round: newRound()}
		nudge(c.wanted)
	}
	c.next.skip = span{}
	if c.running != nil {
		c.next.skip = remainder(c.running.skip, c.cursor)
	}
	return c.next, nil
}

// remainder returns a span that a check has yet to ask for.
func remainder(skipped span, cursor string) span {
	switch {
	case !skipped.isSet:
		return span{after: cursor, isSet: true}
	case cursor < skipped.after:
		return span{after: cursor, upTo: skipped.after, isSet: true}
	case skipped.upTo != "":
		return span{after: max(cursor, skipped.upTo), isSet: true}
	}
	return span{}
}

// retryPause returns what is left of the pause after a failed check. It needs mu held.
func (c *checker) retryPause() time.Duration {
	if c.failure == nil {
		return 0
	}
	pause := min(max(c.lastEnd.Sub(c.failingSince)/10, shortestRetryPause), longestRetryPause)
	return time.Until(c.lastEnd.Add(pause))
}

func (c *checker) isHanging() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.busySince.IsZero() && !c.hasStalledPage && c.f.site.hangsSince(c.busySince)
}

func (c *checker) outage() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if errors.Is(c.failure, ErrOutage) {
		return c.failure
	}
	return nil
}

func (c *checker) lastRound() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lastSuccess
}

// work reads the sitemaps while nobody asks for a check, and nothing else.
func (c *checker) work(ctx context.Context) {
	c.whileBusy(func() { c.begin(ctx) })
	tick := time.NewTicker(min(time.Second, c.f.Rescan))
	defer tick.Stop()
	for {
		select {
		case <-c.wanted:
			c.whileBusy(func() { c.serve(ctx) })
		case <-tick.C:
			if c.check.relister.isDue() {
				c.whileBusy(func() { c.begin(ctx) })
			}
		case <-ctx.Done():
			return
		}
	}
}

func (c *checker) whileBusy(work func()) {
	setBusySince := func(t time.Time) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.busySince = t
	}
	setBusySince(time.Now())
	defer setBusySince(time.Time{})
	work()
}

// begin does what needs no page. If the inventory is not ready after that, and a
// check would reach no backend either, it asks for one.
func (c *checker) begin(ctx context.Context) {
	isFree, err := c.check.runWithoutPages(ctx)
	c.f.report(ctx, err)
	if isFree {
		_, _ = c.join() // nobody waits for it
	}
}

func (c *checker) serve(ctx context.Context) {
	c.mu.Lock()
	pause := c.retryPause()
	c.mu.Unlock()
	if wait.For(ctx, pause) != nil {
		return
	}
	c.mu.Lock()
	r := c.next
	c.running, c.next, c.cursor = r, nil, ""
	c.mu.Unlock()

	result, err := c.check.run(ctx, func(path string) bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.cursor = max(c.cursor, path)
		return !r.skip.has(path)
	})
	c.f.report(ctx, err)
	c.noteEnd(result, err)
	r.finish(err)
}

func (c *checker) noteEnd(result checkResult, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running, c.lastEnd = nil, time.Now()
	if c.failure == nil {
		c.failingSince = c.lastEnd
	}
	c.failure = err
	c.hasStalledPage = err == nil && result.stalled
	if err == nil {
		c.lastSuccess = c.lastEnd
	}
	if c.next != nil && (err != nil || !result.askedAll) {
		c.next.skip = span{}
	}
}
