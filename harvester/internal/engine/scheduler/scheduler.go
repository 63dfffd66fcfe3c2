// Package scheduler decides which origin and which of its jobs come next.
//
// It works in visits. A visit takes the jobs of one origin in order, until the
// origin must pause or others have waited long enough. What a job is, and how it
// is done, is the Worker's business.
//
// The scheduler owns the frontier and its lock. Other stages read or change the
// frontier only inside an update: a function given to [Scheduler.Update], or a
// call from the scheduler that says so. A commit never splits an update.
package scheduler

import (
	"context"
	"net/url"
	"runtime"
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// With more than one, a core has work while a task waits for the lock or the disk.
const offlineTasksPerCore = 2

// Options configure a Scheduler.
type Options struct {
	// MaxVisits is how many origins are visited at a time.
	MaxVisits int
	// Connections is how many requests one visit, and how many visits one server, may have at once.
	Connections int
	// MaxBackground is how many background tasks one visit may have at once. It is at least 1.
	MaxBackground int
	// Delay is the usual pause between requests to one server.
	Delay time.Duration
	// LongVisits suits a crawl of very many origins. One that goes to the back of
	// such a line loses its connection and its place in every cache.
	LongVisits bool
	Pace       Pace
	// IsDraining, if not nil, reports whether Run should start no more jobs.
	IsDraining func() bool
}

// Pace tells when requests may be made.
type Pace interface {
	// Server names the machine behind a URL.
	Server(ctx context.Context, u *url.URL) (string, error)
	// Ready returns from when u's host, and the given server, may be asked again.
	Ready(u *url.URL, server string) (forHost, forServer time.Time)
}

// A Scheduler hands out the jobs of one frontier.
type Scheduler struct {
	options Options
	// maxTasks lets a visit's offline tasks use every core.
	maxTasks int
	wake     chan struct{}

	// mu guards the rest. It is taken before any lock of the archive.
	mu       sync.Mutex
	frontier *frontier.Frontier
	servers  *servers
	visits   int
}

// New returns a Scheduler that continues with whatever the frontier holds.
func New(f *frontier.Frontier, options Options) *Scheduler {
	if options.IsDraining == nil {
		options.IsDraining = func() bool { return false }
	}
	options.MaxBackground = max(options.MaxBackground, 1)
	return &Scheduler{
		options:  options,
		maxTasks: max(options.Connections, offlineTasksPerCore*runtime.GOMAXPROCS(0)),
		wake:     make(chan struct{}, 1),
		frontier: f,
		servers:  newServers(f.Origins, options.Connections),
	}
}

// Update runs change with the frontier locked. It must not wait for the network.
func (s *Scheduler) Update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
}

// Commit calls first, and commits the frontier only if that succeeds. No update
// comes between the two.
func (s *Scheduler) Commit(first func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := first(); err != nil {
		return err
	}
	return s.frontier.Commit()
}

// Push queues an entry for a URL's origin. Call it inside an update.
func (s *Scheduler) Push(u *url.URL, priority frontier.Priority, urgent bool, entry []byte) {
	at := frontier.Position{Priority: priority, Urgent: urgent}
	if s.frontier.Origins.HasRanks() {
		at.Rank = s.frontier.Origins.Rank(weburl.Domain(u.Hostname()))
	}
	s.frontier.Queue.Push(weburl.Origin(u), at, entry)
	s.Wake()
}

// Remove takes an item out of the queue. Call it inside an update.
func (s *Scheduler) Remove(item frontier.Item) { s.frontier.Queue.Remove(item) }

// Visits returns the number under way. Call it inside an update.
func (s *Scheduler) Visits() int { return s.visits }

// Wake makes Run look again for work, and at Options.IsDraining.
func (s *Scheduler) Wake() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Run visits origins until none is waiting, or it has drained. It stops early at
// the end of ctx or at a worker's first error, and returns that cause.
func (s *Scheduler) Run(ctx context.Context, worker Worker) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	var running sync.WaitGroup
	defer running.Wait()

	start := func(origin string) {
		v := newVisit(s, worker, origin, abort)
		running.Go(func() { v.run(ctx) })
	}
	for ctx.Err() == nil {
		nextDue, isDone := s.startVisits(start)
		if isDone {
			return nil
		}
		select {
		case <-s.wake:
		case <-nextDue:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// startVisits returns a timer for the next origin, if that is what there is to wait for.
func (s *Scheduler) startVisits(start func(origin string)) (nextDue <-chan time.Time, isDone bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.visits < s.options.MaxVisits {
		origin, due, found := s.frontier.Origins.Next()
		if !found || s.options.IsDraining() {
			return nil, s.visits == 0
		}
		if pause := time.Until(due); pause > 0 {
			return time.After(pause), false
		}
		s.visits++
		s.frontier.Origins.Visit(origin)
		start(origin)
	}
	return nil, false
}

// hasOriginWaitingForAVisit reports whether one is due, and kept out by MaxVisits.
func (s *Scheduler) hasOriginWaitingForAVisit(now time.Time) bool {
	_, due, found := s.frontier.Origins.Next()
	return found && due.Before(now) && s.visits >= s.options.MaxVisits
}
