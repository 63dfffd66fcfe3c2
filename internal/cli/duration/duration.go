// Package duration reads lengths of time as people type them.
package duration

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// The units that package time lacks.
const (
	Day  = 24 * time.Hour
	Week = 7 * Day
)

var inWords = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?(ms|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)$`)

// Parse reads 90s, 1h30m, 2d or "4 weeks".
func Parse(text string) (time.Duration, error) {
	plain := strings.ToLower(strings.TrimSpace(text))
	// 3M is more likely months than minutes.
	if !strings.HasSuffix(text, "M") {
		if length, err := time.ParseDuration(plain); err == nil {
			return length, nil
		}
		if parts := inWords.FindStringSubmatch(plain); parts != nil {
			count, _ := strconv.ParseFloat(parts[1], 64) // they are digits
			if length := count * float64(unitOf(parts[2])); length < math.MaxInt64 {
				return time.Duration(length), nil
			}
		}
	}
	return 0, fmt.Errorf("%q is not a length of time; write it with a unit, like 5s, 20m, 6h, 2d or 4w", text)
}

func unitOf(name string) time.Duration {
	if name == "ms" {
		return time.Millisecond
	}
	return map[byte]time.Duration{'s': time.Second, 'm': time.Minute, 'h': time.Hour, 'd': Day, 'w': Week}[name[0]]
}

// Format writes what Parse reads, without units that are zero.
func Format(d time.Duration) string {
	switch {
	case d == 0:
		return "0"
	case d%Week == 0:
		return fmt.Sprintf("%dw", d/Week)
	case d%Day == 0:
		return fmt.Sprintf("%dd", d/Day)
	case d%time.Hour == 0:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d%time.Minute == 0:
		return strings.TrimSuffix(d.String(), "0s")
	}
	return d.String()
}

// InWords writes d in the largest unit that gives a whole number, or else in seconds.
func InWords(d time.Duration) string {
	count, name := d.Seconds(), "second"
	for i, unit := range []time.Duration{time.Minute, time.Hour, Day, Week} {
		if d%unit == 0 && d > 0 {
			count, name = float64(d/unit), []string{"minute", "hour", "day", "week"}[i]
		}
	}
	if count != 1 {
		name += "s"
	}
	return strconv.FormatFloat(count, 'f', -1, 64) + " " + name
}
