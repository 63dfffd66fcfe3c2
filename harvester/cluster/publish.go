package cluster

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sheaf-archive/sheaf/harvester/cluster/internal/postgres"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine"
	"github.com/sheaf-archive/sheaf/internal/store/outage"
)

// A handover is all that a turn has made.
type handover struct {
	*post
	parcel *postgres.Parcel
	// queue is the new one's name in the store, and files has it and the WARC files.
	queue  string
	files  []string
	report figures
	ending engine.PartResult
}

// publish stores the files first, and then whatever points to them.
func (t *turn) publish(p *post, report figures, ending engine.PartResult) (err error) {
	began := time.Now()
	h := handover{post: p, queue: fmt.Sprintf("%s%d-%d-%s.zst", queuesFolder, t.Round, t.Batch, filepath.Base(t.dir)), report: report, ending: ending}
	if err := packQueue(filepath.Join(t.dir, queueFile), filepath.Join(t.dir, packedQueueFile)); err != nil {
		return err
	} else if h.parcel, err = postgres.OpenParcel(t.lifetime, filepath.Join(t.dir, draftFolder)); err != nil {
		return err
	}
	defer h.parcel.Close()
	h.files = append(slices.Clone(h.parcel.Files), h.queue)
	if err := t.exec("INSERT INTO litter SELECT unnest($1::text[]), $2 ON CONFLICT DO NOTHING", h.files, t.name); err != nil {
		return err
	}
	if err = h.upload(); err == nil {
		err = t.db.Transact(h.commit)
	}
	if err != nil {
		return errors.Join(err, h.abandon())
	}
	t.metrics.published(time.Since(began), p.box.count)
	t.count(func(f *WorkerFigures) {
		f.Turns, f.Captured, f.Bytes, f.Trouble = f.Turns+1, f.Captured+report.Activity.Captured, f.Bytes+report.Activity.Bytes, ""
	})
	return nil
}

// upload waits even for a full disk or a wrong key, rather than have the sites asked again.
func (h handover) upload() error {
	for _, name := range h.files {
		err := h.db.Attempt(func(ctx context.Context) (err error) {
			if name == h.queue {
				err = h.store.Put(ctx, name, filepath.Join(h.dir, packedQueueFile))
			} else {
				err = h.parcel.Upload(ctx, h.store, name)
			}
			if err != nil && !outage.Is(err) {
				err = &outage.Error{Service: h.store.Locate(""), Cause: err}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// commit finds the batch no longer its own if it has been made already.
func (h handover) commit(ctx context.Context, tx pgx.Tx) error {
	tag, err := tx.Exec(ctx, `UPDATE batches SET (job, worker, live, failures, trouble, queue, queued, due, closed) = (NULL, NULL, NULL, 0, '', $5, $6, $7, $8)
		WHERE `+isOurs, h.fence(h.queue, h.ending.Queued, h.ending.HasWork, h.ending.IsStopped)...)
	if err != nil {
		return err
	} else if tag.RowsAffected() == 0 {
		return errNotOurs
	}
	if err := h.parcel.Load(ctx, tx); err != nil {
		return err
	} else if err := h.box.post(ctx, tx, h.Round, h.Batches); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `WITH answered AS (DELETE FROM mail WHERE round = $1 AND batch = $2 AND id = ANY ($3)),
		kept AS (DELETE FROM litter WHERE name = ANY ($4)), replaced AS (INSERT INTO litter SELECT $5::text WHERE $5 != '' ON CONFLICT DO NOTHING)
		INSERT INTO reports (round, figures) VALUES ($1, $6)`, h.Round, h.Batch, h.taken, h.files, h.Queue, h.report)
	return err
}

// abandon lists the files again, since a worker that was given up may have uploaded them after they were swept.
func (h handover) abandon() error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(h.lifetime), h.Lease)
	defer cancel()
	_, err := h.db.Pool.Exec(ctx, "INSERT INTO litter SELECT unnest($1::text[]) ON CONFLICT (name) DO UPDATE SET worker = NULL", h.files)
	return h.db.Explain(err)
}
