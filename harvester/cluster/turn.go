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
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
	"github.com/sheaf-archive/sheaf/internal/store/diskspace"
)

// A batch whose turn has failed waits so long, and twice as long after each further failure.
const firstRetry, lastRetry = 2 * time.Second, 10 * time.Minute

// The files in a turn's folder.
const draftFolder, queueFile, packedQueueFile = "archive", "queue.sqlite", "queue.zst"

var errNotOurs = errors.New("the batch is no longer this job's")

// A claim is what a job learns of its batch and its round.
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

// A turn is a job that has claimed its batch.
type turn struct {
	*session
	crawlJob
	claim
	job int64
	dir string
}

// isOurs is the fence: a condition on batches, for the arguments of fence.
const isOurs = "round = $1 AND number = $2 AND job = $3 AND worker = $4"

func (t *turn) fence(more ...any) []any {
	return append([]any{t.Round, t.Batch, t.job, t.name}, more...)
}

// crawl tries a batch again for as long as it fails, since its URLs are nowhere else.
func (s *session) crawl(ctx context.Context, job *river.Job[crawlJob]) (err error) {
	t := &turn{session: s, crawlJob: job.Args, job: job.ID, dir: filepath.Join(s.dir, randomName())}
	var isClaimed bool
	t.claim, isClaimed, err = row[claim](s.Cluster, `UPDATE batches SET worker = $4 FROM rounds WHERE id = round AND round = $1 AND number = $2 AND job = $3 AND coalesce(worker, $4) = $4
		RETURNING queue, failures, rounds.batches, options, geoip, harvest, run, steps_done, wanted_until > now(), stopping`, t.fence()...)
	if !isClaimed {
		return err
	} else if s.draining.Err() != nil || !t.IsWanted && !t.IsStopping {
		return s.exec("UPDATE batches SET (job, worker) = (NULL, NULL) WHERE "+isOurs, t.fence()...)
	}
	s.metrics.running.Inc()
	defer s.metrics.running.Dec()
	defer os.RemoveAll(t.dir)
	if err = t.take(ctx); err == nil {
		return nil
	} else if errors.Is(err, errNotOurs) || s.lifetime.Err() != nil {
		s.metrics.turns.WithLabelValues("lost").Inc()
		return nil
	}
	s.metrics.turns.WithLabelValues("failed").Inc()
	s.complain(err)
	host, _ := os.Hostname() // it is only shown
	trouble := printable.Line(fmt.Sprintf("a batch has failed on %s, and will be tried again: %v", host, err))
	if err := s.exec("UPDATE batches SET (worker, live, failures, trouble) = (NULL, NULL, failures + 1, $5) WHERE "+isOurs, t.fence(trouble)...); err != nil {
		return err
	}
	return river.JobSnooze(min(firstRetry<<min(t.Failures, 20), lastRetry))
}

func (t *turn) take(ctx context.Context) (err error) {
	defer func() {
		if cause := recover(); cause != nil { // River would, but leave the batch claimed
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	options, err := t.prepare()
	if err != nil {
		return err
	}
	held, err := t.view()
	if err != nil {
		return err
	}
	failure := held.WatchServices()
	draft, err := held.Draft(ctx, options.Archive, crawllog.Run{ID: t.Run, Harvest: t.Harvest})
	if err != nil {
		return err
	}
	running, cut := context.WithCancel(ctx)
	defer cut()
	p := newPost(t, options.MinFreeSpace)
	go p.cutInTime(running, cut)
	options.Notice, options.Progress = p.notice, p.progressed
	ending, err := engine.RunPart(running, options, engine.Part{
		Archive: draft, FrontierFile: filepath.Join(t.dir, queueFile), Pace: &t.pace, Leases: t.leases, Watch: p.watch,
		HasEveryDomain: t.Batches == 1, StepsDone: t.StepsDone, Link: p,
	})
	if err := cmp.Or(p.failure, failure(), err, draft.Close()); err != nil {
		return err
	}
	return t.publish(p, p.report(ending), ending)
}

// prepare fills the turn's folder.
func (t *turn) prepare() (harvester.Options, error) {
	options, err := decodeOptions(t.Options)
	if err != nil {
		return options, err
	}
	if err := os.MkdirAll(t.dir, 0o755); err != nil {
		return options, err
	}
	if err := t.checkRoom(options.MinFreeSpace); err != nil {
		return options, err
	}
	if options.Archive = filepath.Join(t.dir, draftFolder); t.GeoIP != "" {
		if options.Round.GeoIP, err = t.cached(t.GeoIP); err != nil {
			return options, err
		}
	}
	if t.Queue == "" {
		return options, nil
	} else if err := t.unpackQueue(t.Queue, filepath.Join(t.dir, queueFile)); err != nil {
		return options, fmt.Errorf("reading the queue %s: %w; if it is lost, begin the harvest again with --restart", t.store.Locate(t.Queue), err)
	}
	return options, nil
}

func (t *turn) checkRoom(least int64) error {
	free, err := diskspace.Free(t.dir)
	if err == nil && free < least {
		err = fmt.Errorf("%s has %s left, and min-free-space is %s; make room, or name another --scratch", t.archive.Dir(), bytesize.Format(free), bytesize.Format(least))
	}
	return err
}
