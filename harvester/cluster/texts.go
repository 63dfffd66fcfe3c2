package cluster

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/archive/search/opensearch"
	"github.com/sheaf-archive/sheaf/internal/store/outage"
)

const (
	textsAtOnce = 2
	// No more files than this have a job at one time.
	mostTextJobs = 1000
)

// A Search is the full text of a cluster that has OpenSearch.
type Search struct {
	index   *opensearch.Index
	cluster *Cluster
}

// OpenSearch needs Settings.OpenSearch. It makes no request. Close the result before the Cluster.
func (c *Cluster) OpenSearch() (*Search, error) {
	x, err := opensearch.Open(c.Archive(), c.settings.OpenSearch)
	return &Search{x, c}, err
}

// Search implements search.Engine.
func (s *Search) Search(ctx context.Context, r search.Request) (*search.Results, error) {
	if err := r.Validate(); err != nil {
		return nil, err
	}
	b, err := s.cluster.backlog(ctx)
	if err != nil {
		return nil, err
	}
	results, err := s.index.Search(ctx, r)
	if err == nil {
		results.Partial = b.UnindexedFiles > 0
	}
	return results, err
}

// Skipped implements search.Engine.
func (s *Search) Skipped(ctx context.Context) iter.Seq2[search.Skipped, error] {
	return s.index.Skipped(ctx)
}

// Close leaves the Cluster open.
func (s *Search) Close() error { return s.index.Close() }

type warcFile struct {
	ID   int64
	Name string
	Size int64
}

// Update does at once what the workers would do in time. It ignores UpdateOptions.Wait.
func (s *Search) Update(ctx context.Context, options search.UpdateOptions) (all search.Progress, _ error) {
	files, err := rows[warcFile](s.cluster, "SELECT id, name, size FROM warcs WHERE text = 'due' ORDER BY id")
	for _, file := range files {
		all.BytesInAll += file.Size
	}
	for i := 0; i < len(files) && err == nil; i++ {
		var p search.Progress
		if p, err = s.add(ctx, files[i], options); err == nil {
			all.Captures, all.Extracted, all.Skipped, all.Bytes = all.Captures+p.Captures, all.Extracted+p.Extracted, all.Skipped+p.Skipped, all.Bytes+files[i].Size
		}
		if options.Committed != nil {
			options.Committed(all)
		}
	}
	return all, err
}

// Empty deletes the index, so that every file is due again.
func (s *Search) Empty(ctx context.Context) error {
	if err := s.index.Empty(ctx); err != nil {
		return err
	}
	return s.cluster.exec("WITH running AS (DELETE FROM texts) UPDATE warcs SET text = 'due' WHERE text != 'due'")
}

func (s *Search) add(ctx context.Context, file warcFile, options search.UpdateOptions) (search.Progress, error) {
	progress, waits, err := s.index.Add(ctx, file.Name, options)
	if err == nil {
		err = s.cluster.exec("UPDATE warcs SET text = CASE WHEN $2 THEN 'waiting' ELSE 'done' END WHERE id = $1", file.ID, waits)
	}
	return progress, err
}

// queueTexts gives a job to each file whose text is due.
func (s *session) queueTexts(ctx context.Context) error {
	if s.settings.OpenSearch == "" {
		return nil
	}
	return pgx.BeginFunc(ctx, s.db.Pool, func(tx pgx.Tx) error {
		found, _ := tx.Query(ctx, `INSERT INTO texts SELECT id FROM warcs WHERE text = 'due' AND id NOT IN (SELECT warc FROM texts)
			ORDER BY id LIMIT greatest(0, $1 - (SELECT count(*) FROM texts)) FOR UPDATE SKIP LOCKED ON CONFLICT DO NOTHING RETURNING warc`, mostTextJobs)
		files, err := pgx.CollectRows(found, pgx.RowTo[int64])
		if err != nil || len(files) == 0 {
			return err
		}
		jobs := make([]river.JobArgs, len(files))
		for i, file := range files {
			jobs[i] = indexJob{WARC: file}
		}
		ids, err := s.insertJobs(ctx, tx, queueOfTexts, jobs)
		if err == nil {
			_, err = tx.Exec(ctx, "UPDATE texts SET job = given.job FROM unnest($1::bigint[], $2::bigint[]) AS given (file, job) WHERE warc = file", files, ids)
		}
		return err
	})
}

type indexer struct {
	*session
	*Search
}

func (s *session) newIndexer() (indexer, error) {
	x, err := s.OpenSearch()
	return indexer{s, x}, err
}

func (x indexer) Close() error { return x.Search.Close() }

// index may be repeated, since a capture replaces itself.
func (x indexer) index(_ context.Context, job *river.Job[indexJob]) error {
	file, isClaimed, err := row[warcFile](x.Cluster, "UPDATE texts SET worker = $3 FROM warcs WHERE warc = $1 AND job = $2 AND id = warc RETURNING id, name, size", job.Args.WARC, job.ID, x.name)
	if !isClaimed {
		return err
	}
	var progress search.Progress
	failure := outage.Await(x.draining, x.complain, func() (err error) {
		progress, err = x.add(x.draining, file, search.UpdateOptions{})
		return err
	})
	if failure == nil {
		x.metrics.texts.Add(float64(progress.Captures))
		x.count(func(f *WorkerFigures) { f.Indexed += int64(progress.Captures) })
		return x.exec("DELETE FROM texts WHERE warc = $1", file.ID)
	}
	pause := time.Duration(0)
	if !errors.Is(failure, context.Canceled) && x.draining.Err() == nil {
		x.complain(failure)
		pause = time.Minute
	}
	err = x.exec("UPDATE texts SET worker = NULL WHERE warc = $1 AND job = $2", file.ID, job.ID)
	return cmp.Or(err, river.JobSnooze(pause))
}
