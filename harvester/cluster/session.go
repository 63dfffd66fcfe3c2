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
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/version"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

// The scratch folder's folder, in which each worker has one of its name.
const workFolder = "work"

// A session is a worker under one name. Whatever it has claimed is lost with that name.
type session struct {
	*worker
	*Cluster
	name, dir string
	// control has connections of its own, so that no bulk load holds up a sign of life.
	control *pgxpool.Pool
	leases  *leases.Keeper
	caching sync.Mutex

	// draining ends when the session should.
	draining context.Context
	drain    context.CancelCauseFunc
	// heard is when the last sign of life was sent that arrived.
	heard atomic.Pointer[time.Time]
}

func (w *worker) connect(ctx context.Context) (_ *session, err error) {
	s := &session{worker: w, name: randomName()}
	if s.Cluster, err = connect(ctx, w.url, s.name, Options{Scratch: w.Scratch, Waiting: w.complain}); err != nil {
		return nil, err
	}
	config := s.db.Pool.Config()
	config.MaxConns, config.MinConns = 3, 0
	if s.control, err = pgxpool.NewWithConfig(s.lifetime, config); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.dir, s.leases = filepath.Join(s.archive.Dir(), workFolder, s.name), leases.New(s.control, s.name)
	return s, nil
}

// run returns nil once ctx has ended and all is stored. It closes the session.
func (s *session) run(ctx context.Context) error {
	defer s.Close()
	defer s.control.Close()
	s.draining, s.drain = context.WithCancelCause(ctx)
	defer s.drain(nil)
	if err := s.join(ctx); err != nil {
		return err
	}
	defer os.RemoveAll(s.dir)
	defer s.metrics.watch(s)()
	alive, stop := context.WithCancel(s.lifetime)
	var background sync.WaitGroup
	background.Go(func() { s.keepAlive(alive) })
	background.Go(func() { s.leases.Run(alive) })
	background.Go(func() { s.keepOrder(s.draining) })
	err := s.takeJobs()
	s.drain(err)
	stop()
	background.Wait()
	s.leave()
	if ctx.Err() != nil && s.lifetime.Err() == nil {
		return nil
	} else if ctx.Err() != nil {
		return errors.New("it has left without storing its work, which another worker will repeat")
	}
	return context.Cause(s.draining)
}

// join first makes sure that what it fetches can be stored.
func (s *session) join(ctx context.Context) error {
	probe := queuesFolder + s.name + ".probe"
	if err := checkStore(ctx, s.store, s.id); err != nil {
		return err
	}
	if err := putText(ctx, s.store, probe, s.name); err != nil {
		return err
	}
	if err := s.store.Remove(ctx, probe); err != nil {
		return err
	}
	host, _ := os.Hostname() // it is only shown
	s.heard.Store(new(time.Now()))
	if _, err := s.control.Exec(ctx, "INSERT INTO workers (id, host, version, lease, expires) VALUES ($1, $2, $3, $4, now() + $4)", s.name, host, version.Number, s.Lease); err != nil {
		return s.db.Explain(err)
	}
	s.Log.Info("joined", "worker", s.name, "archive", s.settings.Archive)
	return os.MkdirAll(s.dir, 0o755)
}

// leave is a courtesy: without it, the others wait for the lease to expire.
func (s *session) leave() {
	ctx, cancel := context.WithTimeout(s.lifetime, s.Lease)
	defer cancel()
	if s.leases.Close(ctx) != nil {
		return
	}
	if _, err := s.control.Exec(ctx, dismissal("id = $1"), s.name); err == nil {
		_ = s.sweep(ctx) // the others try again
		s.Log.Info("left", "worker", s.name)
	}
}

// takeJobs returns once the session has drained.
func (s *session) takeJobs() error {
	config := &river.Config{
		ID: s.name, Schema: schema, Workers: river.NewWorkers(), JobTimeout: 24*time.Hour + s.Turn, Logger: slog.New(slog.DiscardHandler),
		Queues:        map[string]river.QueueConfig{queueOfBroad: {MaxWorkers: s.Jobs}, queueOfChosen: {MaxWorkers: s.Jobs}},
		FetchCooldown: 20 * time.Millisecond, CompletedJobRetentionPeriod: time.Hour,
	}
	river.AddWorker(config.Workers, river.WorkFunc(s.crawl))
	if s.settings.OpenSearch != "" {
		texts, err := s.newIndexer()
		if err != nil {
			return err
		}
		defer texts.Close()
		config.Queues[queueOfTexts] = river.QueueConfig{MaxWorkers: textsAtOnce}
		river.AddWorker(config.Workers, river.WorkFunc(texts.index))
	}
	client, err := river.NewClient[pgx.Tx](riverpgxv5.New(s.db.Pool), config)
	if err == nil {
		err = client.Start(s.lifetime)
	}
	if err != nil {
		return s.db.Explain(err)
	}
	<-s.draining.Done()
	s.Log.Info("draining", "worker", s.name)
	return client.Stop(context.WithoutCancel(s.lifetime))
}

// keepAlive lets requests begin for half of the lease. Turns cut off the rest before it ends.
func (s *session) keepAlive(ctx context.Context) {
	for ; ctx.Err() == nil; _ = wait.For(ctx, s.beat()) {
		sent := time.Now()
		switch settings, err := s.signOfLife(ctx); {
		case errors.Is(err, pgx.ErrNoRows):
			s.drain(errGivenUp)
			s.end()
		case err == nil:
			s.heard.Store(&sent)
			if s.leases.Renew(sent.Add(s.Lease / 2)); settings != s.settings {
				s.drain(errNewSettings)
			}
		case ctx.Err() == nil:
			s.complain(s.db.Explain(err))
		}
	}
}

func (s *session) signOfLife(ctx context.Context) (current Settings, _ error) {
	ctx, cancel := context.WithTimeout(ctx, s.Lease/3)
	defer cancel()
	current.Batches = s.settings.Batches // which is only for planners
	figures := s.count(func(f *WorkerFigures) { f.Leases, _ = s.leases.Count() })
	err := s.control.QueryRow(ctx, `UPDATE workers SET expires = now() + lease, draining = $2, figures = $3 FROM settings
		WHERE workers.id = $1 RETURNING archive, s3_endpoint, opensearch`, s.name, s.draining.Err() != nil, figures).Scan(&current.Archive, &current.S3Endpoint, &current.OpenSearch)
	return current, err
}

func (s *session) isAboutToExpire() bool { return time.Since(*s.heard.Load()) > s.Lease*3/4 }

// view returns the archive anew, so that a job learns only of its own failures from WatchServices.
func (s *session) view() (*archivestore.Archive, error) {
	return archivestore.Attach(s.db.Backend(s.store), s.dir)
}
