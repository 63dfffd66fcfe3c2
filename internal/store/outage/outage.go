// Package outage tells the failures of a service that pass by themselves from
// those that do not, and waits for the former.
package outage

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sheaf-archive/sheaf/internal/wait"
)

const firstPause, longestPause = 100 * time.Millisecond, 2 * time.Second

// An Error says that a service is down, or too busy.
type Error struct {
	Service string
	Cause   error
}

func (e *Error) Error() string { return fmt.Sprintf("%s is not available: %v", e.Service, e.Cause) }

func (e *Error) Unwrap() error { return e.Cause }

// Is reports whether an error has an *Error in it.
func Is(err error) bool {
	_, is := errors.AsType[*Error](err)
	return is
}

// Await repeats an attempt until it meets no outage, or ctx ends. It tells
// waiting of the first outage that it waits for.
func Await(ctx context.Context, waiting func(error), attempt func() error) error {
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := attempt()
		if !Is(err) || ctx.Err() != nil {
			return err
		} else if pause == firstPause {
			waiting(err)
		}
		if wait.For(ctx, pause) != nil {
			return err
		}
	}
}
