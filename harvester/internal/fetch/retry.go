package fetch

import (
	"context"
	"errors"
	"fmt"

	"github.com/sheaf-archive/sheaf/internal/wait"
)

const attempts = 4

type permanentError struct{ error }

func (p permanentError) Unwrap() error { return p.error }

// Permanent marks an error that another attempt would only repeat.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return permanentError{err}
}

// IsPermanent reports whether err has been marked so.
func IsPermanent(err error) bool {
	_, marked := errors.AsType[permanentError](err)
	return marked
}

// Retry calls attempt, which asks something of url, until it succeeds or fails
// for good. The pauses start at Delay and grow fourfold.
func (f *Fetcher) Retry(ctx context.Context, url string, attempt func() error) error {
	for n, pause := 1, f.Delay; ; n, pause = n+1, min(4*pause, patience) {
		err := attempt()
		switch {
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		case err == nil || IsPermanent(err):
			return err
		case n == attempts:
			return fmt.Errorf("%w (tried %d times)", err, attempts)
		}
		f.Report(Event{URL: url, Retry: err, Pause: pause})
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
	}
}
