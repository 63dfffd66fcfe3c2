package fetch

import (
	"errors"
	"fmt"
	"io"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
)

// The limits on one resource.
var (
	ErrTooLarge = errors.New("too large")
	ErrTooSlow  = errors.New("too slow")
)

type limitError struct {
	kind        error
	limit, flag string
}

func (e limitError) Error() string { return "over the limit of " + e.limit + " set by " + e.flag }
func (e limitError) Unwrap() error { return e.kind }

// CauseOf returns the limit or guard behind an error, or "" for a plain failure.
func CauseOf(err error) crawllog.Cause {
	switch {
	case errors.Is(err, ErrTooLarge):
		return crawllog.CauseTooLarge
	case errors.Is(err, ErrTooSlow):
		return crawllog.CauseTooSlow
	case errors.Is(err, ErrPrivateAddress):
		return crawllog.CauseGuard
	case errors.Is(err, ErrBlocked):
		return crawllog.CauseBlocked
	}
	return ""
}

func tooLarge(limit int64) error {
	return Permanent(limitError{ErrTooLarge, bytesize.Format(limit), "--max-file-size"})
}

// CheckSize returns ErrTooLarge for a resource that is too large to take.
func (f *Fetcher) CheckSize(size int64) error {
	if f.MaxSize > 0 && size > f.MaxSize {
		return fmt.Errorf("its %s are %w", bytesize.Format(size), tooLarge(f.MaxSize))
	}
	return nil
}

// Limited returns a writer to w that fails once a resource is too large.
func (f *Fetcher) Limited(w io.Writer) io.Writer { return &limitedWriter{limit: f.MaxSize, to: w} }

type limitedWriter struct {
	to          io.Writer
	size, limit int64
}

func (l *limitedWriter) Write(p []byte) (int, error) {
	l.size += int64(len(p))
	if l.limit > 0 && l.size > l.limit {
		return 0, tooLarge(l.limit)
	}
	return l.to.Write(p)
}
