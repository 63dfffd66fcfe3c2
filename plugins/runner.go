package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/internal/content/format"
)

// A Runner applies rules to resources. It may be shared between goroutines.
type Runner struct {
	Rules  []Rule
	Budget *Budget
	// Cache and Observer are optional.
	Cache    *Cache
	Observer Observer
	// GiveWay, if not nil, is called before each run and often during it. It may
	// pause the work, and returns for how long it did.
	GiveWay func(context.Context) time.Duration

	queues []queue
}

// An Observer is told of a Runner's work, from many goroutines at once.
type Observer interface {
	// Ran follows each run that its caller stayed for. waited is for the budget
	// and in GiveWay. took is what the plugin would have taken alone, so work that
	// several share counts for each.
	Ran(plugin string, waited, took time.Duration, err error)
	// Cached follows each result that came from the cache.
	Cached(plugin string)
}

// Share returns a copy of r whose work, however much there is, takes turns at
// the budget with that of r's other shares. Make one for each site, and from
// that one for each harvest.
func (r *Runner) Share() *Runner {
	share := *r
	share.queues = append([]queue{make(queue, 1)}, r.queues...)
	return &share
}

// For yields the rules that apply to a served type.
func (r *Runner) For(contentType string) iter.Seq[Rule] {
	return func(yield func(Rule) bool) {
		essence := format.Essence(contentType)
		for _, rule := range r.Rules {
			if rule.Types.matchEssence(essence) && !yield(rule) {
				return
			}
		}
	}
}

// Describe runs the rules that apply side by side, and returns their results in
// the rules' order. It fails only if ctx ends.
func (r *Runner) Describe(ctx context.Context, resource Resource) ([]Result, error) {
	rules := slices.AppendSeq(make([]Rule, 0, len(r.Rules)), r.For(resource.ContentType))
	results := r.Cache.get(&resource, rules...)
	var lanes [][]int
	resource.common = &common{}
	defer r.Budget.memory.finish(resource.common)
	for i, rule := range rules {
		if !results[i].Generated.IsZero() {
			if r.Observer != nil {
				r.Observer.Cached(rule.Name)
			}
			continue
		}
		lane := slices.IndexFunc(lanes, func(lane []int) bool { return rule.Lane != "" && rules[lane[0]].Lane == rule.Lane })
		if lane < 0 {
			lane, lanes = len(lanes), append(lanes, nil)
		}
		lanes[lane], resource.common.peers = append(lanes[lane], i), append(resource.common.peers, rule.Plugin)
	}
	var running sync.WaitGroup
	for _, lane := range lanes {
		running.Go(func() {
			for _, i := range lane {
				results[i] = r.Cache.fill(ctx, rules[i], &resource, func() Result { return r.run(ctx, rules[i], resource) })
			}
		})
	}
	if running.Wait(); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return results, nil
}

// errCallerLeft marks a result that says nothing about the resource.
var errCallerLeft = errors.New("nobody waits for this result")

func (r *Runner) run(ctx context.Context, rule Rule, resource Resource) (result Result) {
	var waited, took time.Duration
	asked := time.Now()
	if release, err := r.Budget.acquireThrough(ctx, r.queues, max(1, rule.Weight)); err == nil {
		if r.GiveWay != nil {
			r.GiveWay(ctx)
		}
		worked := new(stopwatch)
		result = r.call(ctx, rule, resource, worked)
		took = worked.charged()
		// The stopwatch is still running, so it is read before the clock.
		counted := worked.elapsed()
		waited = max(0, time.Since(asked)-counted)
		release()
	}
	if result.Name, result.Version, result.Generated = rule.Name, rule.Plugin.Version(), time.Now(); ctx.Err() != nil {
		result.Err = errCallerLeft
	} else if r.Observer != nil {
		r.Observer.Ran(rule.Name, waited, took, result.Err)
	}
	return result
}

// How long a plugin has to clean up after its time has ended, while it still
// counts against the budget.
const gracePeriod = time.Second

// How long a plugin that does not end keeps its memory reserved. Were that for
// ever, it would stop all the others.
const memoryGracePeriod = time.Minute

// call gives up on a plugin that overstays. Its goroutine cannot be killed, but
// ends at its next read.
func (r *Runner) call(ctx context.Context, rule Rule, resource Resource, worked *stopwatch) Result {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	worked.resume()
	resource.Content = &pacedReader{ctx: ctx, content: resource.Content, giveWay: r.GiveWay, stopwatch: worked}
	memory := &holder{allowance: r.Budget.memory, common: resource.common, stopwatch: worked}
	resource.holder = memory

	finished := make(chan Result, 1)
	go func() {
		result := describe(ctx, rule.Plugin, &resource)
		memory.release()
		finished <- result
	}()
	timeout := cmp.Or(rule.Timeout, DefaultTimeout)
	for left := timeout; left > 0 && ctx.Err() == nil; left = timeout - worked.elapsed() {
		select {
		case result := <-finished:
			return result
		case <-time.After(max(left, time.Millisecond)): // left stands still during a wait for memory
		case <-ctx.Done():
		}
	}
	cancel()
	select {
	case <-finished:
	case <-time.After(gracePeriod):
		time.AfterFunc(memoryGracePeriod, memory.release)
	}
	return Result{Err: fmt.Errorf("timed out after %s", timeout)}
}

func describe(ctx context.Context, plugin Plugin, resource *Resource) (result Result) {
	defer func() {
		if cause := recover(); cause != nil {
			result = Result{Err: fmt.Errorf("the plugin crashed: %v", cause)}
		}
	}()
	output, err := plugin.Describe(ctx, resource)
	if err != nil {
		return Result{Err: shortened(err)}
	}
	return output.result()
}
