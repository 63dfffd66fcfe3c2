package plugins

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"time"
)

// DefaultTimeout is how long a plugin may work on one resource.
const DefaultTimeout = 10 * time.Second

// A Rule says under which name, and for what, a plugin runs.
type Rule struct {
	Name   string
	Plugin Plugin
	Types  Types
	// Timeout does not count waiting for the budget. The default is
	// DefaultTimeout.
	Timeout time.Duration
	// Weight is the share of the budget that one run takes. The default is 1.
	Weight int
}

// A Runner applies rules to resources. It may be shared between goroutines.
type Runner struct {
	Rules  []Rule
	Budget *Budget
}

// For returns the rules that apply to a served type.
func (r *Runner) For(contentType string) []Rule {
	var rules []Rule
	for _, rule := range r.Rules {
		if rule.Types.Match(contentType) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// Describe returns a result for each rule that applies, in the rules' order.
// It fails only if ctx ends.
func (r *Runner) Describe(ctx context.Context, resource Resource) ([]Result, error) {
	var results []Result
	for _, rule := range r.For(resource.ContentType) {
		release, err := r.Budget.acquire(ctx, max(1, rule.Weight))
		if err != nil {
			return nil, err
		}
		results = append(results, rule.run(ctx, resource))
		release()
	}
	return results, ctx.Err()
}

// run gives up on a plugin that overstays. Its goroutine cannot be killed, but
// ends at its next read.
func (rule Rule) run(ctx context.Context, resource Resource) Result {
	timeout := cmp.Or(rule.Timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("gave up after %s", timeout))
	defer cancel()
	resource.Content = contextReader{ctx: ctx, content: resource.Content}

	finished := make(chan Result, 1)
	go func() {
		var result Result
		defer func() {
			if cause := recover(); cause != nil {
				result = Result{Err: fmt.Errorf("the plugin crashed: %v", cause)}
			}
			finished <- result
		}()
		result.Output, result.Err = rule.Plugin.Describe(ctx, &resource)
	}()
	var result Result
	select {
	case result = <-finished:
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		result = Result{Err: context.Cause(ctx)}
	}
	result.Name, result.Version, result.Generated = rule.Name, rule.Plugin.Version(), time.Now()
	return result
}

type contextReader struct {
	ctx     context.Context
	content io.ReaderAt
}

func (c contextReader) ReadAt(p []byte, offset int64) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.content.ReadAt(p, offset)
}
