package filestore

import (
	"context"
	"errors"
	"io"
	"slices"
)

// The first request to a Store is for firstRange bytes. While the reader goes on
// in sequence, each request is larger, up to largestRange.
const (
	firstRange   = 32 << 10
	largestRange = 8 << 20
)

// lookBack bytes stay in the buffer, because a buffered reader goes past the end
// of its record and then comes back for the next.
const lookBack = 256 << 10

// An Attempt calls try, and may call it again while a service is down.
type Attempt func(ctx context.Context, try func(context.Context) error) error

// OpenStored returns a reader of a Store's file, for one goroutine.
func OpenStored(ctx context.Context, store Store, name string) io.ReaderAt {
	return &rangeReader{store: store, name: name, attempt: func(try func(context.Context) error) error { return try(ctx) }}
}

// A rangeReader reads a Store's file through a buffer of one range.
type rangeReader struct {
	store   Store
	name    string
	attempt func(try func(context.Context) error) error

	buffer []byte
	start  int64 // the buffer's offset in the file
	atEOF  bool  // the buffer ends where the file does
}

func (r *rangeReader) Name() string { return r.store.Locate(r.name) }

func (r *rangeReader) Close() error { return nil }

func (r *rangeReader) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) && err == nil {
		at := offset + int64(n)
		end := r.start + int64(len(r.buffer))
		switch {
		case r.start <= at && at < end:
			n += copy(p[n:], r.buffer[at-r.start:])
		case at >= end && r.atEOF:
			err = io.EOF
		case at == end:
			size := min(max(4*len(r.buffer), firstRange), largestRange)
			err = r.fetch(at, size, min(len(r.buffer), lookBack))
		default:
			err = r.fetch(at, firstRange, 0)
		}
	}
	return n, err
}

// fetch fills the buffer with its last keep bytes, followed by size bytes from offset.
func (r *rangeReader) fetch(offset int64, size, keep int) error {
	r.buffer = append(r.buffer[:0], r.buffer[len(r.buffer)-keep:]...)
	r.buffer = slices.Grow(r.buffer, size)
	r.start = offset - int64(keep)
	return r.attempt(func(ctx context.Context) error {
		n, err := r.store.ReadAt(ctx, r.name, r.buffer[keep:keep+size], offset)
		r.buffer = r.buffer[:keep+n]
		r.atEOF = errors.Is(err, io.EOF)
		if r.atEOF {
			return nil
		}
		return err
	})
}
