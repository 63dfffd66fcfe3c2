package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sheaf-archive/sheaf/harvester/internal/browsers"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/store/outage"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

// The defaults of WorkerOptions.
const (
	DefaultJobs  = 16
	DefaultLease = 30 * time.Second
	DefaultTurn  = 10 * time.Minute
)

const maxJobs = 1000

// The reasons for which a worker joins again, under another name.
var (
	errGivenUp     = errors.New("this worker's heartbeats did not arrive in time, so other workers have taken over its batches")
	errNewSettings = errors.New("the cluster's settings have changed")
)

// WorkerOptions may be zero.
type WorkerOptions struct {
	// Jobs is how many batches of a broad harvest it crawls at once. It takes as
	// many again of chosen sites.
	Jobs int
	// Lease is how long after its last heartbeat its work and its servers go to others.
	Lease time.Duration
	// Turn is how long it works on a batch before it stores what it has. A kill loses that much.
	Turn time.Duration
	// Scratch is as in Options. It holds the WARC files of the running turns.
	Scratch string
	Log     *slog.Logger
	// Metrics, if not nil, gets the worker's.
	Metrics prometheus.Registerer
}

// Validate explains what is wrong with the options.
func (o WorkerOptions) Validate() error {
	switch {
	case o.Jobs < 0 || o.Jobs > maxJobs:
		return fmt.Errorf("--jobs %d is out of range; use 1 to %d", o.Jobs, maxJobs)
	case o.Lease != 0 && o.Lease < time.Second, o.Turn != 0 && o.Turn < time.Second:
		return errors.New("--lease and --turn cannot be shorter than a second")
	}
	return nil
}

func (o WorkerOptions) withDefaults() WorkerOptions {
	o.Jobs = cmp.Or(o.Jobs, DefaultJobs)
	o.Lease = cmp.Or(o.Lease, DefaultLease)
	o.Turn = cmp.Or(o.Turn, DefaultTurn)
	if o.Log == nil {
		o.Log = slog.New(slog.DiscardHandler)
	}
	if o.Metrics == nil {
		o.Metrics = prometheus.NewRegistry()
	}
	return o
}

// A worker is one call of Work.
type worker struct {
	options  WorkerOptions
	url      string
	pace     fetch.Pace
	browsers browsers.Shared
	metrics  *metrics

	mu      sync.Mutex
	figures WorkerFigures
	// lastWarned is when the figures' trouble was last logged.
	lastWarned time.Time
}

// Work does a cluster's jobs until ctx ends, and then stores what it has and leaves.
// Once it has reached the database, it waits for any service that is down.
func Work(ctx context.Context, url string, o WorkerOptions) error {
	if err := o.Validate(); err != nil {
		return err
	}
	o = o.withDefaults()
	w := &worker{options: o, url: url, metrics: newMetrics(o.Metrics)}
	hasConnected := false
	for ctx.Err() == nil {
		s, err := newSession(ctx, w)
		if err == nil {
			hasConnected = true
			err = s.run(ctx)
		}
		mustRejoin := errors.Is(err, errNotSetUp) || errors.Is(err, errGivenUp) || errors.Is(err, errNewSettings)
		if !mustRejoin && (!outage.Is(err) || !hasConnected) {
			return err
		}
		hasConnected = true // each of those errors came from the database
		w.warn(err)
		_ = wait.For(ctx, w.heartbeatInterval()) // the loop sees the error
	}
	return nil
}

func (w *worker) heartbeatInterval() time.Duration { return min(w.options.Lease/10, time.Second) }

// A warning is shown for so long, and is not logged again meanwhile.
const warningLifetime = time.Minute

func (w *worker) warn(err error) {
	w.metrics.troubles.Inc()
	w.mu.Lock()
	defer w.mu.Unlock()
	if err.Error() == w.figures.Trouble && time.Since(w.lastWarned) <= warningLifetime {
		return
	}
	w.figures.Trouble = err.Error()
	w.lastWarned = time.Now()
	w.options.Log.Warn("waiting", "cause", err)
}

// updateFigures returns the figures after the change.
func (w *worker) updateFigures(change func(*WorkerFigures)) WorkerFigures {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.figures)
	if time.Since(w.lastWarned) > warningLifetime {
		w.figures.Trouble = ""
	}
	return w.figures
}
