package cluster

import (
	"time"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/progress"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
)

// figures are those of one turn, or the sum of a round's turns.
type figures struct {
	Activity control.Activity `json:"activity"`
	Verdict  progress.Verdict `json:"verdict"`
	// The rest is only a turn's.
	Progress harvester.Progress `json:"progress,omitzero"`
	Notices  []string           `json:"notices,omitempty"`
}

func (f figures) addTo(activity *control.Activity, sum *harvester.Progress) {
	*activity = progress.Merge(*activity, f.Activity)
	sum.Add(f.Progress.Summary)
	sum.Done += f.Progress.Done
}

// Without a worker for so long, the user is told to start one.
const workerStartTime = 2 * time.Second

// A reporter adds up the figures of a round's turns, and shows them to the user.
type reporter struct {
	round   *round
	options harvester.Options
	began   time.Time
	// finished is the sum of the turns that have ended during this run.
	finished    harvester.Progress
	lastFailure string
}

func (r *reporter) notice(text string) {
	if r.options.Notice != nil {
		r.options.Notice(text)
	}
}

func (r *reporter) summary() harvester.Summary { return r.complete(r.finished).Summary }

// complete adds what only the planner knows to a sum of turns.
func (r *reporter) complete(sum harvester.Progress) harvester.Progress {
	sum.Harvest = r.round.row.Harvest
	sum.LeftOut = max(0, sum.LeftOut)
	sum.Seconds = time.Since(r.began).Round(time.Millisecond).Seconds()
	return sum
}

func (r *reporter) update(work workload) error {
	failure := work.Failure
	if work.Workers == 0 && work.Busy > 0 && time.Since(r.began) > workerStartTime {
		failure = "no worker is running; start one with sheaf worker --cluster URL"
	}
	if failure != "" && failure != r.lastFailure {
		r.notice("waiting: " + failure)
	}
	r.lastFailure = failure
	if err := r.addFinishedTurns(); err != nil {
		return err
	}
	return r.showProgress(work.Queued)
}

type finishedTurn struct {
	ID      int64
	Figures figures
}

func (r *reporter) addFinishedTurns() error {
	stored := &r.round.row
	turns, err := rows[finishedTurn](r.round.cluster, "SELECT id, figures FROM reports WHERE round = $1 ORDER BY id", stored.ID)
	if len(turns) == 0 {
		return err
	}
	var ids []int64
	for _, turn := range turns {
		ids = append(ids, turn.ID)
		turn.Figures.addTo(&stored.Figures.Activity, &r.finished)
		stored.Figures.Verdict.Add(turn.Figures.Verdict)
		for _, text := range turn.Figures.Notices {
			r.notice(text)
		}
	}
	return r.round.cluster.exec(`
		WITH added AS (DELETE FROM reports WHERE round = $1 AND id = ANY ($2))
		UPDATE rounds SET figures = $3 WHERE id = $1`, stored.ID, ids, stored.Figures)
}

type runningTurn struct {
	Figures figures
	// QueuedBefore is what its batch had when it began.
	QueuedBefore int64
}

// showProgress takes the number of URLs that were queued after each batch's last turn.
func (r *reporter) showProgress(queued int64) error {
	stored := &r.round.row
	turns, err := rows[runningTurn](r.round.cluster,
		"SELECT live, queued FROM batches WHERE round = $1 AND worker IS NOT NULL AND live IS NOT NULL", stored.ID)
	if err != nil {
		return err
	}
	activity := stored.Figures.Activity
	sum := r.finished
	for _, turn := range turns {
		turn.Figures.addTo(&activity, &sum)
		queued += turn.Figures.Activity.Queued - turn.QueuedBefore
	}
	activity.Harvest = stored.Harvest
	activity.SeedsThrough = stored.SeedsThrough
	activity.Queued = max(0, queued)
	activity.LeftOut = max(0, activity.LeftOut)
	activity.Step = min(stored.StepsDone+1, len(activity.Steps))
	sum.Total = sum.Done + int(activity.Queued)

	if watch := r.options.Round.Watch; watch != nil {
		watch(activity)
	}
	if r.options.Progress != nil {
		r.options.Progress(r.complete(sum))
	}
	return nil
}
