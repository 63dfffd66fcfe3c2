// Package counting watches a stream that is read through a parser or a decoder, which
// tells neither how far it has read nor whether an error was the stream's or its own.
package counting

import (
	"errors"
	"io"
)

// A Reader counts the bytes that are read through it.
type Reader struct {
	From  io.Reader
	Count int64
	// Err is the last error of From, other than its end.
	Err error
}

func (r *Reader) Read(p []byte) (int, error) {
	n, err := r.From.Read(p)
	r.Count += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		r.Err = err
	}
	return n, err
}
