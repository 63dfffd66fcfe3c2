package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"time"

	"github.com/riverqueue/river"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/harvester/internal/engine"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
	"github.com/sheaf-archive/sheaf/internal/store/diskspace"
)

// A batch whose turn has failed waits so long, and twice as long after each further failure.
const (
	firstRetryPause = 2 * time.Second
	maxRetryPause   = 10 * time.Minute
)

// The files in a turn's folder.
const (
	draftFolder         = "archive"
	queueFile           = "queue.sqlite"
	compressedQueueFile = "queue.zst"
)

var errNotOurs = errors.New("another job has taken over this batch")

// A claim is what a job learns of its batch and its round, in the order of the columns.
type claim struct {
	Queue        string
	Failures     int
	Batches      int
	Options      []byte
	GeoIP        string
	Harvest, Run int64
	StepsDone    int
	IsWanted     bool
	IsStopping   bool
}

// A turn is one worker's period on a batch.
type turn struct {
	session *session
	cluster *Cluster
	round   int64
	batch   int
	job     int64
	dir     string
	claim   claim
}

// isOurs is a condition on batches that holds while a turn has its batch. It fences
// off a worker that was given up. Its arguments come from withFence.
const isOurs = "round = $1 AND number = $2 AND job = $3 AND worker = $4"

func (t *turn) withFence(more ...any) []any {
	return append([]any{t.round, t.batch, t.job, t.session.name}, more...)
}

// workCrawlJob tries a batch again for as long as it fails, since its URLs are nowhere else.
func workCrawlJob(ctx context.Context, s *session, job *river.Job[crawlJob]) error {
	t := &turn{session: s, cluster: s.cluster, round: job.Args.Round, batch: job.Args.Batch, job: job.ID, dir: filepath.Join(s.dir, randomName())}
	if isClaimed, err := t.claimBatch(); !isClaimed {
		return err
	}
	isNeeded := t.claim.IsWanted || t.claim.IsStopping
	if !isNeeded || s.draining.Err() != nil {
		return t.cluster.exec("UPDATE batches SET job = NULL, worker = NULL WHERE "+isOurs, t.withFence()...)
	}

	metrics := s.worker.metrics
	metrics.running.Inc()
	defer metrics.running.Dec()
	defer os.RemoveAll(t.dir)
	err := t.run(ctx)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errNotOurs) || t.cluster.lifetime.Err() != nil:
		metrics.turns.WithLabelValues("lost").Inc()
		return nil
	}
	metrics.turns.WithLabelValues("failed").Inc()
	return t.retryLater(err)
}

func (t *turn) claimBatch() (isClaimed bool, err error) {
	t.claim, isClaimed, err = row[claim](t.cluster, `
		UPDATE batches SET worker = $4 FROM rounds
		WHERE id = round AND round = $1 AND number = $2 AND job = $3 AND coalesce(worker, $4) = $4
		RETURNING queue, failures, rounds.batches, options, geoip, harvest, run, steps_done, wanted_until > now(), stopping`, t.withFence()...)
	return isClaimed, err
}

func (t *turn) retryLater(cause error) error {
	t.session.worker.warn(cause)
	host, _ := os.Hostname() // it is only shown
	text := printable.Line(fmt.Sprintf("a batch has failed on %s, and will be tried again: %v", host, cause))
	err := t.cluster.exec("UPDATE batches SET worker = NULL, live = NULL, failures = failures + 1, trouble = $5 WHERE "+isOurs, t.withFence(text)...)
	if err != nil {
		return err
	}
	return river.JobSnooze(min(firstRetryPause<<min(t.claim.Failures, 20), maxRetryPause))
}

// run crawls into a draft of the archive, and publishes that.
func (t *turn) run(ctx context.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // River would recover too, but leave the batch claimed
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	options, err := t.prepareFolder()
	if err != nil {
		return err
	}
	// The archive is attached anew, so that WatchServices tells only of this turn's failures.
	shared, err := archivestore.Attach(t.cluster.db.Backend(t.cluster.store), t.session.dir)
	if err != nil {
		return err
	}
	serviceFailure := shared.WatchServices()
	draft, err := shared.Draft(ctx, options.Archive, crawllog.Run{ID: t.claim.Run, Harvest: t.claim.Harvest})
	if err != nil {
		return err
	}

	link := newLink(t, options.MinFreeSpace)
	result, crawlErr := t.crawl(ctx, options, draft, link)
	closeErr := draft.Close()
	// The first of these is the cause of any other.
	if err := cmp.Or(link.failure, serviceFailure(), crawlErr, closeErr); err != nil {
		return err
	}
	return publish(t, link, result)
}

func (t *turn) crawl(ctx context.Context, options harvester.Options, draft *archivestore.Archive, link *link) (engine.PartResult, error) {
	ctx, cutShort := context.WithCancel(ctx)
	defer cutShort()
	go func() {
		defer cutShort()
		link.awaitDeadline(ctx)
	}()
	options.Notice = link.figures.addNotice
	options.Progress = link.figures.setProgress
	return engine.RunPart(ctx, options, engine.Part{
		Archive:        draft,
		FrontierFile:   filepath.Join(t.dir, queueFile),
		HasEveryDomain: t.claim.Batches == 1,
		StepsDone:      t.claim.StepsDone,
		Link:           link,
		Pace:           &t.session.worker.pace,
		Leases:         t.session.leases,
		Browsers:       &t.session.worker.browsers,
		Watch:          link.figures.setActivity,
	})
}

// prepareFolder downloads what the turn needs, and returns options that point to it.
func (t *turn) prepareFolder() (harvester.Options, error) {
	options, err := decodeOptions(t.claim.Options)
	if err != nil {
		return options, err
	}
	options.Archive = filepath.Join(t.dir, draftFolder)
	if err := os.MkdirAll(t.dir, 0o755); err != nil {
		return options, err
	}
	if err := t.checkFreeSpace(options.MinFreeSpace); err != nil {
		return options, err
	}
	if t.claim.GeoIP != "" {
		if options.Round.GeoIP, err = t.session.cached(t.claim.GeoIP); err != nil {
			return options, err
		}
	}
	if t.claim.Queue == "" {
		return options, nil
	}
	if err := t.cluster.downloadQueue(t.claim.Queue, filepath.Join(t.dir, queueFile)); err != nil {
		return options, fmt.Errorf("reading the queue %s: %w; if it is lost, start the harvest again with --restart", t.cluster.store.Locate(t.claim.Queue), err)
	}
	return options, nil
}

func (t *turn) checkFreeSpace(least int64) error {
	free, err := diskspace.Free(t.dir)
	if err != nil || free >= least {
		return err
	}
	return fmt.Errorf("%s has %s left, and min-free-space is %s; free some space, or choose another --scratch",
		t.cluster.archive.Dir(), bytesize.Format(free), bytesize.Format(least))
}
