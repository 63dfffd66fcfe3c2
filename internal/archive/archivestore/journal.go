package archivestore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/journal"
	"github.com/sheaf-archive/sheaf/internal/archive/locks"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
)

func (a *Archive) newJournal() *journal.Journal {
	return journal.New(journal.Options{
		Index: a.index, Locker: a.locker, Migrate: a.migrate,
		Put: func(ctx context.Context, name string, records iter.Seq2[journal.Record, error]) error {
			return a.Captures.PutJournalFile(ctx, a.TempDir(), name, records)
		},
	})
}

// replayer returns what obeys the records of this archive's journal, and no others.
func (a *Archive) replayer(ctx context.Context) (captures.Replayer, error) {
	files, err := filestore.ListWARCs(ctx, a.warcs.Store())
	if err != nil {
		return nil, err
	}
	own, err := a.Journal.Adopt(ctx, files)
	return func(file string, found warc.Record) (index.Change, error) {
		record, isJournal := journal.Read(found)
		if !isJournal || own == "" || journal.ArchiveOf(file) != own || record.Archive != own {
			return nil, nil
		}
		if record.Kind != journal.KindLog {
			return record.Replay()
		}
		effects, err := crawllog.Effects(record)
		if err != nil {
			return nil, fmt.Errorf("the record %s: %w", record.ID, err)
		}
		return record.Replay(effects...)
	}, err
}

// CompleteJournal writes the logs and orders that are only in the databases, as those of
// an earlier release are. It writes nothing if there are none, or if the index is not migrated.
func (a *Archive) CompleteJournal(ctx context.Context) error {
	if a.NeedsMigration() {
		return nil
	}
	unrecorded, err := a.Runs.Unrecorded(ctx)
	if err == nil && len(unrecorded) > 0 {
		err = a.withJournal(ctx, a.recordLogs)
	}
	if err != nil {
		return err
	}
	return a.ledger.Reconcile(ctx)
}

func (a *Archive) withJournal(ctx context.Context, write func(context.Context) error) error {
	lock, err := a.Journal.Lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	return write(ctx)
}

// recordLogs needs the journal's lock. A run holds that until its start is recorded, so
// none of these harvests is running.
func (a *Archive) recordLogs(ctx context.Context) error {
	unrecorded, err := a.Runs.Unrecorded(ctx)
	if len(unrecorded) == 0 {
		return err
	}
	all, err := a.Runs.All(ctx)
	if err != nil {
		return err
	}
	lines := func(yield func(crawllog.Line, error) bool) {
		for _, harvest := range unrecorded {
			runs := slices.DeleteFunc(slices.Clone(all), func(run crawllog.Run) bool { return run.Harvest != harvest })
			for line, err := range a.Log.Lines(ctx, runs) {
				if !yield(line, err) {
					return
				}
			}
		}
	}
	return a.Journal.Write(ctx, crawllog.Records(lines))
}

// An OpenRun has begun, and counts as running until it is ended or its process dies.
type OpenRun struct {
	crawllog.Run
	lock io.Closer
}

// startRun adds a run to the index, and has record put it into the journal.
func (a *Archive) startRun(ctx context.Context, o RunOptions, record func(context.Context, crawllog.Run) error) (run OpenRun, err error) {
	err = a.withJournal(ctx, func(ctx context.Context) error {
		// The run may resume a harvest whose log is not recorded yet.
		err := a.recordLogs(ctx)
		if err != nil {
			return err
		}
		run.Run, err = a.Runs.Begin(ctx, o.Collection, o.Settings, o.Resumes)
		if err != nil {
			return err
		}
		ctx = context.WithoutCancel(ctx)
		run.lock, err = a.locker.Lock(ctx, locks.Run(run.ID))
		if err != nil {
			return err
		}
		if err := record(ctx, run.Run); err != nil {
			return errors.Join(err, run.lock.Close())
		}
		return nil
	})
	return run, err
}

// BeginRun only logs the start of a run, as Begin does. It is for a cluster, whose
// runs are written through drafts.
func (a *Archive) BeginRun(ctx context.Context, o RunOptions) (OpenRun, error) {
	return a.startRun(ctx, o, a.recordRun)
}

// EndRun logs how a run from BeginRun ended, even after ctx has.
func (a *Archive) EndRun(ctx context.Context, run OpenRun, outcome string) error {
	defer run.lock.Close()
	ctx = context.WithoutCancel(ctx)
	ended := run.EndedWith(outcome)
	if err := a.Runs.End(ctx, ended); err != nil {
		return err
	}
	return a.withJournal(ctx, func(ctx context.Context) error { return a.recordRun(ctx, ended) })
}

func (a *Archive) recordRun(ctx context.Context, run crawllog.Run) error {
	record, err := run.Record()
	if err != nil {
		return err
	}
	return a.Journal.Write(ctx, journal.Only(record))
}
