// Package wait pauses between requests for as long as a server asks.
package wait

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Busy reports whether a status means "ask again later".
func Busy(status int) bool {
	return status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable
}

// Transient reports whether a status tells of the server's trouble, and so
// says nothing about the resource.
func Transient(status int) bool {
	return status >= http.StatusInternalServerError || status == http.StatusRequestTimeout || Busy(status)
}

// RetryAfter returns the pause that a busy server's reply asks for, and
// whether it asks for one.
func RetryAfter(resp *http.Response) (time.Duration, bool) {
	if !Busy(resp.StatusCode) {
		return 0, false
	}
	value := strings.TrimSpace(resp.Header.Get("Retry-After"))
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second, true
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0, false
	}
	// The server's clock need not agree with ours.
	now, err := http.ParseTime(resp.Header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(until.Sub(now), 0), true
}

// For sleeps for d, or until ctx ends and then returns its error.
func For(ctx context.Context, d time.Duration) error {
	if d <= 0 {
		return ctx.Err()
	}
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
