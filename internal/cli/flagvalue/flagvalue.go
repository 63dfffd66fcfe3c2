// Package flagvalue has the kinds of flag that pflag lacks.
package flagvalue

import (
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/cli/duration"
)

type value[T comparable] struct {
	to     *T
	kind   string
	parse  func(string) (T, error)
	format func(T) string
}

func (v value[T]) Type() string { return v.kind }

// String is empty for zero, which help then does not show as a default.
func (v value[T]) String() string {
	if *v.to == *new(T) {
		return ""
	}
	return v.format(*v.to)
}

func (v value[T]) Set(text string) (err error) {
	*v.to, err = v.parse(text)
	return err
}

// Size reads 10MB or 10MiB, or 0 for none.
func Size(to *int64) pflag.Value {
	return value[int64]{to, "SIZE", func(text string) (int64, error) {
		if text == "0" {
			return 0, nil
		}
		return bytesize.Parse(text)
	}, bytesize.Format}
}

// Duration also reads days and weeks.
func Duration(to *time.Duration) pflag.Value {
	return value[time.Duration]{to, "DURATION", duration.Parse, duration.Format}
}

// Date reads a date with parse.
func Date[T interface {
	comparable
	fmt.Stringer
}](to *T, parse func(string) (T, error)) pflag.Value {
	return value[T]{to, "DATE", parse, T.String}
}
