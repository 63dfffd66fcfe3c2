package plugins_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/beevik/etree"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/internal/wait"
	"github.com/sheaf-archive/sheaf/plugins"
)

// does is a plugin made of a function.
type does func(context.Context, *plugins.Resource) (string, error)

func (does) Version() string { return "1" }

func (d does) Describe(ctx context.Context, r *plugins.Resource) (plugins.Output, error) {
	text, err := d(ctx, r)
	return plugins.Output{Text: text}, err
}

func echo(_ context.Context, r *plugins.Resource) (string, error) {
	content, err := io.ReadAll(r.Open())
	return string(content), err
}

func resource(content string) plugins.Resource {
	return plugins.Resource{Content: strings.NewReader(content), Size: int64(len(content)), SHA256: sha256.Sum256([]byte(content)), ContentType: "text/plain"}
}

func TestTypesMatch(t *testing.T) {
	for _, tt := range []struct {
		pattern, served string
		want            bool
	}{
		{"*/*", "", true},
		{"text/*", "Text/HTML; charset=utf-8", true},
		{"image/jp*", "image/jpeg", true},
		{"IMAGE/svg+xml", "image/svg+xml", true},
		{"image/jp*", "image/png", false},
		{"text/html", "text/html-sandboxed", false},
	} {
		if got := (plugins.Types{tt.pattern}).Match(tt.served); got != tt.want {
			t.Errorf("%s against %q: got %t, want %t", tt.pattern, tt.served, got, tt.want)
		}
	}
	for _, bad := range []string{"text", "text/[", "text/*,image/*", "/html"} {
		if (plugins.Types{bad}).Validate() == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

func TestFailuresStayInTheirOwnResult(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		runner := plugins.Runner{Budget: plugins.NewBudget(), Rules: []plugins.Rule{
			{Name: "fails", Plugin: does(func(context.Context, *plugins.Resource) (string, error) { return "", errors.New("no") })},
			{Name: "panics", Plugin: does(func(context.Context, *plugins.Resource) (string, error) { panic("oh") })},
			{Name: "hangs", Timeout: time.Second, Plugin: does(func(ctx context.Context, r *plugins.Resource) (string, error) {
				for ; ; time.Sleep(time.Minute) {
					if _, err := echo(ctx, r); err != nil {
						return "", err
					}
				}
			})},
			{Name: "other type", Types: plugins.Types{"image/*"}, Plugin: does(echo)},
			{Name: "works", Plugin: does(echo)},
		}}
		results, err := runner.Describe(t.Context(), resource("bytes"))
		testkit.Must(t, err)
		var got string
		for _, r := range results {
			got += fmt.Sprintf("%s: %q %v\n", r.Name, r.Text, r.Err)
		}
		want := "fails: \"\" no\npanics: \"\" the plugin crashed: oh\nhangs: \"\" timed out after 1s\nworks: \"bytes\" <nil>\n"
		if got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
		time.Sleep(time.Minute) // the bubble fails unless the hung plugin ends at its next read
	})
}

func TestBudgetIsReachedAndNeverExceeded(t *testing.T) {
	for _, tt := range []struct {
		limits       []int
		weight, want int
	}{
		{[]int{3}, 1, 3}, {[]int{7, 2, 5}, 1, 2}, {[]int{5}, 2, 2}, {[]int{2}, 9, 1},
	} {
		synctest.Test(t, func(t *testing.T) {
			var mu sync.Mutex
			running, most := 0, 0
			count := func(change int) {
				mu.Lock()
				defer mu.Unlock()
				running += change
				most = max(most, running)
			}
			runner := plugins.Runner{Budget: plugins.NewBudget(), Rules: []plugins.Rule{{Weight: tt.weight, Plugin: does(func(context.Context, *plugins.Resource) (string, error) {
				count(+1)
				defer count(-1)
				time.Sleep(time.Second)
				return "", nil
			})}}}
			runner.Budget.Limit(1)() // one that was lifted does not count
			for _, n := range tt.limits {
				runner.Budget.Limit(n)
			}
			var harvests sync.WaitGroup
			for i := range 20 {
				harvests.Go(func() {
					if _, err := runner.Describe(t.Context(), resource(fmt.Sprint(i))); err != nil {
						t.Error(err)
					}
				})
			}
			if harvests.Wait(); most != tt.want {
				t.Errorf("limits %v, weight %d: %d ran at once, want %d", tt.limits, tt.weight, most, tt.want)
			}
		})
	}
}

func TestSharesTakeTurnsHoweverMuchOneAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var order strings.Builder // the budget of 1 guards it
		runner := &plugins.Runner{Budget: plugins.NewBudget(), Rules: []plugins.Rule{{Plugin: does(func(ctx context.Context, r *plugins.Resource) (string, error) {
			name, err := echo(ctx, r)
			order.WriteString(name)
			time.Sleep(time.Second)
			return "", err
		})}}}
		runner.Budget.Limit(1)
		busySite, quietSite := runner.Share(), runner.Share()
		var work sync.WaitGroup
		for _, harvest := range []struct {
			name    string
			runner  *plugins.Runner
			records int
		}{{"a", busySite.Share(), 8}, {"b", busySite.Share(), 2}, {"Q", quietSite.Share(), 4}} {
			for range harvest.records {
				work.Go(func() { _, _ = harvest.runner.Describe(t.Context(), resource(harvest.name)) })
				synctest.Wait()
			}
		}
		if work.Wait(); order.String() != "aaQbQaQbQaaaaa" {
			t.Errorf("ran in the order %s, want the sites in turn, and a and b in turn within theirs", &order)
		}
	})
}

func TestARecordsPluginsRunSideBySideInOrderAndEndWithTheirCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := func(d time.Duration) plugins.Rule {
			return plugins.Rule{Name: d.String(), Plugin: does(func(ctx context.Context, _ *plugins.Resource) (string, error) { return "", wait.For(ctx, d) })}
		}
		runner := plugins.Runner{Budget: plugins.NewBudget(), Rules: []plugins.Rule{slow(3 * time.Second), slow(2 * time.Second)}}
		runner.Budget.Limit(2)
		start := time.Now()
		results, err := runner.Describe(t.Context(), resource(""))
		if took := time.Since(start); err != nil || took != 3*time.Second || results[0].Name != "3s" || !results[1].Generated.Equal(start.Add(2*time.Second)) {
			t.Errorf("took %s for %+v, %v", took, results, err)
		}
		ctx, leave := context.WithTimeout(t.Context(), time.Second)
		defer leave()
		if _, err := runner.Describe(ctx, resource("")); err == nil || time.Since(start) != 4*time.Second {
			t.Errorf("after the caller left: %v at %s", err, time.Since(start))
		}
	})
}

// timer is an Observer of one run.
type timer struct{ waited, took time.Duration }

func (t *timer) Ran(_ string, waited, took time.Duration, _ error) { t.waited, t.took = waited, took }
func (*timer) Cached(string)                                       {}

func TestGivingWayCostsAPluginNoneOfItsTime(t *testing.T) {
	const piece, pause = 32 << 10, 900 * time.Millisecond
	for pieces, want := range map[int]string{9: "<nil>", 11: "timed out after 1s"} {
		synctest.Test(t, func(t *testing.T) {
			var observed timer
			runner := plugins.Runner{
				Budget: plugins.NewBudget(), Observer: &observed,
				GiveWay: func(context.Context) time.Duration { time.Sleep(pause / 10); return pause / 10 },
				Rules: []plugins.Rule{{Timeout: time.Second, Plugin: does(func(_ context.Context, r *plugins.Resource) (_ string, err error) {
					for i := 0; i < pieces && err == nil; i++ {
						time.Sleep(100 * time.Millisecond)
						_, err = r.Content.ReadAt(make([]byte, piece), int64(i*piece))
					}
					return "", err
				})}},
			}
			results, err := runner.Describe(t.Context(), resource(strings.Repeat("x", pieces*piece)))
			if testkit.Must(t, err); fmt.Sprint(results[0].Err) != want {
				t.Errorf("%d steps of 100 ms, with a pause after each: %v, want %s", pieces, results[0].Err, want)
			}
			if want := (timer{waited: pause, took: 900 * time.Millisecond}); pieces == 9 && observed != want {
				t.Errorf("observed %+v, want %+v", observed, want)
			}
		})
	}
}

// A negative time would crash the server's metrics. Only a real clock moves between two readings.
func TestNoObservedTimeIsNegative(t *testing.T) {
	var observed timer
	runner := plugins.Runner{Budget: plugins.NewBudget(), Observer: &observed, Rules: []plugins.Rule{{Plugin: says{Text: "x"}}}}
	for range 20_000 {
		_, err := runner.Describe(t.Context(), resource("x"))
		if testkit.Must(t, err); observed.waited < 0 || observed.took < 0 {
			t.Fatalf("observed %+v", observed)
		}
	}
}

// says is a plugin with a fixed output.
type says plugins.Output

func (says) Version() string { return "1" }

func (s says) Describe(context.Context, *plugins.Resource) (plugins.Output, error) {
	return plugins.Output(s), nil
}

func TestNoOutputCanBreakTheRecord(t *testing.T) {
	tricky := etree.NewElement("a")
	tricky.CreateCData("]]>\x03")
	tricky.CreateComment("--")
	for want, output := range map[string]says{
		"<a>]]&gt;\uFFFD</a>": {XML: tricky},
		"malformed":           {XML: etree.NewElement("a b")},
		"undeclared prefix":   {XML: etree.NewElement("x:a")},
		"longer than 1 MiB":   {Text: strings.Repeat("x", plugins.MaxOutput+1)},
	} {
		results, err := (&plugins.Runner{Budget: plugins.NewBudget(), Rules: []plugins.Rule{{Plugin: output}}}).Describe(t.Context(), resource(""))
		testkit.Must(t, err)
		if got := fmt.Sprint(results[0].Err, string(results[0].XML)); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
