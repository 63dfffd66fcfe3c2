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
	errGivenUp     = errors.New("the others have not heard from this worker, and have taken its work")
	errNewSettings = errors.New("the cluster's settings have changed")
)

// WorkerOptions may be zero.
type WorkerOptions struct {
	// Jobs is how many batches of a broad harvest it crawls at once. It takes as
	// many again of chosen sites.
	Jobs int
	// Lease is how long after its last sign of life its work and its servers go to others.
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

// A worker is one call of Work.
type worker struct {
	WorkerOptions
	url     string
	pace    fetch.Pace
	metrics *metrics

	mu      sync.Mutex
	figures WorkerFigures
	// troubled is when the figures' trouble was last met.
	troubled time.Time
}

// Work does a cluster's jobs until ctx ends, and then stores what it has and leaves.
// Once it has reached the database, it waits for any service that is down.
func Work(ctx context.Context, url string, o WorkerOptions) error {
	if err := o.Validate(); err != nil {
		return err
	}
	o.Jobs, o.Lease, o.Turn, o.Log = cmp.Or(o.Jobs, DefaultJobs), cmp.Or(o.Lease, DefaultLease), cmp.Or(o.Turn, DefaultTurn), cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	w := &worker{WorkerOptions: o, url: url, metrics: newMetrics(cmp.Or(o.Metrics, prometheus.Registerer(prometheus.NewRegistry())))}
	for hasConnected := false; ctx.Err() == nil; hasConnected = true {
		s, err := w.connect(ctx)
		if err == nil {
			hasConnected, err = true, s.run(ctx)
		}
		passes := outage.Is(err) && hasConnected || errors.Is(err, errNotSetUp) || errors.Is(err, errGivenUp) || errors.Is(err, errNewSettings)
		if !passes {
			return err
		}
		w.complain(err)
		_ = wait.For(ctx, w.beat()) // seen above
	}
	return nil
}

func (w *worker) beat() time.Duration { return min(w.Lease/10, time.Second) }

// A trouble is shown for so long, and is not logged again meanwhile.
const troubleMemory = time.Minute

func (w *worker) complain(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.metrics.troubles.Inc(); err.Error() != w.figures.Trouble || time.Since(w.troubled) > troubleMemory {
		w.figures.Trouble, w.troubled = err.Error(), time.Now()
		w.Log.Warn("waiting", "cause", err)
	}
}

// count changes the figures, and returns them.
func (w *worker) count(change func(*WorkerFigures)) WorkerFigures {
	w.mu.Lock()
	defer w.mu.Unlock()
	if change(&w.figures); time.Since(w.troubled) > troubleMemory {
		w.figures.Trouble = ""
	}
	return w.figures
}
