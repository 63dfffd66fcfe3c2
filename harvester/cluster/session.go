package cluster

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/sheaf-archive/sheaf/harvester/cluster/internal/leases"
	"github.com/sheaf-archive/sheaf/internal/version"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

// The folder in the scratch folder in which each worker has one of its name.
const workFolder = "work"

// A session is a worker under one name. Whatever it has claimed is lost with that name.
type session struct {
	worker    *worker
	cluster   *Cluster
	name, dir string
	// control has connections of its own, so that no bulk load holds up a heartbeat.
	control *pgxpool.Pool
	leases  *leases.Keeper
	caching sync.Mutex

	// draining ends when the session should.
	draining context.Context
	drain    context.CancelCauseFunc
	// lastHeartbeat is when the last one was sent that arrived.
	lastHeartbeat atomic.Pointer[time.Time]
}

func newSession(ctx context.Context, w *worker) (*session, error) {
	name := randomName()
	c, err := connect(ctx, w.url, name, Options{Scratch: w.options.Scratch, Waiting: w.warn})
	if err != nil {
		return nil, err
	}
	config := c.db.Pool.Config()
	config.MinConns = 0
	config.MaxConns = 3
	control, err := pgxpool.NewWithConfig(c.lifetime, config)
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return &session{
		worker:  w,
		cluster: c,
		name:    name,
		dir:     filepath.Join(c.archive.Dir(), workFolder, name),
		control: control,
		leases:  leases.New(control, name),
	}, nil
}

// run returns nil once ctx has ended and all is stored. It closes the session.
func (s *session) run(ctx context.Context) error {
	defer s.cluster.Close()
	defer s.control.Close()
	s.draining, s.drain = context.WithCancelCause(ctx)
	defer s.drain(nil)
	if err := s.join(ctx); err != nil {
		return err
	}
	defer os.RemoveAll(s.dir)
	stopWatching := s.worker.metrics.watch(s)
	defer stopWatching()

	alive, stop := context.WithCancel(s.cluster.lifetime)
	var background sync.WaitGroup
	background.Go(func() { s.sendHeartbeats(alive) })
	background.Go(func() { s.leases.Run(alive) })
	background.Go(func() { janitor{session: s}.run(s.draining) })
	var describing sync.WaitGroup
	describing.Go(describingWorker{session: s}.run)
	s.drain(s.takeJobs())
	describing.Wait()
	stop()
	background.Wait()
	s.leave()

	switch {
	case ctx.Err() == nil:
		return context.Cause(s.draining)
	case s.cluster.lifetime.Err() != nil:
		return errors.New("the worker has stopped without storing its results; another worker will repeat that work")
	}
	return nil
}

// join first makes sure that what it fetches can be stored.
func (s *session) join(ctx context.Context) error {
	c := s.cluster
	probe := queuesFolder + s.name + ".probe"
	if err := checkStore(ctx, c.store, c.id); err != nil {
		return err
	}
	if err := putText(ctx, c.store, probe, s.name); err != nil {
		return err
	}
	if err := c.store.Remove(ctx, probe); err != nil {
		return err
	}
	host, _ := os.Hostname() // it is only shown
	s.lastHeartbeat.Store(new(time.Now()))
	_, err := s.control.Exec(ctx, "INSERT INTO workers (id, host, version, lease, expires) VALUES ($1, $2, $3, $4, now() + $4)",
		s.name, host, version.Number, s.worker.options.Lease)
	if err != nil {
		return c.db.Explain(err)
	}
	s.worker.options.Log.Info("joined", "worker", s.name, "archive", c.settings.Archive)
	return os.MkdirAll(s.dir, 0o755)
}

// leave may fail: the others then wait for the lease to expire.
func (s *session) leave() {
	ctx, cancel := context.WithTimeout(s.cluster.lifetime, s.worker.options.Lease)
	defer cancel()
	if s.leases.Close(ctx) != nil {
		return
	}
	if _, err := s.control.Exec(ctx, removeWorkers("id = $1"), s.name); err != nil {
		return
	}
	_ = s.cluster.removeUnusedFiles(ctx) // the others try again
	s.worker.options.Log.Info("left", "worker", s.name)
}

// takeJobs returns once the session has drained.
func (s *session) takeJobs() error {
	c := s.cluster
	options := s.worker.options
	config := &river.Config{
		ID:                          s.name,
		Schema:                      schema,
		Workers:                     river.NewWorkers(),
		Queues:                      map[string]river.QueueConfig{queueOfBroad: {MaxWorkers: options.Jobs}, queueOfChosen: {MaxWorkers: options.Jobs}},
		JobTimeout:                  24*time.Hour + options.Turn,
		FetchCooldown:               20 * time.Millisecond,
		CompletedJobRetentionPeriod: time.Hour,
		Logger:                      slog.New(slog.DiscardHandler),
	}
	river.AddWorker(config.Workers, river.WorkFunc(func(ctx context.Context, job *river.Job[crawlJob]) error {
		return workCrawlJob(ctx, s, job)
	}))
	if c.settings.OpenSearch != "" {
		fullText, err := c.OpenSearch()
		if err != nil {
			return err
		}
		defer fullText.Close()
		config.Queues[queueOfTexts] = river.QueueConfig{MaxWorkers: textsAtOnce}
		river.AddWorker(config.Workers, river.WorkFunc(indexer{session: s, search: fullText}.work))
	}

	client, err := river.NewClient[pgx.Tx](riverpgxv5.New(c.db.Pool), config)
	if err != nil {
		return c.db.Explain(err)
	}
	if err := client.Start(c.lifetime); err != nil {
		return c.db.Explain(err)
	}
	<-s.draining.Done()
	options.Log.Info("draining", "worker", s.name)
	return client.Stop(context.WithoutCancel(c.lifetime))
}

// sendHeartbeats lets requests begin for half of the lease. Turns cut off the rest before it ends.
func (s *session) sendHeartbeats(ctx context.Context) {
	for ctx.Err() == nil {
		sent := time.Now()
		settings, err := s.heartbeat(ctx)
		switch {
		case errors.Is(err, pgx.ErrNoRows):
			s.drain(errGivenUp)
			s.cluster.end()
		case err == nil:
			s.lastHeartbeat.Store(&sent)
			s.leases.Renew(sent.Add(s.worker.options.Lease / 2))
			if settings != s.cluster.settings {
				s.drain(errNewSettings)
			}
		case ctx.Err() == nil:
			s.worker.warn(s.cluster.db.Explain(err))
		}
		_ = wait.For(ctx, s.worker.heartbeatInterval()) // the loop sees the error
	}
}

// heartbeat returns the cluster's current settings.
func (s *session) heartbeat(ctx context.Context) (Settings, error) {
	ctx, cancel := context.WithTimeout(ctx, s.worker.options.Lease/3)
	defer cancel()
	figures := s.worker.updateFigures(func(f *WorkerFigures) { f.Leases, _ = s.leases.Count() })
	current := Settings{Batches: s.cluster.settings.Batches} // that one is only for planners
	err := s.control.QueryRow(ctx, `
		UPDATE workers SET expires = now() + lease, draining = $2, figures = $3 FROM settings
		WHERE workers.id = $1 RETURNING archive, s3_endpoint, opensearch`, s.name, s.draining.Err() != nil, figures).
		Scan(&current.Archive, &current.S3Endpoint, &current.OpenSearch)
	return current, err
}

func (s *session) isAboutToExpire() bool {
	return time.Since(*s.lastHeartbeat.Load()) > s.worker.options.Lease*3/4
}
