package plugins

import (
	"context"
	"crypto/sha256"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// Resource is the bytes to describe. It has no name, since equal files must
// get equal descriptions.
type Resource struct {
	Content io.ReaderAt
	Size    int64
	SHA256  [sha256.Size]byte
	// SHA256Time is how long it took to work out SHA256, if that was measured.
	SHA256Time time.Duration
	// ContentType is the header that the site sent, with any parameters.
	ContentType string
	// Extension is that of the file's name, with its dot, or empty.
	Extension string

	common *common
	holder *holder
}

// common is what the plugins that run on one resource have in common.
type common struct {
	peers  []Plugin
	values sync.Map // of sharedValue
	// finished is guarded by the allowance's mutex.
	finished bool
}

type sharedValue struct {
	value any
	took  time.Duration
	// reservation is nil for a small value.
	reservation *reservation
}

// Open returns a new reader at the start of the bytes.
func (r *Resource) Open() *io.SectionReader { return io.NewSectionReader(r.Content, 0, r.Size) }

// Peers returns the plugins that are about to run on r, the caller among them.
func (r *Resource) Peers() []Plugin {
	if r.common == nil {
		return nil
	}
	return r.common.peers
}

// Charge corrects the time that is reported for a run. It is positive for work that
// was done for the plugin elsewhere, and negative for work that it did for others,
// which then does not count against its timeout either.
func (r *Resource) Charge(work time.Duration) {
	switch {
	case r.holder == nil:
	case work < 0:
		r.holder.stopwatch.deduct(-work)
	default:
		r.holder.stopwatch.borrow(work)
	}
}

// Once lets the plugins that run on r share a value, one for each type T. An
// error is not remembered, since it may be the first caller's time-out.
// Every plugin that uses the value is charged the time that it took.
//
// If compute calls [Resource.Reserve], the reservation lasts as long as the value.
// Between runs, such a value is dropped if anyone needs the memory, and the next
// caller computes it again.
func Once[T any](r *Resource, compute func() (T, error)) (T, error) {
	if r.holder == nil {
		return compute()
	}
	key := (*T)(nil)
	stored, _ := r.common.values.Load(key)
	if known, found := stored.(sharedValue); found && (known.reservation == nil || r.holder.join(known.reservation)) {
		if _, hasPaid := r.holder.paid.LoadOrStore(key, true); !hasPaid {
			r.Charge(known.took)
		}
		value, _ := known.value.(T)
		return value, nil
	}
	earlier, began := r.holder.latest(), r.holder.stopwatch.elapsed()
	value, err := compute()
	if err != nil {
		return value, err
	}
	r.holder.paid.Store(key, true)
	shared := sharedValue{value: value, took: max(0, r.holder.stopwatch.elapsed()-began)}
	if latest := r.holder.latest(); latest != earlier {
		shared.reservation = latest
	}
	r.holder.share(key, shared)
	return value, nil
}

// A plugin gives way after each this many bytes that it reads: a fraction of a
// millisecond's work.
const giveWayEvery = 32 << 10

// pacedReader is how a Runner keeps hold of a plugin that it cannot interrupt.
type pacedReader struct {
	ctx       context.Context
	content   io.ReaderAt
	giveWay   func(context.Context) time.Duration
	read      atomic.Int64
	stopwatch *stopwatch
}

func (r *pacedReader) ReadAt(p []byte, offset int64) (total int, err error) {
	for total < len(p) && err == nil {
		if err := r.ctx.Err(); err != nil {
			return total, err
		}
		var n int
		n, err = r.content.ReadAt(p[total:min(len(p), total+giveWayEvery)], offset+int64(total))
		total += n
		if read := r.read.Add(int64(n)); r.giveWay != nil && read/giveWayEvery != (read-int64(n))/giveWayEvery {
			r.stopwatch.deduct(r.giveWay(r.ctx))
		}
	}
	return total, err
}
