package cluster

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

// isSilent allows for the time in which the database was down, and nobody could send a heartbeat.
const isSilent = "expires < now() AND pg_postmaster_start_time() + lease < now()"

// removeWorkers is one statement, so that no frozen process can leave it half done.
// A server's delay begins anew, since nobody knows when it was last asked.
func removeWorkers(condition string) string {
	return `WITH gone AS (DELETE FROM workers WHERE ` + condition + ` RETURNING id),
		released AS (UPDATE leases SET worker = NULL, rested = greatest(rested, now()) WHERE worker IN (TABLE gone)),
		unindexed AS (DELETE FROM texts WHERE worker IN (TABLE gone))
		UPDATE batches SET job = NULL, worker = NULL, live = NULL WHERE worker IN (TABLE gone)`
}

// isLost is the condition under which a job was taken from River, but nobody has claimed its work.
const isLost = `job IS NOT NULL AND worker IS NULL AND NOT EXISTS (
	SELECT FROM river_job WHERE id = job AND finalized_at IS NULL AND (state != 'running' OR attempted_at + $1 > now()))`

// The slower chores are done at one heartbeat in so many.
const slowChoreInterval = 10

// A janitor does the chores that any worker may do for all. River would rescue a dead
// worker's job only after its timeout, so its batch gets a new one instead.
type janitor struct{ session *session }

func (j janitor) run(ctx context.Context) {
	c := j.session.cluster
	worker := j.session.worker
	for count := 0; ctx.Err() == nil; count++ {
		chores := []func(context.Context) error{j.removeSilentWorkers, j.queueTexts}
		if count%slowChoreInterval == 0 {
			chores = append(chores, j.forgetLostJobs, c.removeUnusedFiles, j.clearScratch)
		}
		for _, chore := range chores {
			if err := chore(ctx); err != nil && ctx.Err() == nil {
				worker.warn(c.db.Explain(err))
				break
			}
		}
		_ = wait.For(ctx, worker.heartbeatInterval()) // the loop sees the error
	}
}

func (j janitor) removeSilentWorkers(ctx context.Context) error {
	s := j.session
	found, _ := s.control.Query(ctx, "SELECT id FROM workers WHERE id != $1 AND "+isSilent, s.name) // the rows have its error
	silent, err := pgx.CollectRows(found, pgx.RowTo[string])
	if err != nil || len(silent) == 0 {
		return err
	}
	s.worker.options.Log.Warn("taking over from workers that send no heartbeat", "workers", silent)
	// A frozen worker may be in the middle of a transaction, and hold locks.
	_, err = s.control.Exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name IN (SELECT 'sheaf ' || unnest($1::text[])) AND usename = current_user`, silent)
	if err != nil {
		return err
	}
	_, err = s.control.Exec(ctx, removeWorkers("id = ANY ($1) AND "+isSilent), silent)
	return err
}

// forgetLostJobs also forgets the leases whose delays are over.
func (j janitor) forgetLostJobs(ctx context.Context) error {
	_, err := j.session.cluster.db.Pool.Exec(ctx, `
		WITH unindexed AS (DELETE FROM texts WHERE `+isLost+`),
		expired AS (DELETE FROM leases WHERE name IN (
			SELECT name FROM leases WHERE worker IS NULL
				AND coalesce(rested, '-infinity') < now() - CASE WHEN name LIKE 'site %' THEN interval '7 days' ELSE interval '10 minutes' END
			FOR UPDATE SKIP LOCKED))
		UPDATE batches SET job = NULL WHERE `+isLost, j.session.worker.options.Lease)
	return err
}

// queueTexts gives a job to each file whose text is due.
func (j janitor) queueTexts(ctx context.Context) error {
	c := j.session.cluster
	if c.settings.OpenSearch == "" {
		return nil
	}
	return pgx.BeginFunc(ctx, c.db.Pool, func(tx pgx.Tx) error {
		found, _ := tx.Query(ctx, `
			INSERT INTO texts SELECT id FROM warcs WHERE text = 'due' AND id NOT IN (SELECT warc FROM texts)
			ORDER BY id LIMIT greatest(0, $1 - (SELECT count(*) FROM texts)) FOR UPDATE SKIP LOCKED
			ON CONFLICT DO NOTHING RETURNING warc`, maxTextJobs) // the rows have its error
		files, err := pgx.CollectRows(found, pgx.RowTo[int64])
		if err != nil || len(files) == 0 {
			return err
		}
		jobs := make([]river.JobArgs, len(files))
		for i, file := range files {
			jobs[i] = indexJob{WARC: file}
		}
		ids, err := c.insertJobs(ctx, tx, queueOfTexts, jobs)
		if err != nil {
			return err
		}
		_, err = tx.Exec(ctx, "UPDATE texts SET job = given.job FROM unnest($1::bigint[], $2::bigint[]) AS given (file, job) WHERE warc = file", files, ids)
		return err
	})
}

// clearScratch removes what killed workers have left on this machine.
func (j janitor) clearScratch(ctx context.Context) error {
	work := filepath.Dir(j.session.dir)
	folders, err := os.ReadDir(work)
	if err != nil {
		return err
	}
	found, _ := j.session.cluster.db.Pool.Query(ctx, "SELECT id FROM workers") // the rows have its error
	living, err := pgx.CollectRows(found, pgx.RowTo[string])
	if err != nil {
		return err
	}
	for _, folder := range folders {
		if slices.Contains(living, folder.Name()) {
			continue
		}
		if err := os.RemoveAll(filepath.Join(work, folder.Name())); err != nil {
			return err
		}
	}
	return nil
}

type unusedFile struct {
	Name           string
	IsUsedAfterAll bool
}

// removeUnusedFiles looks again at what points to each, since a commit that got no answer may have been made.
func (c *Cluster) removeUnusedFiles(ctx context.Context) error {
	found, _ := c.db.Pool.Query(ctx, `
		SELECT name, name IN (SELECT queue FROM batches)
			OR starts_with(name, $1) AND EXISTS (SELECT FROM warcs WHERE warcs.name = substr(litter.name, length($1) + 1))
		FROM litter WHERE worker IS NULL ORDER BY random()`, filestore.StoredName("")) // the rows have its error
	files, err := pgx.CollectRows(found, pgx.RowToStructByPos[unusedFile])
	if err != nil {
		return err
	}
	for _, file := range files {
		if !file.IsUsedAfterAll {
			if err := c.store.Remove(ctx, file.Name); err != nil {
				return err
			}
		}
		if _, err := c.db.Pool.Exec(ctx, "DELETE FROM litter WHERE name = $1", file.Name); err != nil {
			return err
		}
	}
	return nil
}
