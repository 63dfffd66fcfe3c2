package cluster

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

// Nobody could show a sign of life while the database was down.
const isSilent = "expires < now() AND pg_postmaster_start_time() + lease < now()"

// dismissal is one statement, so that no frozen process can leave it half done.
// A server's pause begins anew, since nobody knows when it was last asked.
func dismissal(condition string) string {
	return `WITH gone AS (DELETE FROM workers WHERE ` + condition + ` RETURNING id),
		rested AS (UPDATE leases SET worker = NULL, rested = greatest(rested, now()) WHERE worker IN (TABLE gone)),
		unindexed AS (DELETE FROM texts WHERE worker IN (TABLE gone))
		UPDATE batches SET (job, worker, live) = (NULL, NULL, NULL) WHERE worker IN (TABLE gone)`
}

// isLost is the condition under which a job was taken from River, but nobody has claimed its work.
const isLost = `job IS NOT NULL AND worker IS NULL AND NOT EXISTS (
	SELECT FROM river_job WHERE id = job AND finalized_at IS NULL AND (state != 'running' OR attempted_at + $1 > now()))`

// keepOrder does what any worker may do for all. River would rescue a dead
// worker's job only after its timeout, so its batch gets a new one instead.
func (s *session) keepOrder(ctx context.Context) {
	for beats := 0; ctx.Err() == nil; _ = wait.For(ctx, s.beat()) {
		chores := []func(context.Context) error{s.dismissSilent, s.queueTexts}
		if beats%10 == 0 {
			chores = append(chores, s.forgetLost, s.sweep, s.clearScratch)
		}
		beats++
		for _, chore := range chores {
			if err := chore(ctx); err != nil && ctx.Err() == nil {
				s.complain(s.db.Explain(err))
				break
			}
		}
	}
}

func (s *session) dismissSilent(ctx context.Context) error {
	found, _ := s.control.Query(ctx, "SELECT id FROM workers WHERE id != $1 AND "+isSilent, s.name)
	silent, err := pgx.CollectRows(found, pgx.RowTo[string])
	if err != nil || len(silent) == 0 {
		return err
	}
	s.Log.Warn("taking over from silent workers", "workers", silent)
	// A frozen worker may be in the middle of a transaction, and hold locks.
	_, err = s.control.Exec(ctx, `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name IN (SELECT 'sheaf ' || unnest($1::text[])) AND usename = current_user`, silent)
	if err == nil {
		_, err = s.control.Exec(ctx, dismissal("id = ANY ($1) AND "+isSilent), silent)
	}
	return err
}

// forgetLost also forgets the leases whose pauses are over.
func (s *session) forgetLost(ctx context.Context) error {
	_, err := s.db.Pool.Exec(ctx, `WITH unindexed AS (DELETE FROM texts WHERE `+isLost+`),
		rested AS (DELETE FROM leases WHERE name IN (SELECT name FROM leases WHERE worker IS NULL
			AND coalesce(rested, '-infinity') < now() - CASE WHEN name LIKE 'site %' THEN interval '7 days' ELSE interval '10 minutes' END FOR UPDATE SKIP LOCKED))
		UPDATE batches SET job = NULL WHERE `+isLost, s.Lease)
	return err
}

type litter struct {
	Name   string
	IsUsed bool
}

// sweep looks again at what points to a file, since a commit that got no answer may have been made.
func (c *Cluster) sweep(ctx context.Context) error {
	found, _ := c.db.Pool.Query(ctx, `SELECT name, name IN (SELECT queue FROM batches)
		OR starts_with(name, $1) AND EXISTS (SELECT FROM warcs WHERE warcs.name = substr(litter.name, length($1) + 1))
		FROM litter WHERE worker IS NULL ORDER BY random()`, filestore.StoredName(""))
	all, err := pgx.CollectRows(found, pgx.RowToStructByPos[litter])
	for i := 0; i < len(all) && err == nil; i++ {
		if !all[i].IsUsed {
			err = c.store.Remove(ctx, all[i].Name)
		}
		if err == nil {
			_, err = c.db.Pool.Exec(ctx, "DELETE FROM litter WHERE name = $1", all[i].Name)
		}
	}
	return err
}

// clearScratch removes what killed workers have left on this machine.
func (s *session) clearScratch(ctx context.Context) error {
	folders, err := os.ReadDir(filepath.Dir(s.dir))
	if err != nil {
		return err
	}
	found, _ := s.db.Pool.Query(ctx, "SELECT id FROM workers")
	living, err := pgx.CollectRows(found, pgx.RowTo[string])
	for i := 0; i < len(folders) && err == nil; i++ {
		if name := folders[i].Name(); !slices.Contains(living, name) {
			err = os.RemoveAll(filepath.Join(filepath.Dir(s.dir), name))
		}
	}
	return err
}
