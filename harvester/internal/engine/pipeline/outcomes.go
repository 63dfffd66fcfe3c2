package pipeline

import (
	"time"

	"github.com/sheaf-archive/sheaf/harvester/internal/engine/admission"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/frontier"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/intake"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/job"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/storage"
	"github.com/sheaf-archive/sheaf/harvester/internal/fetch"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// A Reporter is told of each job that ends with a fate.
type Reporter interface{ Report(*job.Job) }

// Outcomes are the ways in which a job leaves the queue. Call them inside an update.
type Outcomes struct {
	Queue     *intake.Queue
	Seeds     *intake.Seeds
	Log       *storage.Log
	Quotas    *admission.Quotas
	Marks     admission.Marks
	Progress  frontier.Progress
	Reporters []Reporter
	// MarksSettled is for a crawl in which a browser may ask for URLs out of turn.
	MarksSettled bool
	// Backoff is the pause after so many failed attempts.
	Backoff func(failures int) time.Duration
}

// Finish ends a job whose line is in the crawl log.
func (o *Outcomes) Finish(j *job.Job) {
	for _, reporter := range o.Reporters {
		reporter.Report(j)
	}
	if j.Seed && hasReachedServer(j.Log) {
		o.Progress.SeedsReached.Add(1)
	}
	o.Progress.Settled.Add(1)
	o.Queue.Remove(j)
	if o.MarksSettled && j.Kind == job.Fetch {
		o.markSettled(j)
	}
	if j.HasTwin && j.Target != nil {
		o.Seeds.AddTwin(j.Target, j.Log.Status != 0)
	}
}

func (o *Outcomes) markSettled(j *job.Job) {
	mark := o.Marks.Mark(j.Key) | frontier.Settled
	if j.Log.Status != 0 && j.Log.Fate != crawllog.FateLeftOut && j.Log.Fate != crawllog.FateTruncated {
		mark |= frontier.Held
	}
	o.Marks.SetMark(j.Key, mark)
}

func hasReachedServer(entry crawllog.Entry) bool {
	isDisallowed := entry.Cause == crawllog.CauseRobots && entry.Fate == crawllog.FateLeftOut
	return entry.Status != 0 || isDisallowed
}

// Settle logs the fate of a job that has no capture, and ends it.
func (o *Outcomes) Settle(j *job.Job) {
	if j.IsVariant && j.Log.Fate == crawllog.FateFailed {
		// Nobody asked for it, so it is a wrong guess and no failure.
		j.Log.Fate = crawllog.FateLeftOut
		j.Log.Cause = crawllog.CauseGuess
	}
	o.Log.Settle(j.Log)
	o.Finish(j)
}

// Refuse ends a job that admission has rejected.
func (o *Outcomes) Refuse(j *job.Job) {
	if j.NeedsFate() && !j.IsRepeat() {
		o.Settle(j)
	} else {
		o.Queue.Remove(j)
	}
}

// Fail ends a job whose last attempt brought no response.
func (o *Outcomes) Fail(j *job.Job, cause error) {
	j.Fail(cause.Error())
	j.Log.Cause = fetch.CauseOf(cause)
	if j.Log.Cause != "" {
		j.Log.Fate = crawllog.FateLeftOut
	}
	if j.Seed && j.Log.Cause == crawllog.CauseTooLarge {
		o.Progress.SeedsReached.Add(1)
	}
	o.Settle(j)
}

// Retry puts a job at the back of its queue, so that it holds up no other. response may be nil.
func (o *Outcomes) Retry(j *job.Job, response *fetch.Recording, cause error) {
	j.Log.Fate = crawllog.FateRetried
	j.Log.Reason = cause.Error()
	j.Attempts++
	pause := o.Backoff(j.Attempts)
	if response != nil {
		j.Log = response.Discard(j.Log)
		pause = max(pause, response.RetryAfter)
	}
	j.NotBefore = time.Now().Add(pause)
	o.Log.Note(j.Log)
	o.Queue.Requeue(j)
}

// RetryOverHTTP replaces a bare seed that could not be reached over HTTPS.
func (o *Outcomes) RetryOverHTTP(j *job.Job, cause error) {
	j.Log.Fate = crawllog.FateRetried
	j.Log.Reason = cause.Error() + "; trying HTTP"
	o.Log.Note(j.Log)
	o.Seeds.AddOverHTTP(j)
	o.Marks.SetMark(j.Key, 0) // a link may yet lead there
	o.Queue.Remove(j)
}

// DropGuess ends a job for a URL that was only guessed, and is not there. response may be nil.
func (o *Outcomes) DropGuess(j *job.Job, response *fetch.Recording) {
	j.Log.Fate = crawllog.FateConsulted
	if response != nil {
		j.Log = response.Discard(j.Log)
	}
	o.Log.Note(j.Log)
	o.Quotas.Charge(j.Target, -1, 0)
	o.Queue.Remove(j)
}
