package tracker

import (
	"sync"
	"time"
)

// The allowance is at least this many requests a day.
const leastAllowance = 2000

// An allowance bounds the requests that clients can make a backend answer. What
// is spent comes back steadily, all of it in a day.
type allowance struct {
	mu           sync.Mutex
	spent        float64
	updated      time.Time
	checkCost    int64 // the requests of a whole check
	checksPerDay int
}

func (a *allowance) size() float64 {
	return float64(max(leastAllowance, a.checkCost*int64(a.checksPerDay)))
}

// refill needs mu held.
func (a *allowance) refill() {
	const day = 24 * time.Hour
	now := time.Now()
	a.spent = max(0, a.spent-a.size()*float64(now.Sub(a.updated))/float64(day))
	a.updated = now
}

func (a *allowance) spend() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.refill()
	a.spent++
}

// resize follows a whole check.
func (a *allowance) resize(checkCost int64, checksPerDay int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.refill()
	a.checkCost, a.checksPerDay = checkCost, checksPerDay
}

// forgive is for the first check, which no harvester can have again.
func (a *allowance) forgive() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.spent = 0
}

func (a *allowance) coversACheck() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.refill()
	return a.checkCost == 0 || a.spent+float64(a.checkCost) <= a.size()
}

// coversARecord keeps half for lists, since crawlers follow the links to records.
func (a *allowance) coversARecord() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.refill()
	return a.spent < a.size()/2
}
