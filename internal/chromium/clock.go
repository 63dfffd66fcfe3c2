package chromium

import (
	"context"
	"sync/atomic"
	"time"
)

// A clock measures the time that counts against a page.
type clock struct {
	elapsed atomic.Int64
}

func (c *clock) now() time.Duration { return time.Duration(c.elapsed.Load()) }

// runUntil advances the clock, except while it is stopped. It reports whether it reached the limit before ctx ended.
func (c *clock) runUntil(ctx context.Context, limit time.Duration, isStopped func() bool) bool {
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	last := time.Now()
	for c.now() < limit {
		select {
		case <-ctx.Done():
			return false
		case <-ticker.C:
		}
		now := time.Now()
		if !isStopped() {
			c.elapsed.Add(int64(now.Sub(last)))
		}
		last = now
	}
	return true
}
