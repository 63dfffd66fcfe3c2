package scheduler

import (
	"context"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
)

// A Worker does what the scheduler hands out.
type Worker interface {
	// BeginVisit is called inside an update.
	BeginVisit(Origin) Planner
	// Checkpoint follows each job that ended without a Task. It is called outside
	// any update, so that a long run of such jobs can be written out.
	Checkpoint(ctx context.Context) error
}

// Origin is the subject of a visit.
type Origin struct {
	Name string
	// URL is its front page. It is empty if Name is no URL.
	URL *url.URL
	// Server is "" if the origin's name has no address.
	Server string
	// ReleaseServer lets other origins use the server, and ends the visit after its
	// running tasks. It is for a task that may take hours. Call it inside an update.
	ReleaseServer func()
}

// A Planner decides on the jobs of one visit. It is called inside an update.
type Planner interface {
	// Plan may be asked about the same item again, until that is removed from the
	// queue. running is the number of the visit's tasks that have not ended.
	Plan(item frontier.Item, running int) Plan
	EndVisit()
}

// An Action is what the scheduler is to do about an item.
type Action int

// The actions.
const (
	// Start runs the plan's Task as soon as it may.
	Start Action = iota
	// Continue goes on to the next item. The planner has removed this one.
	Continue
	// Wait asks again after a running task has ended.
	Wait
	// Postpone sets the origin aside until the frontier readmits it.
	Postpone
)

// A Plan is an Action and, for Start, what the scheduler must know of the task.
type Plan struct {
	Action    Action
	Task      Task
	NotBefore time.Time
	// IsExclusive keeps the visit's other tasks from running beside this one.
	IsExclusive bool
	// IsOffline says that the task makes no request, so neither the pace nor the limit on connections applies.
	IsOffline bool
	// IsBackground marks an offline task that takes long, so the visit goes on beside it.
	IsBackground bool
}

// A Task is the work for one item. It removes the item from the queue, unless
// that is to be planned again.
type Task interface {
	// Begin and End are called inside an update, before and after all its work.
	Begin()
	// Run returns an error only to stop the whole crawl. Otherwise it may leave some Processing to its caller.
	Run(ctx context.Context) (Processing, error)
	End()
}

// Processing is the work that the next request need not wait for, such as parsing and storing a response.
type Processing func(context.Context) error

// RunWhole runs a task, and then any Processing that it has left.
func RunWhole(ctx context.Context, t Task) error {
	process, err := t.Run(ctx)
	if process == nil {
		return err
	}
	return process(ctx)
}
