package plugins_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/plugins"
)

// describeAtOnce describes different resources side by side. No plugin may fail.
func describeAtOnce(t *testing.T, runner *plugins.Runner, count int) {
	t.Helper()
	var harvests sync.WaitGroup
	for i := range count {
		harvests.Go(func() {
			results, err := runner.Describe(t.Context(), resource(fmt.Sprint(i)))
			for _, result := range results {
				err = errors.Join(err, result.Err)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	harvests.Wait()
}

// holds is a plugin that reserves each amount in turn, and works for a second.
func holds(amounts ...int64) does {
	return func(ctx context.Context, r *plugins.Resource) (string, error) {
		for _, bytes := range amounts {
			if err := r.Reserve(ctx, bytes); err != nil {
				return "", err
			}
			time.Sleep(time.Second)
		}
		return "", nil
	}
}

func TestRunsTakeTurnsAtMemoryAndWaitingCostsNoneOfTheirTime(t *testing.T) {
	for _, tt := range []struct {
		name   string
		plugin does
		want   time.Duration
	}{
		{"nothing", holds(0), time.Second},
		{"a quarter", holds(plugins.MaxMemory / 4), 2 * time.Second},
		{"all", holds(plugins.MaxMemory), 8 * time.Second},
		{"a little, and then all", holds(plugins.MaxMemory/8, plugins.MaxMemory), 9 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			runner := &plugins.Runner{Budget: plugins.NewBudget(), Rules: []plugins.Rule{{Plugin: tt.plugin, Timeout: 3 * time.Second}}}
			runner.Budget.Limit(8)
			start := time.Now()
			describeAtOnce(t, runner, 8)
			if took := time.Since(start); took != tt.want {
				t.Errorf("8 runs that each reserve %s took %s, want %s", tt.name, took, tt.want)
			}
		})
	}
}

func TestMoreThanTheAllowanceIsRefused(t *testing.T) {
	runner := plugins.Runner{Budget: plugins.NewBudget(), Rules: []plugins.Rule{{Plugin: holds(plugins.MaxMemory + 1)}}}
	results, err := runner.Describe(t.Context(), resource(""))
	testkit.Must(t, err)
	if !errors.Is(results[0].Err, plugins.ErrTooMuchMemory) {
		t.Errorf("got %v, want %v", results[0].Err, plugins.ErrTooMuchMemory)
	}
}

func TestASharedValueKeepsItsReservationUntilAnotherNeedsIt(t *testing.T) {
	type parsed struct{}
	for _, tt := range []struct {
		budget, resources int
		wantComputed      int64 // at most
	}{{1, 1, 1}, {1, 6, 12}, {8, 6, 12}} {
		synctest.Test(t, func(t *testing.T) {
			var computed, users atomic.Int64
			uses := does(func(ctx context.Context, r *plugins.Resource) (string, error) {
				_, err := plugins.Once(r, func() (parsed, error) {
					computed.Add(1)
					return parsed{}, r.Reserve(ctx, plugins.MaxMemory)
				})
				defer users.Add(-1)
				if users.Add(1) > 1 {
					return "", errors.New("two values that each take all the memory are in use")
				}
				time.Sleep(time.Second)
				return "", err
			})
			runner := &plugins.Runner{Budget: plugins.NewBudget(), Rules: []plugins.Rule{{Plugin: uses, Lane: "a"}, {Plugin: uses, Lane: "a"}}}
			runner.Budget.Limit(tt.budget)
			describeAtOnce(t, runner, tt.resources)
			if computed.Load() > tt.wantComputed {
				t.Errorf("%+v: the value was computed %d times", tt, computed.Load())
			}
		})
	}
}

func TestAPluginThatHangsKeepsItsMemoryOnlyForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		end := make(chan struct{})
		defer close(end)
		hangs := does(func(ctx context.Context, r *plugins.Resource) (string, error) {
			err := r.Reserve(ctx, plugins.MaxMemory)
			<-end
			return "", err
		})
		runner := plugins.Runner{Budget: plugins.NewBudget(), Rules: []plugins.Rule{{Plugin: hangs, Lane: "a"}, {Plugin: holds(1), Lane: "a"}}}
		start := time.Now()
		results, err := runner.Describe(t.Context(), resource(""))
		testkit.Must(t, err)
		if took := time.Since(start); results[0].Err == nil || results[1].Err != nil || took < time.Minute {
			t.Errorf("after %s: %+v; want the first to fail, and the second to wait a minute and succeed", took, results)
		}
	})
}
