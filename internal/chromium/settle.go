package chromium

import (
	"context"
	"fmt"
	"time"
)

// lookInterval is the pause between two looks at a page. Quiet is counted in
// looks and not in time, so that a busy machine gives the page longer.
const lookInterval = 30 * time.Millisecond

// activity is what scripts/watch.js has seen in the top frame.
type activity struct {
	// Document tells one document of the tab from the next.
	Document float64 `json:"document"`
	IsParsed bool    `json:"isParsed"`
	IsLoaded bool    `json:"isLoaded"`
	// Mutations counts the times that nodes were added or removed.
	Mutations int `json:"mutations"`
	// HasWork means that a short timer is set, or that a worker or a compiler has yet to answer.
	HasWork       bool `json:"hasWork"`
	HasScripts    bool `json:"hasScripts"`
	HasRouter     bool `json:"hasRouter"`
	WatchesScroll bool `json:"watchesScroll"`
}

// A lull says when a page counts as quiet.
type lull struct {
	// looks is how many in a row must find nothing going on.
	looks int
	// longestTimer is the longest that is waited for.
	longestTimer time.Duration
	// scriptTime is how long timers, workers and changes to the document are
	// waited for after the last request. An animation never ends.
	scriptTime time.Duration
}

var (
	afterLoad = lull{looks: 10, longestTimer: 3 * time.Second, scriptTime: 3500 * time.Millisecond}
	afterProd = lull{looks: 5, longestTimer: time.Second, scriptTime: 1200 * time.Millisecond}
	afterStep = lull{looks: 1, longestTimer: 300 * time.Millisecond, scriptTime: 400 * time.Millisecond}
)

// look updates the visitor's view of the page.
func (s *visitor) look(ctx context.Context) error {
	return s.lookForTimers(ctx, 0)
}

func (s *visitor) lookForTimers(ctx context.Context, longest time.Duration) error {
	expression := fmt.Sprintf(`window[Symbol.for("sheaf.activity")](%d)`, longest.Milliseconds())
	// A look fails while one document replaces another.
	const attempts = 20
	var err error
	for range attempts {
		var seen activity
		seen, err = evaluate[activity](ctx, s.tab.session, 0, expression)
		if err == nil {
			s.activity = seen
			return nil
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
	return fmt.Errorf("the page cannot be read: %w", err)
}

// settle waits until the page is quiet.
func (s *visitor) settle(ctx context.Context, want lull) error {
	_, lastChanges := s.traffic.state()
	lastRequest := s.clock.now()
	lastMutations := s.activity.Mutations
	quietLooks := 0
	for {
		if err := s.lookForTimers(ctx, want.longestTimer); err != nil {
			return err
		}
		if s.traffic.isOverLimit() {
			return errTooMany
		}
		isBusy, changes := s.traffic.state()
		isBusy = isBusy || changes != lastChanges || !s.activity.IsParsed || s.isWaiting()
		if isBusy {
			lastRequest = s.clock.now()
		}
		isScripting := s.activity.HasWork || s.activity.Mutations != lastMutations
		// Frames in other processes may be starting, with no request under way.
		isScripting = isScripting || !s.activity.IsLoaded
		lastChanges, lastMutations = changes, s.activity.Mutations

		quietLooks++
		if isBusy || isScripting && s.clock.now()-lastRequest < want.scriptTime {
			quietLooks = 0
		}
		const looksWithoutScripts = 3
		if quietLooks >= want.looks || quietLooks >= looksWithoutScripts && !s.activity.HasScripts {
			return nil
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

func pause(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(lookInterval):
		return nil
	}
}
