// Package governor makes the work for archives give way to a server's visitors.
//
// Go has no priorities for goroutines, so a busy one delays whatever waits for
// its core. Instead, all such work calls GiveWay every fraction of a millisecond,
// and all of it rests together, in short pauses, for as long as visitors need.
package governor

import (
	"context"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sheaf-archive/sheaf/internal/wait"
)

const (
	// What a visitor who arrives during the work earns, divided by the cores.
	restPerVisit = 3 * time.Millisecond
	// The most rest for each unit of work, so that a harvest always ends.
	maxRestRatio = 9
	// Timers cannot keep shorter times than this.
	shortest = time.Millisecond
	// A longer time between two calls was spent waiting, not working.
	longestWork = 4 * time.Millisecond

	// Visitors' waits are compared with the usual ones at this interval.
	assessEvery = 250 * time.Millisecond
	// The usual wait is that in a spell without work, at least this long and busy.
	quietSpell, quietVisits = time.Second, 10
	// Waits are slow at this multiple of the usual, and this much above it.
	slowFactor, slowMargin = 1.5, time.Millisecond
	leastSlowRatio         = 0.25
)

// A Governor may be shared between goroutines. Its zero value is ready for use.
type Governor struct {
	arrivals atomic.Int64
	// Waits are averaged as logarithms, so that one long poll counts for little.
	answers, milliLogWaits atomic.Int64

	mu                  sync.Mutex
	restUntil, lastCall time.Time
	worked              time.Duration // since the last rest
	assessed            time.Time
	usualWait           time.Duration // 0 until it is known
	slowRatio           float64       // rest for each unit of work, on top of what arrivals earn
}

// Arrived counts a visitor's request.
func (g *Governor) Arrived() { g.arrivals.Add(1) }

// Answered notes how long a visitor waited for the beginning of an answer.
func (g *Governor) Answered(after time.Duration) {
	g.milliLogWaits.Add(int64(1000 * math.Log(float64(max(after, 1)))))
	g.answers.Add(1)
}

// GiveWay pauses if visitors need the machine, and returns for how long.
func (g *Governor) GiveWay(ctx context.Context) time.Duration {
	now := time.Now()
	rest := g.restAt(now)
	if rest <= 0 {
		return 0
	}
	_ = wait.For(ctx, rest) // the caller's next step meets the same ctx
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.lastCall.Before(g.restUntil) { // the first to wake begins the next spell of work
		g.lastCall = time.Now()
		g.arrivals.Store(0)
	}
	return time.Since(now)
}

func (g *Governor) restAt(now time.Time) time.Duration {
	g.mu.Lock()
	defer g.mu.Unlock()
	if now.Before(g.restUntil) {
		return g.restUntil.Sub(now)
	}
	gap := max(0, now.Sub(g.lastCall))
	if gap >= quietSpell {
		g.arrivals.Store(0) // those had the machine to themselves
	}
	if now.Sub(g.assessed) >= assessEvery {
		g.assessed = now
		g.assess(gap >= quietSpell)
	}
	if g.lastCall, g.worked = now, min(g.worked+min(gap, longestWork), longestWork); g.worked < shortest {
		return 0
	}
	rest := time.Duration(g.slowRatio * float64(g.worked))
	if arrivals := g.arrivals.Load(); arrivals > 0 {
		rest += time.Duration(arrivals) * restPerVisit / time.Duration(runtime.GOMAXPROCS(0))
	}
	if rest = min(rest, maxRestRatio*g.worked); rest < shortest {
		return 0
	}
	g.restUntil, g.worked = now.Add(rest), 0
	return rest
}

func (g *Governor) assess(wasQuiet bool) {
	answers, sum := g.answers.Swap(0), g.milliLogWaits.Swap(0)
	recent := time.Duration(math.Exp(float64(sum) / 1000 / float64(max(answers, 1))))
	slow := g.usualWait > 0 && float64(recent) > slowFactor*float64(g.usualWait) && recent > g.usualWait+slowMargin
	switch {
	case wasQuiet:
		if g.slowRatio = 0; answers >= quietVisits {
			g.usualWait = recent
		}
	case slow:
		g.slowRatio = min(max(2*g.slowRatio, 1), maxRestRatio)
	case g.slowRatio > leastSlowRatio:
		g.slowRatio /= 2
	default:
		g.slowRatio = 0
	}
}
