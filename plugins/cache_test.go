package plugins_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/wait"
	"github.com/sheaf-archive/sheaf/plugins"
)

type cached struct {
	plugins.Runner
	t    *testing.T
	runs atomic.Int64
}

// newCached runs a plugin that echoes, but fails on "fail" and is slow on "slow".
func newCached(t *testing.T, dir string, size int64) *cached {
	t.Helper()
	cache, err := plugins.OpenCache(dir, size, slog.Default())
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, cache.Close()) })
	c := &cached{t: t}
	c.Runner = plugins.Runner{Budget: plugins.NewBudget(), Cache: cache, Rules: []plugins.Rule{{Name: "echo", Plugin: does(func(ctx context.Context, r *plugins.Resource) (string, error) {
		c.runs.Add(1)
		switch text, err := echo(ctx, r); text {
		case "fail":
			return "", errors.New("passing trouble")
		case "slow":
			return text, wait.For(ctx, 5*time.Second)
		default:
			return text, err
		}
	})}}}
	return c
}

// describe also reports whether the plugin had to run.
func (c *cached) describe(r plugins.Resource) (plugins.Result, bool) {
	c.t.Helper()
	before := c.runs.Load()
	results, err := c.Describe(c.t.Context(), r)
	testkit.Must(c.t, err)
	return results[0], c.runs.Load() > before
}

type secondVersion struct{ plugins.Plugin }

func (secondVersion) Version() string { return "2" }

func TestAResultIsReusedOnlyForTheSameOfEverything(t *testing.T) {
	c := newCached(t, t.TempDir(), 1<<20)
	first, _ := c.describe(resource("a"))
	if again, ran := c.describe(resource("a")); ran || again.Text != "a" || again.Name != "echo" || !again.Generated.Equal(first.Generated) {
		t.Errorf("the same again: %+v, ran %t; want %+v", again, ran, first)
	}
	original := c.Rules[0]
	for name, change := range map[string]func(*plugins.Resource, *plugins.Rule){
		"content":   func(r *plugins.Resource, _ *plugins.Rule) { *r = resource("b") },
		"type":      func(r *plugins.Resource, _ *plugins.Rule) { r.ContentType += "; charset=koi8-r" },
		"extension": func(r *plugins.Resource, _ *plugins.Rule) { r.Extension = ".md" },
		"plugin":    func(_ *plugins.Resource, rule *plugins.Rule) { rule.Name = "other" },
		"settings":  func(_ *plugins.Resource, rule *plugins.Rule) { rule.Settings = "-v" },
		"version":   func(_ *plugins.Resource, rule *plugins.Rule) { rule.Plugin = secondVersion{rule.Plugin} },
	} {
		r := resource("a")
		c.Rules[0] = original
		change(&r, &c.Rules[0])
		if _, ran := c.describe(r); !ran {
			t.Errorf("a result was reused for another %s", name)
		}
	}
	for range 2 {
		if result, ran := c.describe(resource("fail")); !ran || result.Err == nil {
			t.Errorf("a failure: %+v, ran %t", result, ran)
		}
	}
}

func TestTheCacheSurvivesACloseButNotACrashOrDamage(t *testing.T) {
	dir := t.TempDir()
	c := newCached(t, dir, 1<<20)
	long := resource(strings.Repeat("x", 10_000)) // enough to be written at once
	c.describe(long)
	crashed := testkit.ReadFiles(t, dir).Write(t, t.TempDir())
	testkit.Must(t, c.Cache.Close())
	damaged := testkit.Files{"young.db": testkit.Noise(1, 1<<16)}.Write(t, testkit.ReadFiles(t, dir).Write(t, t.TempDir()))
	for dir, wantRun := range map[string]bool{dir: false, crashed: true, damaged: true} {
		if result, ran := newCached(t, dir, 1<<20).describe(long); ran != wantRun || len(result.Text) != 10_000 {
			t.Errorf("ran %t, want %t", ran, wantRun)
		}
	}
}

func TestTheCacheStaysWithinItsSizeAndKeepsWhatIsUsed(t *testing.T) {
	const limit = 1_000_000
	dir := t.TempDir()
	c := newCached(t, dir, limit)
	for i := range 1500 {
		c.describe(resource(fmt.Sprintf("%2000d", i)))
		if _, ran := c.describe(resource("popular")); ran != (i == 0) {
			t.Fatalf("after %d others, the popular one ran: %t", i, ran)
		}
		if i%25 == 0 {
			size := 0
			for _, content := range testkit.ReadFiles(t, dir) {
				size += len(content)
			}
			if size > limit {
				t.Fatalf("after %d results the cache takes %d bytes", i, size)
			}
		}
	}
	if _, ran := c.describe(resource(fmt.Sprintf("%2000d", 0))); !ran {
		t.Error("the oldest result is still there")
	}
}

func TestEqualWorkIsDoneOnceEvenIfItsFirstCallerLeaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCached(t, t.TempDir(), 1<<20)
		c.Budget.Limit(8)
		impatient, leave := context.WithTimeout(t.Context(), time.Second)
		defer leave()
		var callers sync.WaitGroup
		callers.Go(func() { _, _ = c.Describe(impatient, resource("slow")) })
		synctest.Wait()
		for range 5 {
			callers.Go(func() {
				if results, err := c.Describe(t.Context(), resource("slow")); err != nil || results[0].Text != "slow" {
					t.Errorf("got %+v and %v", results, err)
				}
			})
		}
		if callers.Wait(); c.runs.Load() != 2 {
			t.Errorf("%d runs, want the abandoned one and one more", c.runs.Load())
		}
	})
}
