package plugins

import (
	"sync"
	"time"
)

// A stopwatch measures the time that counts against a run's timeout.
type stopwatch struct {
	mu      sync.Mutex
	counted time.Duration
	since   time.Time // zero while it is paused
	// borrowed is work that was done for the run elsewhere. It is charged, and cannot time out.
	borrowed time.Duration
}

func (s *stopwatch) resume() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.since = time.Now()
}

func (s *stopwatch) pause() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counted += s.running()
	s.since = time.Time{}
}

func (s *stopwatch) deduct(rest time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counted -= rest
}

func (s *stopwatch) borrow(work time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.borrowed += work
}

// charged returns what the run would have taken alone.
func (s *stopwatch) charged() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return max(0, s.counted+s.running()+s.borrowed)
}

func (s *stopwatch) elapsed() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	return max(0, s.counted+s.running())
}

func (s *stopwatch) running() time.Duration {
	if s.since.IsZero() {
		return 0
	}
	return time.Since(s.since)
}
