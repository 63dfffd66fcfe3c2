package fetch

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sheaf-archive/sheaf/internal/wait"
)

// Attempts is how often a request is tried in all.
const Attempts = 4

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

// GaveUp adds the number of attempts to the error of the last one.
func GaveUp(err error) error { return fmt.Errorf("%w (tried %d times)", err, Attempts) }

// Backoff is the pause after so many failed attempts. It starts at Delay and
// grows fourfold.
func (f *Fetcher) Backoff(failures int) time.Duration {
	return min(f.Delay<<(2*(failures-1)), Patience)
}

// Retry calls attempt, which sends a request for url, until it succeeds, returns a
// permanent error, or has used up its attempts.
func (f *Fetcher) Retry(ctx context.Context, url string, attempt func() error) error {
	for n := 1; ; n++ {
		err := attempt()
		switch {
		case err != nil && ctx.Err() != nil:
			return ctx.Err()
		case err == nil || IsPermanent(err):
			return err
		case n == Attempts:
			return GaveUp(err)
		}
		pause := f.Backoff(n)
		f.Report(Event{URL: url, Retry: err, Pause: pause})
		if err := wait.For(ctx, pause); err != nil {
			return err
		}
	}
}
