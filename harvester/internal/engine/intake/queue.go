package intake

import (
	"net/url"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
)

// Scheduler keeps encoded entries.
type Scheduler interface {
	Push(u *url.URL, priority frontier.Priority, urgent bool, entry []byte)
	Remove(frontier.Item)
}

// Progress counts the jobs that are done, and all that are known.
type Progress interface{ Advanced(done, total int) }

// A Queue adds and removes jobs, and keeps the progress in step.
type Queue struct {
	Scheduler Scheduler
	Progress  Progress
}

// Push queues an entry without asking admission.
func (q *Queue) Push(u *url.URL, entry job.Entry) {
	q.Scheduler.Push(u, entry.Priority(), entry.AdvancesOrigin(), entry.Encode())
	q.Progress.Advanced(0, 1)
}

// Remove takes a job out of the queue.
func (q *Queue) Remove(j *job.Job) {
	j.IsRemoved = true
	if j.IsOutOfTurn {
		return
	}
	q.Scheduler.Remove(j.Item)
	q.Progress.Advanced(1, 0)
}

// Requeue puts a job at the back of its queue, with any changes to its entry. The
// URL of a job that ran out of turn is still queued.
func (q *Queue) Requeue(j *job.Job) {
	if j.IsOutOfTurn {
		return
	}
	q.Remove(j)
	q.Push(j.Target, j.Entry)
}
