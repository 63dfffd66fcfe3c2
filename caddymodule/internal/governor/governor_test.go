package governor_test

import (
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/governor"
)

// A spell is some time on the test's own clock.
type spell struct {
	perCore int           // visitors a second
	wait    time.Duration // of each
	noWork  bool
}

// share returns the part of the spell's last second in which workers worked.
func (s spell) share(t *testing.T, g *governor.Governor, workers int) float64 {
	t.Helper()
	const step, length = 200 * time.Microsecond, 3 * time.Second
	end := time.Now().Add(length)
	var all sync.WaitGroup
	all.Go(func() {
		for s.perCore > 0 && time.Now().Before(end) {
			g.Arrived()
			g.Answered(s.wait)
			time.Sleep(time.Second / time.Duration(s.perCore*runtime.GOMAXPROCS(0)))
		}
	})
	worked := make([]time.Duration, workers)
	for i := range worked {
		all.Go(func() {
			for !s.noWork && time.Now().Before(end) {
				g.GiveWay(t.Context())
				if time.Sleep(step); time.Until(end) < time.Second {
					worked[i] += step
				}
			}
		})
	}
	all.Wait()
	return worked[workers-1].Seconds()
}

func TestWorkBacksOffForVisitorsAndReturns(t *testing.T) {
	const ms = time.Millisecond
	usual, crowd, slowed := spell{perCore: 10, wait: 20 * ms, noWork: true}, spell{perCore: 1000, wait: ms}, spell{perCore: 10, wait: 60 * ms}
	for _, tt := range []struct {
		name        string
		spells      []spell
		least, most float64
	}{
		{"nobody", []spell{{}}, 0.999, 1.001},
		{"a few", []spell{usual, {perCore: 10, wait: 20 * ms}}, 0.9, 0.99},
		{"a crowd", []spell{crowd}, 0.15, 0.35},
		{"a flood", []spell{{perCore: 10_000, wait: ms}}, 0.09, 0.12},
		{"a crowd that has gone", []spell{crowd, {}}, 0.999, 1.001},
		{"a few who wait longer than usual", []spell{usual, slowed}, 0.09, 0.12},
		{"a few whose waits have recovered", []spell{usual, slowed, {perCore: 10, wait: 20 * ms}}, 0.9, 0.99},
		{"a site that is always slow", []spell{{perCore: 10, wait: 60 * ms, noWork: true}, slowed}, 0.9, 0.99},
		{"waits that triple but stay short", []spell{{perCore: 10, wait: ms / 10, noWork: true}, {perCore: 10, wait: 3 * ms / 10}}, 0.9, 0.99},
	} {
		for _, workers := range []int{1, 4} {
			synctest.Test(t, func(t *testing.T) {
				var g governor.Governor
				var got float64
				for _, s := range tt.spells {
					got = s.share(t, &g, workers)
				}
				if got < tt.least || got > tt.most {
					t.Errorf("%s, %d workers: they worked %.3f of the time, want %v to %v", tt.name, workers, got, tt.least, tt.most)
				}
			})
		}
	}
}
