package archivestore

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/commit"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/locks"
	"github.com/sheaf-archive/sheaf/internal/archive/pulls"
)

// RunOptions describe one run that writes into the archive. They may be zero.
type RunOptions struct {
	// Collection tags all that the run stores.
	Collection string
	// MaxWARCSize is the size at which a file is finished and the next begun.
	// A capture is never split.
	MaxWARCSize int64
	// UserAgent goes into each file's warcinfo, and Settings into the log.
	UserAgent string
	Settings  []crawllog.Setting
	// Resumes, if not 0, is the ID of the harvest that this run continues.
	Resumes int64
	// DryRun logs captures, but stores none.
	DryRun bool
	// SharedCommits is for a harvest of many sites at once. See Writer.AwaitCommit.
	SharedCommits bool
	// Committing, if not nil, is called as each commit begins, and what it returns
	// once all that was added before is durable. Neither may use the Writer.
	Committing func() (committed func())
}

// A Writer is one run's way into the archive. What is added through its three parts
// is committed together, and their lookups see only what is committed. After a
// filestore.ErrStorage it writes nothing more.
type Writer struct {
	Captures *captures.Writer
	Log      *crawllog.Writer
	Pulls    *pulls.Writer

	run     crawllog.Run
	isDraft bool
	// runLock is nil in a draft.
	runLock    io.Closer
	commits    *commit.Committer
	connection *index.Connection
	lookups    *index.Lookups
	// lock tells recovery that the run's files are still being written.
	lock *flock.Flock
}

var errOnlyDrafts = errors.New("a cluster's archive is written through a draft")

// Begin starts a run with WARC files of its own. The Writer must be closed.
func (a *Archive) Begin(ctx context.Context, o RunOptions) (_ *Writer, err error) {
	o.Collection = cmp.Or(o.Collection, captures.DefaultCollection)
	o.MaxWARCSize = cmp.Or(o.MaxWARCSize, captures.DefaultMaxWARCSize)
	if err := captures.CheckCollection(o.Collection); err != nil {
		return nil, err
	}
	if a.local == nil {
		return nil, errOnlyDrafts
	}
	if err := a.migrate(ctx); err != nil {
		return nil, err
	}
	token := strings.ToLower(rand.Text()[:10])
	w := &Writer{lock: a.local.locks.File(token), lookups: a.newLookups(), isDraft: a.draft != nil}
	if err := w.lock.Lock(); err != nil {
		return nil, err
	}
	begin := func(ctx context.Context, run crawllog.Run) error { return w.begin(ctx, a, run, o, token) }
	if a.draft != nil {
		err = begin(ctx, a.draft.run)
	} else {
		var run OpenRun
		run, err = a.startRun(ctx, o, begin)
		w.runLock = run.lock
	}
	if err != nil && !errors.Is(err, filestore.ErrStorage) {
		err = explainFullDisk(a.Dir(), err)
	}
	if err != nil {
		return nil, errors.Join(err, locks.Retire(w.lock))
	}
	return w, nil
}

// begin commits the start of the run, unless that is a cluster's.
func (w *Writer) begin(ctx context.Context, a *Archive, run crawllog.Run, o RunOptions, token string) error {
	place, err := a.Published().Journal.Reserve(ctx)
	if err != nil {
		return err
	}
	w.connection, err = a.local.index.Connect(ctx)
	if err != nil {
		return err
	}
	w.run = run
	w.wire(a, o, token, captures.NewLogAppender(a.local.warcs, place, run.Harvest, token))
	if w.isDraft {
		return nil
	}
	w.commits.Record(crawllog.Line{Harvest: run.Harvest, Run: &run})
	if err := w.commits.Commit(ctx); err != nil {
		_ = w.commits.Finish(ctx) // it closes the file, and returns the same error
		return errors.Join(err, w.connection.Close())
	}
	return nil
}

// wire makes the parts, around one Committer.
func (w *Writer) wire(a *Archive, o RunOptions, token string, log commit.Journal) {
	failure := commit.NewFailure(a.dir)
	appender := captures.NewAppender(a.local.warcs, failure, captures.AppenderOptions{
		Run: w.run.ID, Token: token, Collection: o.Collection, UserAgent: o.UserAgent, MaxSize: o.MaxWARCSize,
	})
	w.commits = commit.New(appender, log, w.connection, failure, commit.Options{Shared: o.SharedCommits, Committing: o.Committing})
	w.Log = crawllog.NewWriter(w.commits, w.lookups, crawllog.WriterOptions{Harvest: w.run.Harvest, DryRun: o.DryRun, IsDraft: a.draft != nil})

	holdings := captures.NewHoldings(captures.HoldingsOptions{
		Collection: o.Collection, Reader: a.Captures, WARCs: a.local.warcs, Lookups: w.lookups, Commits: w.commits,
	})
	pullOptions := pulls.WriterOptions{
		Index: a.index, Lookups: w.lookups, Commits: w.commits, Failure: failure, Run: w.run.ID, Collection: o.Collection, Holdings: holdings,
	}
	if a.draft != nil {
		pullOptions.Draft = a.draft.pulls
	}
	w.Pulls = pulls.NewWriter(pullOptions)
	w.Captures = captures.NewWriter(captures.WriterOptions{
		Reader: a.Captures, Appender: appender, Holdings: holdings, Log: w.Log, Pulls: w.Pulls, Commits: w.commits, DryRun: o.DryRun,
	})
}

// RunID numbers the run within its archive. Later ones have larger numbers.
func (w *Writer) RunID() int64 { return w.run.ID }

// HarvestID is the ID of the harvest's first run, under which its log is kept.
func (w *Writer) HarvestID() int64 { return w.run.Harvest }

// Commit syncs the WARC records, and then adds to the index all that points to
// them. It is not stopped by the end of ctx, so an interrupted harvest keeps what it has.
func (w *Writer) Commit(ctx context.Context) error { return w.commits.Commit(ctx) }

// AwaitCommit is Commit for one of many goroutines. With RunOptions.SharedCommits,
// it waits for the commit that is due anyway.
func (w *Writer) AwaitCommit(ctx context.Context) error { return w.commits.Await(ctx) }

// Checkpoint commits if that is due, and finishes a file that is full. Adding a
// capture does so too; call it now and then while much is logged and nothing added.
func (w *Writer) Checkpoint(ctx context.Context) error { return w.commits.Checkpoint(ctx) }

// CommitDue returns the time from which Checkpoint will commit.
func (w *Writer) CommitDue() time.Time { return w.commits.Due() }

// Close commits, finishes the current file and logs how the run ended.
func (w *Writer) Close(ctx context.Context, outcome string) error {
	if !w.isDraft {
		defer w.runLock.Close()
		ended := w.run.EndedWith(outcome)
		w.commits.Record(crawllog.Line{Harvest: ended.Harvest, Run: &ended})
	}
	err := w.commits.Finish(ctx)
	return errors.Join(err, w.lookups.Close(), w.connection.Close(), locks.Retire(w.lock))
}
