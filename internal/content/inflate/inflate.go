// Package inflate reads compressed data of unknown origin without keeping it.
package inflate

import (
	"context"
	"errors"
	"io"
	"runtime"

	"github.com/klauspost/compress/zlib"
)

// A Drain is for one goroutine. Its zero value is ready.
type Drain struct {
	zlib   io.ReadCloser
	buffer []byte
}

// Zlib inflates a stream to w, and returns its length. It stops without an error
// once that has reached limit.
func (d *Drain) Zlib(ctx context.Context, w io.Writer, compressed io.Reader, limit int64) (size int64, err error) {
	if reusable, ok := d.zlib.(zlib.Resetter); ok {
		err = reusable.Reset(compressed, nil)
	} else {
		d.zlib, err = zlib.NewReader(compressed)
	}
	if err != nil {
		d.zlib = nil
		return 0, err
	}
	return d.Copy(ctx, w, d.zlib, limit)
}

// Copy is like Zlib for any decompressor. A few bytes of input can keep one busy
// for long, so it yields and looks at ctx as it goes.
func (d *Drain) Copy(ctx context.Context, w io.Writer, r io.Reader, limit int64) (size int64, err error) {
	if d.buffer == nil {
		d.buffer = make([]byte, 8<<10)
	}
	for size < limit && ctx.Err() == nil {
		n, readErr := r.Read(d.buffer)
		if _, err := w.Write(d.buffer[:n]); err != nil {
			return size, err
		}
		if size += int64(n); errors.Is(readErr, io.EOF) {
			return size, nil
		} else if readErr != nil {
			return size, readErr
		}
		if size>>16 != (size-int64(n))>>16 {
			runtime.Gosched()
		}
	}
	return size, ctx.Err()
}
