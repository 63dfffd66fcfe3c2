package plugins

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
)

// MaxMemory is how many bytes all the runs under a [Budget] may have reserved at
// once. With its garbage, that much takes twice as much from the system.
const MaxMemory = 48 << 20

// ErrTooMuchMemory means that a plugin asked for more than MaxMemory.
var ErrTooMuchMemory = errors.New("it would take more than the 48 MiB of memory that plugins share")

// Reserve waits until the run may hold a number of bytes. Call it before taking
// more than a few hundred KiB. The wait does not count against the timeout.
//
// The reservation ends with the run, or with the run's next call of Reserve: a
// run that kept memory while it waited for more could deadlock with another. So
// before calling it again, let go of all that the last call was for, and of any
// value from [Once] that has a reservation. Reserving 0 bytes only lets go.
func (r *Resource) Reserve(ctx context.Context, bytes int64) error {
	if bytes > MaxMemory {
		return ErrTooMuchMemory
	}
	if r.holder == nil {
		return nil
	}
	return r.holder.reserve(ctx, bytes)
}

// An allowance is the memory of a Budget.
//
// A run keeps its share of the processor while it waits here. That is safe since
// whenever one waits, only plugins that are at work hold memory: shared values
// that no run is using are dropped, and computed again if they are wanted.
type allowance struct {
	bytes   *semaphore.Weighted
	garbage collector

	// mu also guards the fields of every reservation and holder.
	mu      sync.Mutex
	waiting int
	idle    map[*reservation]struct{}
}

func newAllowance() *allowance {
	return &allowance{bytes: semaphore.NewWeighted(MaxMemory), idle: map[*reservation]struct{}{}}
}

// A reservation is in use while it has holders, and then idle while it has values.
type reservation struct {
	bytes   int64
	holders int
	freed   bool
	// keys are those of the values in common that it pays for.
	keys   []any
	common *common
}

func (a *allowance) acquire(ctx context.Context, bytes int64) error {
	if a.bytes.TryAcquire(bytes) {
		return nil
	}
	a.mu.Lock()
	a.waiting++
	for idle := range a.idle {
		a.free(idle)
	}
	a.mu.Unlock()

	err := a.bytes.Acquire(ctx, bytes)

	a.mu.Lock()
	defer a.mu.Unlock()
	a.waiting--
	return err
}

// free needs a.mu.
func (a *allowance) free(r *reservation) {
	for _, key := range r.keys {
		r.common.values.Delete(key)
	}
	r.freed = true
	delete(a.idle, r)
	a.bytes.Release(r.bytes)
}

// finish frees the values of a resource that has been described.
func (a *allowance) finish(c *common) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c.finished = true
	for idle := range a.idle {
		if idle.common == c {
			a.free(idle)
		}
	}
}

// A holder is one run's part in the allowance.
type holder struct {
	allowance *allowance
	common    *common
	stopwatch *stopwatch
	held      []*reservation
	// paid has the keys of the shared values that the run has been charged for.
	paid sync.Map
}

func (h *holder) reserve(ctx context.Context, bytes int64) error {
	h.release()
	if bytes <= 0 {
		return nil
	}
	h.stopwatch.pause()
	defer h.stopwatch.resume()
	if err := h.allowance.acquire(ctx, bytes); err != nil {
		return err
	}
	if bytes >= largeReservation {
		h.allowance.garbage.collect()
	}
	h.join(&reservation{bytes: bytes, common: h.common})
	return nil
}

// join keeps a reservation from being freed, and reports whether it was in time.
func (h *holder) join(r *reservation) bool {
	h.allowance.mu.Lock()
	defer h.allowance.mu.Unlock()
	if r.freed {
		return false
	}
	if !slices.Contains(h.held, r) {
		r.holders++
		h.held = append(h.held, r)
		delete(h.allowance.idle, r)
	}
	return true
}

func (h *holder) release() {
	a := h.allowance
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, r := range h.held {
		r.holders--
		switch {
		case r.holders > 0:
		case len(r.keys) > 0 && a.waiting == 0 && !r.common.finished:
			a.idle[r] = struct{}{}
		default:
			a.free(r)
		}
	}
	h.held = nil
}

// latest returns the reservation that the run has made or joined last, or nil.
func (h *holder) latest() *reservation {
	h.allowance.mu.Lock()
	defer h.allowance.mu.Unlock()
	if len(h.held) == 0 {
		return nil
	}
	return h.held[len(h.held)-1]
}

// share offers a value to the other runs, for as long as any reservation of it lasts.
func (h *holder) share(key any, value sharedValue) {
	h.allowance.mu.Lock()
	defer h.allowance.mu.Unlock()
	if r := value.reservation; r != nil {
		if r.freed {
			return
		}
		r.keys = append(r.keys, key)
	}
	h.common.values.Store(key, value)
}
