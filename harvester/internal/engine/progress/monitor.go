package progress

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

const (
	// How many hosts and errors are shown.
	shown = 10
	// A rate forgets about two thirds of its past in this time.
	rateMemory = 3 * time.Second
)

// A Monitor keeps the live figures of a harvest. Call EnterStep first.
type Monitor struct {
	mu       sync.Mutex
	activity control.Activity
	// The work since the rates were last brought up to date.
	since       time.Time
	urls, bytes int64
}

// NewMonitor continues with the figures of earlier runs.
func NewMonitor(earlier control.Activity) *Monitor {
	earlier.URLRate = 0
	earlier.ByteRate = 0
	return &Monitor{activity: earlier, since: time.Now()}
}

// EnterStep takes the step's number, from 1, and a description of every step's limit.
func (m *Monitor) EnterStep(step int, limits []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	steps := make([]control.Step, len(limits))
	copy(steps, m.activity.Steps)
	for i, limit := range limits {
		steps[i].Limit = limit
	}
	m.activity.Step = step
	m.activity.Steps = steps
}

func (m *Monitor) currentStep() *control.Step { return &m.activity.Steps[m.activity.Step-1] }

// Settled counts a URL's fate, and the bytes that arrived for it.
func (m *Monitor) Settled(fate crawllog.Fate, size int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var counts crawllog.Counts
	counts.Add(fate, 1, size)
	m.activity.Add(m.activity.Step, counts)
	if fate != crawllog.FateOutstanding && fate != crawllog.FateLeftOut {
		m.urls++
		m.bytes += size
	}
}

// Reconsidered takes back a URL that was left out.
func (m *Monitor) Reconsidered() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.activity.LeftOut--
}

// Stopped counts a domain that has reached the step's limit.
func (m *Monitor) Stopped() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.currentStep().Stopped++
}

// Failed adds to the latest errors.
func (m *Monitor) Failed(entry crawllog.Entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	latest := control.URLError{Time: time.Now(), URL: entry.URL, Reason: entry.Reason}
	m.activity.Errors = firstFew(slices.Insert(m.activity.Errors, 0, latest))
}

// Measured ranks a host among the largest and the slowest.
func (m *Monitor) Measured(host control.HostStats) {
	m.mu.Lock()
	defer m.mu.Unlock()
	rankHost(&m.activity, host)
}

// Snapshot brings the rates up to date, and returns a copy of the figures.
func (m *Monitor) Snapshot() control.Activity {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.updateRates()
	copied := m.activity
	copied.Steps = slices.Clone(copied.Steps)
	copied.Slowest = slices.Clone(copied.Slowest)
	copied.Largest = slices.Clone(copied.Largest)
	copied.Errors = slices.Clone(copied.Errors)
	return copied
}

// updateRates keeps exponential moving averages.
func (m *Monitor) updateRates() {
	seconds := time.Since(m.since).Seconds()
	if seconds <= 0 {
		return
	}
	weight := 1 - math.Exp(-seconds/rateMemory.Seconds())
	m.activity.URLRate += weight * (float64(m.urls)/seconds - m.activity.URLRate)
	m.activity.ByteRate += weight * (float64(m.bytes)/seconds - m.activity.ByteRate)
	m.since = time.Now()
	m.urls = 0
	m.bytes = 0
}

func rankHost(a *control.Activity, host control.HostStats) {
	a.Largest = ranked(a.Largest, host, func(h control.HostStats) float64 { return float64(h.Bytes) })
	a.Slowest = ranked(a.Slowest, host, func(h control.HostStats) float64 { return h.Seconds })
}

func ranked(leaders []control.HostStats, host control.HostStats, score func(control.HostStats) float64) []control.HostStats {
	leaders = slices.DeleteFunc(leaders, func(other control.HostStats) bool { return other.Host == host.Host })
	at, _ := slices.BinarySearchFunc(leaders, host, func(a, b control.HostStats) int { return cmp.Compare(score(b), score(a)) })
	return firstFew(slices.Insert(leaders, at, host))
}

func firstFew[T any](all []T) []T { return all[:min(len(all), shown)] }

// Merge returns the figures of a harvest with those of one more part of it.
func Merge(sum, part control.Activity) control.Activity {
	sum.Captured += part.Captured
	sum.Counted += part.Counted
	sum.Missing += part.Missing
	sum.Failed += part.Failed
	sum.LeftOut += part.LeftOut
	sum.Bytes += part.Bytes
	sum.Visiting += part.Visiting
	sum.URLRate += part.URLRate
	sum.ByteRate += part.ByteRate

	steps := make([]control.Step, max(len(sum.Steps), len(part.Steps)))
	copy(steps, sum.Steps)
	for i, step := range part.Steps {
		steps[i].Limit = step.Limit
		steps[i].Captured += step.Captured
		steps[i].Counted += step.Counted
		steps[i].Bytes += step.Bytes
		steps[i].Stopped += step.Stopped
	}
	sum.Steps = steps

	sum.Largest = slices.Clone(sum.Largest)
	sum.Slowest = slices.Clone(sum.Slowest)
	for _, host := range slices.Concat(part.Largest, part.Slowest) {
		rankHost(&sum, host)
	}
	errs := slices.Concat(sum.Errors, part.Errors)
	slices.SortFunc(errs, func(a, b control.URLError) int { return b.Time.Compare(a.Time) })
	sum.Errors = firstFew(errs)
	return sum
}
