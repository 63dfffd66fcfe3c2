package pipeline

import (
	"context"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/host"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/scheduler"
)

// A task charges its job to the quotas before it runs, so that jobs which run side
// by side cannot pass a limit together.
type task struct {
	job       *job.Job
	host      *host.Host
	handler   Handler
	quotas    *admission.Quotas
	isCharged bool
	// The task has key in inFlight while it runs, unless that is nil.
	inFlight InFlight
	key      frontier.Key
}

func (d *Dispatcher) newTask(j *job.Job, h *host.Host, handler Handler) *task {
	t := &task{job: j, host: h, handler: handler, quotas: d.Quotas, isCharged: j.CountsTowardsQuota(), key: j.Key}
	// One that runs out of turn has claimed its key already.
	if j.Kind == job.Fetch && !j.IsOutOfTurn {
		t.inFlight = d.InFlight
	}
	return t
}

func (d *Dispatcher) robotsTask(j *job.Job, h *host.Host) *task {
	return &task{job: j, host: h, handler: d.Robots, inFlight: d.InFlight, key: robotsKey(h)}
}

func (t *task) Begin() {
	t.inFlight.begin(t.key)
	if t.isCharged {
		t.quotas.Charge(t.job.Target, 1, 0)
	}
}

func (t *task) Run(ctx context.Context) (scheduler.Processing, error) {
	err := t.handler.Handle(ctx, t.job, t.host)
	return t.job.Process, err
}

func (t *task) End() {
	t.inFlight.end(t.key)
	if t.isCharged && !t.job.IsRemoved {
		t.quotas.Charge(t.job.Target, -1, 0) // it is charged again when it is next tried
	}
}
