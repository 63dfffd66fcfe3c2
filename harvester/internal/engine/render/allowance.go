package render

import (
	"fmt"
	"sync"

	"github.com/sheaf-archive/sheaf/internal/archive/requestkey"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A page's time does not run while it waits for the pace, so these limits are what ends
// a page that polls, or that makes up URLs.
const (
	maxRequests = 1000
	// maxRepeats is for requests that differ only in a cache buster.
	maxRepeats = 3
	// maxSeries is for a script's requests that differ only in their numbers.
	maxSeries = 100
)

// An allowance counts the requests of one page that are new to the harvest.
type allowance struct {
	mu      *sync.Mutex
	made    map[string]struct{}
	repeats map[requestkey.LooseKey]int
	series  map[string]int
}

func newAllowance() allowance {
	return allowance{mu: &sync.Mutex{}, made: map[string]struct{}{}, repeats: map[requestkey.LooseKey]int{}, series: map[string]int{}}
}

// spend returns why a request is one too many, or nil. The same request costs only once.
func (a allowance) spend(r *request) error {
	identity := r.identity()
	loose := r.looseKey()
	shape := r.method + " " + weburl.Shape(r.url)
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, isMade := a.made[identity]; isMade {
		return nil
	}
	switch {
	case len(a.made) >= maxRequests:
		return fmt.Errorf("the page has made %d requests", maxRequests)
	case a.repeats[loose] >= maxRepeats:
		return fmt.Errorf("the page has made nearly the same request %d times", maxRepeats)
	case r.isForData() && a.series[shape] >= maxSeries:
		return fmt.Errorf("the page has made %d requests like it", maxSeries)
	}
	a.made[identity] = struct{}{}
	a.repeats[loose]++
	a.series[shape]++
	return nil
}
