package cluster

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

// A round is an unfinished harvest in the database. Only its planner changes it.
type round struct {
	cluster *Cluster
	name    string
	isBroad bool
	// row has the ID 0 until the round is created.
	row roundRow

	leaseRenewed time.Time
	isPaused     bool
}

// A roundRow has the columns of the table rounds, in the order in which they are read.
type roundRow struct {
	ID           int64
	Batches      int
	Harvest      int64
	Seeds        string
	SeedsThrough int64
	StepsDone    int
	Figures      figures
}

// A roundSetup is what workers need to know of a run.
type roundSetup struct {
	run     crawllog.Run
	options []byte
	// geoIP is the name of a file in the store, or "".
	geoIP string
}

// load finds what an earlier run has left. With restart, it discards that.
func (r *round) load(restart bool) error {
	stored, found, err := row[roundRow](r.cluster,
		"SELECT id, batches, harvest, seeds, seeds_through, steps_done, figures FROM rounds WHERE name = $1", r.name)
	if !found {
		return err
	}
	r.row = stored
	// One whose seeds were not all sent has had no work.
	if restart || stored.Seeds == "" {
		err = r.discard()
		r.row = roundRow{}
	}
	return err
}

func (r *round) create(setup roundSetup, batches int) error {
	created, _, err := row[struct{ ID int64 }](r.cluster, `
		WITH created AS (
			INSERT INTO rounds (name, batches, options, geoip, harvest, run) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (name) DO UPDATE SET run = $6 RETURNING id),
		numbered AS (INSERT INTO batches SELECT id, generate_series(0, $2 - 1) FROM created ON CONFLICT DO NOTHING)
		SELECT id FROM created`,
		r.name, batches, setup.options, setup.geoIP, setup.run.Harvest, setup.run.ID)
	r.row.ID = created.ID
	r.row.Batches = batches
	return err
}

func (r *round) resume(setup roundSetup) error {
	return r.cluster.exec("UPDATE rounds SET options = $2, geoip = $3, harvest = $4, run = $5, stopping = false WHERE id = $1",
		r.row.ID, setup.options, setup.geoIP, setup.run.Harvest, setup.run.ID)
}

// discard deletes the round and its queues. Any turn that still runs is lost.
func (r *round) discard() error {
	err := r.cluster.exec(`
		WITH queues AS (DELETE FROM batches WHERE round = $1 RETURNING queue),
		placed AS (DELETE FROM sites WHERE round = $1),
		unused AS (INSERT INTO litter SELECT queue FROM queues WHERE queue != '' ON CONFLICT DO NOTHING)
		DELETE FROM rounds WHERE id = $1`, r.row.ID)
	if err != nil {
		return err
	}
	_ = r.cluster.removeUnusedFiles(r.cluster.lifetime) // the workers try again
	return nil
}

// renewLease tells the workers that the round is still wanted or, during a pause, that it is not.
func (r *round) renewLease(isPaused bool) error {
	if isPaused == r.isPaused && time.Since(r.leaseRenewed) <= plannerLease/5 {
		return nil
	}
	err := r.cluster.exec("UPDATE rounds SET wanted_until = CASE WHEN $2 THEN '-infinity' ELSE now() + $3 END WHERE id = $1",
		r.row.ID, isPaused, plannerLease)
	r.isPaused = isPaused
	r.leaseRenewed = time.Now()
	return err
}

func (r *round) beginNextStep() error {
	r.row.StepsDone++
	return r.cluster.exec(`
		WITH next AS (UPDATE rounds SET steps_done = $2 WHERE id = $1)
		UPDATE batches SET due = true WHERE round = $1 AND queued > 0`, r.row.ID, r.row.StepsDone)
}

func (r *round) beginStopping() error {
	return r.cluster.exec("UPDATE rounds SET stopping = true WHERE id = $1", r.row.ID)
}

// needsTurn is the condition, on batches and rounds, under which a batch has work.
const needsTurn = `(CASE WHEN stopping THEN queued > 0 AND NOT closed ELSE due OR queued > 0 AND closed END
	OR EXISTS (SELECT FROM mail WHERE mail.round = batches.round AND batch = number))`

// A workload is a round's work at one moment.
type workload struct {
	// Busy batches have a job, and Idle ones need one.
	Busy, Idle int
	Workers    int
	Queued     int64
	// Failure is that of some batch's last turn, or "".
	Failure string
}

func (w workload) activeBatches() int { return w.Busy + w.Idle }

func (r *round) workload() (workload, error) {
	work, _, err := row[workload](r.cluster, `
		SELECT count(job), count(*) FILTER (WHERE job IS NULL AND `+needsTurn+`),
			(SELECT count(*) FROM workers WHERE expires > now()), coalesce(sum(queued), 0), coalesce(max(trouble), '')
		FROM batches JOIN rounds ON round = id WHERE round = $1`, r.row.ID)
	return work, err
}

// startJobs gives a job to each batch that needs one, the largest first.
func (r *round) startJobs(ctx context.Context, tx pgx.Tx) error {
	found, _ := tx.Query(ctx, `SELECT number FROM batches JOIN rounds ON round = id
		WHERE round = $1 AND job IS NULL AND `+needsTurn+` ORDER BY queued DESC, number`, r.row.ID) // the rows have its error
	numbers, err := pgx.CollectRows(found, pgx.RowTo[int])
	if err != nil || len(numbers) == 0 {
		return err
	}
	queue := queueOfChosen
	if r.isBroad || r.row.Batches > r.cluster.settings.Batches {
		queue = queueOfBroad
	}
	jobs := make([]river.JobArgs, len(numbers))
	for i, number := range numbers {
		jobs[i] = crawlJob{Round: r.row.ID, Batch: number}
	}
	ids, err := r.cluster.insertJobs(ctx, tx, queue, jobs)
	if err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `UPDATE batches SET job = given.job FROM unnest($2::integer[], $3::bigint[]) AS given (batch, job)
		WHERE round = $1 AND number = batch`, r.row.ID, numbers, ids)
	return err
}
