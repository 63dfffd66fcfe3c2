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
	// kept is the size of the heap after the last collection that was started here.
	kept uint64
}

// collect does nothing until the heap has grown by a quarter. So its cost stays in proportion
// to Go's own, however large the process. What visitors allocate and Go has already collected
// does not count, since each collection delays them.
func (c *collector) collect() {
	c.mu.Lock()
	defer c.mu.Unlock()
	size := heapSize()
	c.kept = min(c.kept, size)
	if size-c.kept < max(2*largeReservation, c.kept/4) {
		return
	}
	runtime.GC()
	c.kept = heapSize()
}

// heapSize includes garbage.
func heapSize() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()
}
