package tracker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

// lookAtDynamic takes a page through all its steps at once, and closes it.
func (f *follower) lookAtDynamic(ctx context.Context, page *pageLook) (look, error) {
	defer page.close()
	page.ask(ctx)
	if err := f.takeSecondLooks(ctx, []*pageLook{page}, 0); err != nil {
		return look{}, err
	}
	return page.conclude()
}

// takeSecondLooks readies pages that have been asked for once to be concluded.
// Each second request comes at least a pause after the first.
func (f *follower) takeSecondLooks(ctx context.Context, pages []*pageLook, pause time.Duration) error {
	if err := f.ruleOutOutage(ctx, pages); err != nil {
		return err
	}
	for _, page := range pages {
		if !page.needsSecondLook() {
			continue
		}
		if err := wait.For(ctx, time.Until(page.asked.Add(pause))); err != nil {
			return err
		}
		page.askAgain(ctx)
	}
	// After the second looks, so that a challenge which began among them is seen.
	standIns := standIns{f: f}
	defer standIns.close()
	var turnedBad []*pageLook
	for _, page := range pages {
		if page.outcome != differs {
			continue
		}
		page.screen(ctx, &standIns)
		if page.isTrouble() {
			turnedBad = append(turnedBad, page)
		}
	}
	return f.ruleOutOutage(ctx, turnedBad)
}

// askAgain takes no bad news that the first request did not bring. No witness has vouched for it.
func (p *pageLook) askAgain(ctx context.Context) {
	first := p.outcome
	p.ask(ctx)
	switch {
	case first == differs && p.fault != nil:
		p.outcome, p.fault = differs, nil
	case first == failed && p.outcome == refused && p.known.Live():
		p.outcome = failed
	}
}

// ruleOutOutage asks for a witness if any of the pages is in trouble.
func (f *follower) ruleOutOutage(ctx context.Context, pages []*pageLook) error {
	var suspects []string
	var last *pageLook
	// A page that is not listed has nothing to lose, once the first scan is whole.
	hasMuchToLose := !f.inventory.Whole()
	for _, page := range pages {
		if endsScan(page.fault) {
			return asOutage(page.fault)
		}
		if page.isTrouble() {
			suspects, last = append(suspects, page.known.Path), page
			hasMuchToLose = hasMuchToLose || page.known.Live() || errors.Is(page.fault, probe.ErrStalled)
		}
	}
	if last == nil || !hasMuchToLose {
		return ctx.Err()
	}
	cause := fmt.Errorf("for %s %w", sitepath.Shown(last.known.Path), last.fault)
	if last.base.Page {
		return f.witnesses.confirmPages(ctx, cause, suspects...)
	}
	return f.witnesses.confirmFiles(ctx, cause, suspects...)
}
