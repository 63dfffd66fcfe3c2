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
	turn   *turn
	link   *link
	parcel *postgres.Parcel
	// queue is the new one's name in the store. files has it and the WARC files.
	queue   string
	files   []string
	result  engine.PartResult
	figures figures
}

// publish stores a turn's files first, and then whatever points to them.
func publish(t *turn, l *link, result engine.PartResult) error {
	began := time.Now()
	if err := compressQueue(filepath.Join(t.dir, queueFile), filepath.Join(t.dir, compressedQueueFile)); err != nil {
		return err
	}
	parcel, err := postgres.OpenParcel(t.cluster.lifetime, filepath.Join(t.dir, draftFolder))
	if err != nil {
		return err
	}
	defer parcel.Close()
	queue := fmt.Sprintf("%s%d-%d-%s.zst", queuesFolder, t.round, t.batch, filepath.Base(t.dir))
	h := &handover{
		turn:    t,
		link:    l,
		parcel:  parcel,
		queue:   queue,
		files:   append(slices.Clone(parcel.Files), queue),
		result:  result,
		figures: l.figures.final(result),
	}
	if err := h.turn.session.store(h.files, h.upload, h.commit); err != nil {
		return err
	}

	worker := t.session.worker
	worker.metrics.published(time.Since(began), l.box.count)
	worker.updateFigures(func(f *WorkerFigures) {
		f.Turns++
		f.Captured += h.figures.Activity.Captured
		f.Bytes += h.figures.Activity.Bytes
		f.Trouble = ""
	})
	return nil
}

// upload takes any failure for an outage. Waiting even for a full disk or a wrong
// key is better than having the sites asked again.
func (h *handover) upload(ctx context.Context, name string) (err error) {
	store := h.turn.cluster.store
	if name == h.queue {
		err = store.Put(ctx, name, filepath.Join(h.turn.dir, compressedQueueFile))
	} else {
		err = h.parcel.Upload(ctx, store, name)
	}
	if err != nil && !outage.Is(err) {
		return &outage.Error{Service: store.Locate(""), Cause: err}
	}
	return err
}

// commit may be repeated: the second time, the batch is no longer this turn's.
func (h *handover) commit(ctx context.Context, tx pgx.Tx) error {
	t := h.turn
	updated, err := tx.Exec(ctx, `
		UPDATE batches SET job = NULL, worker = NULL, live = NULL, failures = 0, trouble = '', queue = $5, queued = $6, due = $7, closed = $8
		WHERE `+isOurs, t.withFence(h.queue, h.result.Queued, h.result.HasWork, h.result.IsStopped)...)
	if err != nil {
		return err
	}
	if updated.RowsAffected() == 0 {
		return errNotOurs
	}
	if err := h.parcel.Load(ctx, tx); err != nil {
		return err
	}
	if err := h.link.box.send(ctx, tx, t.round, t.claim.Batches); err != nil {
		return err
	}
	_, err = tx.Exec(ctx, `
		WITH received AS (DELETE FROM mail WHERE round = $1 AND batch = $2 AND id = ANY ($3)),
		used AS (DELETE FROM litter WHERE name = ANY ($4)),
		replaced AS (INSERT INTO litter SELECT $5::text WHERE $5 != '' ON CONFLICT DO NOTHING)
		INSERT INTO reports (round, figures) VALUES ($1, $6)`,
		t.round, t.batch, h.link.received, h.files, t.claim.Queue, h.figures)
	return err
}

// store uploads files, and then commits. It lists them as unused first, so that they are
// removed if the commit never comes. commit must take them off that list.
func (s *session) store(files []string, upload func(ctx context.Context, name string) error, commit func(context.Context, pgx.Tx) error) error {
	c := s.cluster
	if err := c.exec("INSERT INTO litter SELECT unnest($1::text[]), $2 ON CONFLICT DO NOTHING", files, s.name); err != nil {
		return err
	}
	for _, name := range files {
		if err := c.db.Attempt(func(ctx context.Context) error { return upload(ctx, name) }); err != nil {
			return errors.Join(err, s.abandon(files))
		}
	}
	if err := c.db.Transact(commit); err != nil {
		return errors.Join(err, s.abandon(files))
	}
	return nil
}

// abandon lists files as unused again, since a worker that was given up may have uploaded
// them after they were removed.
func (s *session) abandon(files []string) error {
	c := s.cluster
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.lifetime), s.worker.options.Lease)
	defer cancel()
	_, err := c.db.Pool.Exec(ctx, "INSERT INTO litter SELECT unnest($1::text[]) ON CONFLICT (name) DO UPDATE SET worker = NULL", files)
	return c.db.Explain(err)
}
