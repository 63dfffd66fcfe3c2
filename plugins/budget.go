package plugins

import (
	"context"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
)

// A semaphore cannot be resized, so this one is very large and each run takes
// the fraction of it that the current size implies.
const budgetUnits = 1 << 40

// A Budget bounds how much plugin work goes on at once, and how much memory it
// reserves: see [Resource.Reserve]. Work starts in the order in which it was asked
// for. Share one Budget in a process.
type Budget struct {
	units  *semaphore.Weighted
	memory *allowance

	mu     sync.Mutex
	limits []int
}

// NewBudget returns a Budget of half the cores, at least 1, until it is limited.
func NewBudget() *Budget {
	return &Budget{units: semaphore.NewWeighted(budgetUnits), memory: newAllowance()}
}

// Limit asks for a size of n, which must be positive, until lift is called. Of
// several limits the smallest holds. Work under way is not interrupted.
func (b *Budget) Limit(n int) (lift func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.limits = append(b.limits, n)
	return sync.OnceFunc(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		i := slices.Index(b.limits, n)
		b.limits = slices.Delete(b.limits, i, i+1)
	})
}

// Size returns the total weight that may run at once.
func (b *Budget) Size() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.limits) == 0 {
		return max(1, runtime.GOMAXPROCS(0)/2)
	}
	return max(1, slices.Min(b.limits))
}

// acquire waits for room. Work that outweighs the whole budget runs alone.
func (b *Budget) acquire(ctx context.Context, weight int) (release func(), err error) {
	size := b.Size()
	units := budgetUnits / int64(size) * int64(min(weight, size))
	if err := b.units.Acquire(ctx, units); err != nil {
		return nil, err
	}
	return func() { b.units.Release(units) }, nil
}

// A queue lets one of its waiters at a time go on to the next queue, and in the
// end to the budget. So whoever has many waiters gets no more than whoever has one.
type queue chan struct{}

func (b *Budget) acquireThrough(ctx context.Context, queues []queue, weight int) (release func(), err error) {
	if len(queues) == 0 {
		return b.acquire(ctx, weight)
	}
	select {
	case queues[0] <- struct{}{}:
		defer func() { <-queues[0] }()
		return b.acquireThrough(ctx, queues[1:], weight)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
