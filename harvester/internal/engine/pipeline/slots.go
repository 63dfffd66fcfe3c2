package pipeline

import (
	"runtime"
	"sync"
)

const slotsPerCore = 8

// WorkSlots bound the responses that are being worked on. With thousands, each would
// wait for the frontier's lock again and again, and find the processor's caches cold.
type WorkSlots chan struct{}

// NewWorkSlots returns some for each core.
func NewWorkSlots() WorkSlots { return make(WorkSlots, slotsPerCore*runtime.GOMAXPROCS(0)) }

// acquire returns a function that may be called twice. Call it before any further request.
func (s WorkSlots) acquire() (release func()) {
	s <- struct{}{}
	return sync.OnceFunc(func() { <-s })
}
