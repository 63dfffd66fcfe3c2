// Package date reads a day or a time as people type it.
package date

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// The order of day and month in such a date differs between countries.
var yearLast = regexp.MustCompile(`^\d{1,2}[./-]\d{1,2}[./-]\d{2}(?:\d{2})?$`)

// A Date is a whole day in UTC, or one second. Its zero value is no date.
type Date struct {
	first time.Time
	isDay bool
}

// Parse takes the spellings that can mean only one date. A time without a zone is in UTC.
func Parse(text string) (Date, error) {
	plain := strings.ToUpper(strings.Join(strings.Fields(strings.ReplaceAll(text, ",", " ")), " "))
	for _, layout := range []string{"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2 2006", "January 2 2006"} {
		if t, err := time.Parse(layout, plain); err == nil && t.Year() > 1 {
			return Date{first: t, isDay: true}, nil
		}
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", "20060102150405"} {
		if t, err := time.Parse(layout, strings.Replace(plain, " ", "T", 1)); err == nil && t.Year() > 1 {
			return Date{first: t.UTC().Truncate(time.Second)}, nil
		}
	}
	if yearLast.MatchString(plain) {
		return Date{}, fmt.Errorf("%q does not say which is the day and which the month; write it like 2030-01-31", text)
	}
	return Date{}, fmt.Errorf("%q is not a date; write it like 2030-01-31 or 2030-01-31T09:30:00Z", text)
}

// IsZero reports whether d is no date.
func (d Date) IsZero() bool { return d.first.IsZero() }

// First returns the moment at which d begins, or zero for no date.
func (d Date) First() time.Time { return d.first }

// Last returns the last microsecond of d, or zero for no date.
func (d Date) Last() time.Time {
	switch {
	case d.IsZero():
		return time.Time{}
	case d.isDay:
		return d.first.Add(24*time.Hour - time.Microsecond)
	}
	return d.first.Add(time.Second - time.Microsecond)
}

func (d Date) String() string {
	if d.isDay {
		return d.first.Format(time.DateOnly)
	}
	return d.first.Format(time.RFC3339)
}
