package cluster

import (
	"context"
	"errors"
	"time"

	"github.com/riverqueue/river"

	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/internal/store/outage"
)

const (
	textsAtOnce = 2
	// No more files than this have a job at one time.
	maxTextJobs = 1000
	// A file whose text could not be indexed waits so long.
	indexRetryPause = time.Minute
)

// An indexer does a worker's jobs for OpenSearch.
type indexer struct {
	session *session
	search  *Search
}

// work may be repeated, since a capture replaces itself.
func (x indexer) work(_ context.Context, job *river.Job[indexJob]) error {
	s := x.session
	file, isClaimed, err := row[warcFile](s.cluster,
		"UPDATE texts SET worker = $3 FROM warcs WHERE warc = $1 AND job = $2 AND id = warc RETURNING id, name, size", job.Args.WARC, job.ID, s.name)
	if !isClaimed {
		return err
	}
	var added search.Progress
	failure := outage.Await(s.draining, s.worker.warn, func() (err error) {
		added, err = x.search.add(s.draining, file, search.UpdateOptions{})
		return err
	})
	if failure == nil {
		s.worker.metrics.texts.Add(float64(added.Captures))
		s.worker.updateFigures(func(f *WorkerFigures) { f.Indexed += int64(added.Captures) })
		return s.cluster.exec("DELETE FROM texts WHERE warc = $1", file.ID)
	}

	var pause time.Duration
	if !errors.Is(failure, context.Canceled) && s.draining.Err() == nil {
		s.worker.warn(failure)
		pause = indexRetryPause
	}
	if err := s.cluster.exec("UPDATE texts SET worker = NULL WHERE warc = $1 AND job = $2", file.ID, job.ID); err != nil {
		return err
	}
	return river.JobSnooze(pause)
}
