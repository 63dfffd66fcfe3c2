package describer

import (
	"errors"
	"sync"

	"github.com/sheaf-archive/sheaf/internal/archive/captures"
)

// A tally keeps the totals, and tells the caller of them. It may be shared between goroutines.
type tally struct {
	advanced func(Totals)
	damaged  func(captures.Damage)

	mu     sync.Mutex
	totals Totals
}

// Plus returns the sum of two totals.
func (t Totals) Plus(more Totals) Totals {
	t.Captures += more.Captures
	t.Described += more.Described
	t.Failed += more.Failed
	t.Damaged += more.Damaged
	t.Unresolved += more.Unresolved
	t.Deferred += more.Deferred
	return t
}

func (t *tally) add(more Totals) Totals {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.totals = t.totals.Plus(more)
	if t.advanced != nil && more != (Totals{}) {
		t.advanced(t.totals)
	}
	return t.totals
}

// skip counts captures that cannot be read. It returns any other error.
func (t *tally) skip(e captures.Entry, count int, cause error) error {
	if errors.Is(cause, captures.ErrNoOriginal) {
		t.add(Totals{Captures: count, Unresolved: count})
		return nil
	}
	if !errors.Is(cause, captures.ErrDamaged) {
		return cause
	}
	t.add(Totals{Captures: count, Damaged: count})
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.damaged != nil {
		t.damaged(captures.Damage{File: e.WARC, Offset: e.Offset, URL: e.URL, Reason: cause.Error()})
	}
	return nil
}
