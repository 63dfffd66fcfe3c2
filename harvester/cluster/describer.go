package cluster

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sheaf-archive/sheaf/harvester/cluster/internal/postgres"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/describer"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

// A file waits so long after a failure, or if other workers had some of its payloads.
const describingPause = 2 * time.Second

// A describingTask is one WARC file whose captures a worker is to describe.
type describingTask struct {
	ID               int64
	Name, Collection string
	Plugins          []string
	RetryBefore      time.Time
}

// A describingWorker takes such tasks one at a time, since each uses all the cores.
type describingWorker struct{ session *session }

// run returns once the session drains, and what was described by then is stored.
func (w describingWorker) run() {
	s := w.session
	for s.draining.Err() == nil {
		task, found, err := w.take()
		if found {
			err = w.finish(task, w.work(task))
		}
		if err != nil && s.draining.Err() == nil {
			s.worker.warn(err)
		}
		if !found || err != nil {
			_ = wait.For(s.draining, s.worker.heartbeatInterval()) // the loop sees the error
		}
	}
}

// take also finds a task that this worker was given in an answer that got lost.
func (w describingWorker) take() (task describingTask, found bool, _ error) {
	s := w.session
	rows, _ := s.control.Query(s.draining, `
		UPDATE describing SET worker = $1, attempts = attempts + 1 WHERE id = coalesce(
			(SELECT min(id) FROM describing WHERE worker = $1),
			(SELECT id FROM describing WHERE NOT done AND worker IS NULL AND attempts < $2 AND not_before <= now()
				ORDER BY not_before, id LIMIT 1 FOR UPDATE SKIP LOCKED))
		RETURNING id, name, collection, plugins, retry_before`, s.name, maxDescribingAttempts) // the rows have its error
	task, err := pgx.CollectOneRow(rows, pgx.RowToStructByPos[describingTask])
	if errors.Is(err, pgx.ErrNoRows) {
		return task, false, nil
	}
	return task, err == nil, s.cluster.db.Explain(err)
}

// finish gives up the worker's claims, and the task too if it has failed.
func (w describingWorker) finish(task describingTask, failure error) error {
	s := w.session
	var trouble string
	if failure != nil {
		trouble = failure.Error()
	}
	err := s.cluster.exec(`
		WITH released AS (DELETE FROM describing_claims WHERE worker = $2)
		UPDATE describing SET worker = NULL, trouble = $3, not_before = now() + $4 WHERE id = $1 AND worker = $2`,
		task.ID, s.name, trouble, describingPause)
	if errors.Is(failure, errNotOurs) {
		return err
	}
	return errors.Join(failure, err)
}

// work describes into a draft, and then publishes that.
func (w describingWorker) work(task describingTask) error {
	s := w.session
	rules, err := describer.BuiltinRules(task.Plugins)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(s.dir, "describing")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	draft, err := s.cluster.archive.Draft(s.cluster.lifetime, dir, crawllog.Run{})
	if err != nil {
		return err
	}
	d := describer.New(s.cluster.archive.Captures, draft.TempDir(), describer.Options{
		Rules:       rules,
		RetryBefore: task.RetryBefore,
		Claim:       w.claim,
		Damaged: func(damage captures.Damage) {
			s.worker.options.Log.Warn("a capture cannot be described", "url", damage.URL, "cause", damage.Reason)
		},
	})
	defer d.Close()
	err = d.Collection(s.draining, draft, task.Collection, []captures.File{{Name: task.Name, Collection: task.Collection}})
	isWhole := err == nil
	if errors.Is(err, context.Canceled) {
		err = nil // the worker is leaving, and another does the rest
	}
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return w.publish(task, dir, d.Totals(), isWhole)
}

// claim sorts the keys, so that two workers' claims cannot deadlock.
func (w describingWorker) claim(_ context.Context, keys []captures.PayloadKey) ([]captures.PayloadKey, error) {
	type grant struct{ Payload captures.PayloadKey }
	grants, err := rows[grant](w.session.cluster,
		"INSERT INTO describing_claims SELECT unnest($1::text[]), $2 ON CONFLICT DO NOTHING RETURNING payload",
		slices.Sorted(slices.Values(keys)), w.session.name)
	granted := make([]captures.PayloadKey, len(grants))
	for i, g := range grants {
		granted[i] = g.Payload
	}
	return granted, err
}

// publish stores the draft's files, and adds them to the cluster's index with the task's totals.
func (w describingWorker) publish(task describingTask, dir string, totals describer.Totals, isWhole bool) error {
	c := w.session.cluster
	parcel, err := postgres.OpenParcel(c.lifetime, dir)
	if err != nil {
		return err
	}
	defer parcel.Close()
	upload := func(ctx context.Context, name string) error { return parcel.Upload(ctx, c.store, name) }
	// A file that must be gone through again counts its captures anew, and adds to its payloads.
	commit := func(ctx context.Context, tx pgx.Tx) error {
		updated, err := tx.Exec(ctx, `
			UPDATE describing SET worker = NULL, attempts = 0, trouble = '', not_before = now() + $3, done = $4,
				captures = $5, damaged = $6, unresolved = $7, described = described + $8, failed = failed + $9
			WHERE id = $1 AND worker = $2`, task.ID, w.session.name, describingPause, isWhole && totals.Deferred == 0,
			totals.Captures, totals.Damaged, totals.Unresolved, totals.Described, totals.Failed)
		if err != nil {
			return err
		}
		if updated.RowsAffected() == 0 {
			return errNotOurs
		}
		if err := parcel.Load(ctx, tx); err != nil {
			return err
		}
		_, err = tx.Exec(ctx, "DELETE FROM litter WHERE name = ANY ($1)", parcel.Files)
		return err
	}
	if err := w.session.store(parcel.Files, upload, commit); err != nil {
		return err
	}
	w.session.worker.updateFigures(func(f *WorkerFigures) { f.Described += int64(totals.Described) })
	return nil
}
