// Package visitors is the ordinary traffic of a load test. It is an open loop:
// requests fall due at a fixed rate whatever the server does, and their time
// counts from then, so a stall is charged for every request that it holds up.
package visitors

import (
	"context"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/sheaf-archive/sheaf/internal/wait"
	"github.com/sheaf-archive/sheaf/loadtest/internal/results"
)

const (
	// The paper's mark for an answer that came at once.
	prompt = 16 * time.Millisecond
	// Requests due in this time open the connections, and are not counted.
	leadIn = 150 * time.Millisecond
	// More requests than this wait in the generator, on the clock.
	maxConnections = 256
	timeout        = 10 * time.Second
)

// Crowd sends one Mix to one server.
type Crowd struct {
	Mix       *Mix
	Seed      uint64
	Transport func() *http.Transport
}

type visit struct {
	due, late, took time.Duration // due is since the beginning
	failed          bool
}

// During sends rate requests a second for as long as do runs, and a moment before.
func (c Crowd) During(ctx context.Context, rate int, do func()) results.Visits {
	if rate == 0 {
		do()
		return results.Visits{}
	}
	transport := c.Transport()
	transport.MaxIdleConnsPerHost = maxConnections
	defer transport.CloseIdleConnections()
	attacker := vegeta.NewAttacker(vegeta.Client(&http.Client{Transport: cancellable{ctx, transport}, Timeout: timeout}), vegeta.MaxWorkers(maxConnections), vegeta.MaxBody(0))

	began, interval := time.Now(), time.Second/time.Duration(rate)
	answers := attacker.Attack(c.targeter(), vegeta.ConstantPacer{Freq: rate, Per: time.Second}, 0, "")
	var (
		visits     []visit
		collecting sync.WaitGroup
	)
	collecting.Go(func() {
		for answer := range answers {
			due := time.Duration(answer.Seq+1) * interval
			late := max(0, answer.Timestamp.Sub(began)-due)
			visits = append(visits, visit{due, late, late + answer.Latency, answer.Error != "" || answer.Code != http.StatusOK})
		}
	})
	_ = wait.For(ctx, leadIn) // do meets the same ctx
	from := time.Since(began)
	do()
	until := time.Since(began)
	attacker.Stop()
	collecting.Wait()
	return sumUp(visits, rate, from, until)
}

// cancellable ends the requests in flight with the test; vegeta would wait for them.
type cancellable struct {
	ctx context.Context
	http.RoundTripper
}

func (c cancellable) RoundTrip(r *http.Request) (*http.Response, error) {
	return c.RoundTripper.RoundTrip(r.WithContext(c.ctx))
}

func (c Crowd) targeter() vegeta.Targeter {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(c.Seed, 1))
	return func(target *vegeta.Target) error {
		mu.Lock()
		defer mu.Unlock()
		target.Method, target.URL = http.MethodGet, c.Mix.Pick(random)
		return nil
	}
}

func sumUp(visits []visit, rate int, from, until time.Duration) results.Visits {
	sum, window := results.Visits{Offered: rate}, (until - from).Seconds()
	var took, late, answering []time.Duration
	for _, v := range visits {
		if end := v.due + v.took; end >= from && end < until && !v.failed {
			sum.Throughput += 1 / window
		}
		if v.due < from || v.due >= until {
			continue
		}
		took, late, answering = append(took, v.took), append(late, v.late), append(answering, v.took-v.late)
		if v.failed {
			sum.Errors++
		} else if v.took <= prompt {
			sum.Prompt++
		}
	}
	sum.Requests = len(took)
	// What was due and never sent has waited until the end at least.
	interval := time.Second / time.Duration(rate)
	for due := max(from, time.Duration(len(visits)+1)*interval); due < until-prompt; due += interval {
		took, late = append(took, until-due), append(late, until-due)
	}
	sum.Prompt /= float64(max(len(took), 1))
	sum.P50, sum.P90, sum.P99 = percentile(took, 50), percentile(took, 90), percentile(took, 99)
	sum.LateP99 = percentile(late, 99)
	// With every connection taken, it is the server that holds the generator back.
	busyConnections := percentile(answering, 99) / 1000 * float64(rate)
	sum.GeneratorLimited = sum.LateP99 > float64(prompt.Milliseconds()) && busyConnections < maxConnections
	return sum
}

// percentile sorts times, and gives milliseconds.
func percentile(times []time.Duration, percent float64) float64 {
	if len(times) == 0 {
		return 0
	}
	slices.Sort(times)
	return times[int(math.Ceil(percent/100*float64(len(times))))-1].Seconds() * 1000
}
