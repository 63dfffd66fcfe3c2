// Package keepalive keeps a client from timing out while its reply is being prepared.
//
// Clients and proxies give up on silence, not on a slow reply, and XML allows
// white space between elements. So a waiting reply sends some now and then.
package keepalive

import (
	"strings"
	"sync"
	"time"
)

const (
	// Delay is the time before the first beat. Until then a reply can still get another status.
	Delay    = 12 * time.Second
	interval = 5 * time.Second
)

// Padding follows the beginning of a reply, since filters hold back a very short one.
var Padding = strings.Repeat(" ", 1024) + "\n"

// A Timer calls a function that writes to a reply, but only while the reply's
// own goroutine is waiting for something else.
type Timer struct {
	mu      sync.Mutex // held by the reply's goroutine unless it waits
	timer   *time.Timer
	stopped bool
}

// Start returns a Timer, which must be stopped before the reply ends.
func Start(beat func()) *Timer {
	t := &Timer{}
	t.mu.Lock()
	t.timer = time.AfterFunc(Delay, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if !t.stopped {
			beat()
			t.timer.Reset(interval)
		}
	})
	return t
}

// Waiting runs a function that does not touch the reply. Beats may come meanwhile.
func (t *Timer) Waiting(wait func()) {
	t.mu.Unlock()
	defer t.mu.Lock()
	wait()
}

// Writing lets a function inside Waiting touch the reply.
func (t *Timer) Writing(write func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	write()
}

// Stop ends the beats.
func (t *Timer) Stop() {
	t.stopped = true
	t.timer.Stop()
	t.mu.Unlock()
}
