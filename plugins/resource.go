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
	// ContentType is the header that the site sent, with any parameters.
	ContentType string
	// Extension is that of the file's name, with its dot, or empty.
	Extension string

	common *common
}

// common is what the plugins that run on one resource have in common.
type common struct {
	peers  []Plugin
	values sync.Map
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

// Once lets the plugins that run on r share a value, one for each type T. An
// error is not remembered, since it may be the first caller's time-out.
func Once[T any](r *Resource, compute func() (T, error)) (T, error) {
	if r.common == nil {
		return compute()
	}
	key := (*T)(nil)
	if known, found := r.common.values.Load(key); found {
		value, _ := known.(T)
		return value, nil
	}
	value, err := compute()
	if err == nil {
		r.common.values.Store(key, value)
	}
	return value, err
}

// A plugin gives way after each this many bytes that it reads: a fraction of a
// millisecond's work.
const giveWayEvery = 32 << 10

// pacedReader is how a Runner keeps hold of a plugin that it cannot interrupt.
type pacedReader struct {
	ctx     context.Context
	content io.ReaderAt
	giveWay func(context.Context) time.Duration
	read    atomic.Int64
	rested  atomic.Int64 // a time.Duration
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
			r.rested.Add(int64(r.giveWay(r.ctx)))
		}
	}
	return total, err
}
