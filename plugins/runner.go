package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A Runner applies rules to resources. It may be shared between goroutines.
type Runner struct {
	Rules  []Rule
	Budget *Budget
	// Cache and Observer are optional.
	Cache    *Cache
	Observer Observer

	queues []queue
}

// An Observer is told of a Runner's work, from many goroutines at once.
type Observer interface {
	// Ran follows each run that its caller stayed for. waited is for the budget.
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

// For returns the rules that apply to a served type.
func (r *Runner) For(contentType string) []Rule {
	return slices.DeleteFunc(slices.Clone(r.Rules), func(rule Rule) bool { return !rule.Types.Match(contentType) })
}

// Describe runs the rules that apply side by side, and returns their results in
// the rules' order. It fails only if ctx ends.
func (r *Runner) Describe(ctx context.Context, resource Resource) ([]Result, error) {
	rules := r.For(resource.ContentType)
	results, lanes := make([]Result, len(rules)), map[string][]int{}
	resource.common = &common{}
	for i, rule := range rules {
		var cached bool
		if results[i], cached = r.Cache.get(rule, &resource); !cached {
			lane := cmp.Or(rule.Lane, "\x00"+rule.Name)
			lanes[lane] = append(lanes[lane], i)
			resource.common.peers = append(resource.common.peers, rule.Plugin)
		} else if r.Observer != nil {
			r.Observer.Cached(rule.Name)
		}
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

func (r *Runner) run(ctx context.Context, rule Rule, resource Resource) Result {
	result := Result{Name: rule.Name, Version: rule.Plugin.Version()}
	asked := time.Now()
	release, err := r.Budget.acquireThrough(ctx, r.queues, max(1, rule.Weight))
	began := time.Now()
	if err == nil {
		result.Output, result.Err = rule.call(ctx, resource)
		release()
	}
	if result.Generated = time.Now(); ctx.Err() != nil {
		result.Err = errCallerLeft
	} else if r.Observer != nil {
		r.Observer.Ran(rule.Name, began.Sub(asked), result.Generated.Sub(began), result.Err)
	}
	return result
}

// How long a plugin has to clean up after its time has ended, while it still
// counts against the budget.
const gracePeriod = time.Second

// call gives up on a plugin that overstays. Its goroutine cannot be killed, but
// ends at its next read.
func (rule Rule) call(ctx context.Context, resource Resource) (Output, error) {
	timeout := cmp.Or(rule.Timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	resource.Content = &pacedReader{ctx: ctx, content: resource.Content}

	finished := make(chan Result, 1)
	go func() {
		var result Result
		defer func() {
			if cause := recover(); cause != nil {
				result.Err = fmt.Errorf("the plugin crashed: %v", cause)
			}
			finished <- result
		}()
		if result.Output, result.Err = rule.Plugin.Describe(ctx, &resource); result.Err == nil {
			result.Err = result.tidy()
		}
	}()
	var result Result
	select {
	case result = <-finished:
	case <-ctx.Done():
		select {
		case <-finished:
		case <-time.After(gracePeriod):
		}
	}
	switch {
	case ctx.Err() != nil:
		return Output{}, fmt.Errorf("gave up after %s", timeout)
	case result.Err != nil:
		return Output{}, result.Err
	}
	return result.Output, nil
}
