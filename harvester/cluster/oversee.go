package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine/progress"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

const (
	// A planner looks at its batches so often, and less often at a great many.
	shortestLook, longestLook = 200 * time.Millisecond, 3 * time.Second
	// Workers go on for so long after they last heard of the planner.
	plannerLease = 15 * time.Second
	// An interrupted planner waits so long for the workers, who go on closing without it.
	stopPatience = 45 * time.Second
)

// isDue is the condition, on batches and rounds, under which a batch needs a turn.
const isDue = `(CASE WHEN stopping THEN queued > 0 AND NOT closed ELSE due OR queued > 0 AND closed END
	OR EXISTS (SELECT FROM mail WHERE mail.round = batches.round AND batch = number))`

// A standing is a round's work at one moment.
type standing struct {
	// Busy batches have a job, and Idle ones need one.
	Busy, Idle, Workers int
	Queued              int64
	Trouble             string
}

// Supervise implements engine.Supervisor.
func (p *planner) Supervise(ctx context.Context) error {
	p.announceStep()
	err := p.keepBusy(ctx)
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return errors.Join(err, p.stop(ctx))
}

func (p *planner) pause() time.Duration {
	return min(max(shortestLook, time.Duration(p.Batches)*time.Millisecond), longestLook)
}

// keepBusy gives jobs to the batches, step by step, until none has work.
func (p *planner) keepBusy(ctx context.Context) error {
	var renewed time.Time
	for wasPaused := false; ctx.Err() == nil; _ = wait.For(ctx, p.pause()) {
		if err := p.shared.CheckFreeSpace(); err != nil {
			return err
		}
		if err := p.readOrders(ctx); err != nil {
			return err
		}
		if err := p.postAdded(); err != nil {
			return err
		}
		isPaused := p.book.Paused() != nil
		if isPaused != wasPaused || time.Since(renewed) > plannerLease/5 {
			err := p.exec("UPDATE rounds SET wanted_until = CASE WHEN $2 THEN '-infinity' ELSE now() + $3 END WHERE id = $1", p.ID, isPaused, plannerLease)
			if wasPaused, renewed = isPaused, time.Now(); err != nil {
				return err
			}
		}
		s, err := p.look(!isPaused)
		if err == nil && s.Busy+s.Idle == 0 {
			if s.Queued == 0 {
				return nil
			}
			err = p.nextStep()
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// nextStep comes once every batch has only domains that wait for it.
func (p *planner) nextStep() error {
	p.StepsDone++
	p.announceStep()
	return p.exec("WITH next AS (UPDATE rounds SET steps_done = $2 WHERE id = $1) UPDATE batches SET due = true WHERE round = $1 AND queued > 0", p.ID, p.StepsDone)
}

// stop has each batch store what it has, and log what it has not.
func (p *planner) stop(ctx context.Context) error {
	if err := p.exec("UPDATE rounds SET stopping = true WHERE id = $1", p.ID); err != nil {
		return err
	}
	patience, cancel := context.WithTimeout(p.lifetime, stopPatience)
	defer cancel()
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		patience = p.lifetime // nobody is waiting at a terminal
	}
	for {
		s, err := p.look(true)
		if err != nil || s.Busy+s.Idle == 0 {
			p.progress.Outstanding = int(s.Queued)
			return err
		} else if s.Workers == 0 || wait.For(patience, p.pause()) != nil {
			p.notice("%d batches are still to be closed by the workers, so reports may yet change", s.Busy+s.Idle)
			return nil
		}
	}
}

// look also brings the figures up to date.
func (p *planner) look(wakes bool) (standing, error) {
	s, _, err := row[standing](p.Cluster, `SELECT count(job), count(*) FILTER (WHERE job IS NULL AND `+isDue+`),
		(SELECT count(*) FROM workers WHERE expires > now()), coalesce(sum(queued), 0), coalesce(max(trouble), '')
		FROM batches JOIN rounds ON round = id WHERE round = $1`, p.ID)
	if err == nil && wakes && s.Idle > 0 {
		err = p.db.Transact(p.wake)
	}
	if err != nil {
		return s, err
	}
	if s.Workers == 0 && s.Busy > 0 && time.Since(p.began) > 2*time.Second {
		s.Trouble = "no worker is running; start one with sheaf worker --cluster URL"
	}
	if p.queued = s.Queued; s.Trouble != p.trouble && s.Trouble != "" {
		p.notice("waiting: %s", s.Trouble)
	}
	p.trouble = s.Trouble
	if err := p.addUpReports(); err != nil {
		return s, err
	}
	return s, p.showProgress()
}

func (p *planner) wake(ctx context.Context, tx pgx.Tx) error {
	found, _ := tx.Query(ctx, "SELECT number FROM batches JOIN rounds ON round = id WHERE round = $1 AND job IS NULL AND "+isDue+" ORDER BY queued DESC, number", p.ID)
	numbers, err := pgx.CollectRows(found, pgx.RowTo[int])
	if err != nil || len(numbers) == 0 {
		return err
	}
	queue := queueOfChosen
	if p.options.Round.Broad || p.Batches > p.settings.Batches {
		queue = queueOfBroad
	}
	jobs := make([]river.JobArgs, len(numbers))
	for i, number := range numbers {
		jobs[i] = crawlJob{Round: p.ID, Batch: number}
	}
	ids, err := p.insertJobs(ctx, tx, queue, jobs)
	if err == nil {
		_, err = tx.Exec(ctx, "UPDATE batches SET job = given.job FROM unnest($2::integer[], $3::bigint[]) AS given (batch, job) WHERE round = $1 AND number = batch", p.ID, numbers, ids)
	}
	return err
}

type report struct {
	ID      int64
	Figures figures
}

func (p *planner) addUpReports() error {
	reports, err := rows[report](p.Cluster, "SELECT id, figures FROM reports WHERE round = $1 ORDER BY id", p.ID)
	if len(reports) == 0 {
		return err
	}
	var ids []int64
	for _, r := range reports {
		ids = append(ids, r.ID)
		r.Figures.addTo(&p.Figures.Activity, &p.progress)
		p.Figures.Verdict.Add(r.Figures.Verdict)
		for _, text := range r.Figures.Notices {
			p.notice("%s", text)
		}
	}
	return p.exec("WITH added AS (DELETE FROM reports WHERE round = $1 AND id = ANY ($2)) UPDATE rounds SET figures = $3 WHERE id = $1", p.ID, ids, p.Figures)
}

func (f figures) addTo(a *control.Activity, p *harvester.Progress) {
	*a, p.Done = progress.Merge(*a, f.Activity), p.Done+f.Progress.Done
	p.Add(f.Progress.Summary)
}

type liveTurn struct {
	Figures figures
	// Queued is what its batch had before it.
	Queued int64
}

func (p *planner) showProgress() error {
	turns, err := rows[liveTurn](p.Cluster, "SELECT live, queued FROM batches WHERE round = $1 AND worker IS NOT NULL AND live IS NOT NULL", p.ID)
	if err != nil {
		return err
	}
	activity, progress, queued := p.Figures.Activity, p.progress, p.queued
	for _, t := range turns {
		t.Figures.addTo(&activity, &progress)
		queued += t.Figures.Activity.Queued - t.Queued
	}
	activity.Harvest, activity.SeedsThrough, activity.Queued, activity.LeftOut = p.round.Harvest, p.SeedsThrough, max(0, queued), max(0, activity.LeftOut)
	activity.Step, progress.Total = min(p.StepsDone+1, len(activity.Steps)), progress.Done+int(activity.Queued)
	if watch := p.options.Round.Watch; watch != nil {
		watch(activity)
	}
	if p.options.Progress != nil {
		p.options.Progress(p.summary(progress))
	}
	return nil
}
