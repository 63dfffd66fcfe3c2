package plugins

import (
	"runtime"
	"runtime/metrics"
	"sync"
)

// A reservation of this size starts with the garbage of earlier ones collected.
const largeReservation = 8 << 20

// A collector keeps one large run's garbage from adding to the next one's memory.
// A collection that spans both counts both as live, and Go then lets the heap grow
// to twice that sum.
type collector struct {
	mu sync.Mutex
	// allocated is the process's total, in bytes, at the last collection.
	allocated uint64
}

// collect does nothing until a quarter of the live heap's size has been allocated
// anew. So its cost stays in proportion to Go's own, however large the process.
func (c *collector) collect() {
	c.mu.Lock()
	defer c.mu.Unlock()
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	allocated, live := samples[0].Value.Uint64(), samples[1].Value.Uint64()
	if allocated-c.allocated < max(2*largeReservation, live/4) {
		return
	}
	c.allocated = allocated
	runtime.GC()
}
