// Package commit makes a run's captures, log entries and pull state durable together.
//
// The order is what makes a crash safe: first the captures are synced, then the
// journal's record of the log, and then one transaction adds everything to the index. New captures and
// changes keep coming in while a commit is under way.
package commit

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// A commit is due after an interval, or once MaxChanges wait in memory. A busy
// run rewrites the same pages of the index each time, so the interval is long
// enough to keep commits to a small share of the time.
const (
	MaxChanges = 12_000

	shortestInterval  = time.Second
	longestInterval   = 5 * time.Second
	intervalInCommits = 10
)

// Files are the WARC files of a run.
type Files interface {
	// IsFull reports whether the current file should be finished.
	IsFull() (bool, error)
	// Seal returns the records that were appended since its last call, even with an
	// error. With finish, the next capture begins a new file.
	Seal(finish bool) (Records, error)
}

// Records are those that one commit makes durable.
type Records interface {
	Sync() error
	// Changes add the records to the index.
	Changes() []index.Change
	// Close ends the commit, whether or not it succeeded.
	Close(committed bool) error
}

// A Line is a change that the journal keeps too, as JSON.
type Line interface {
	Apply(context.Context, *database.Transaction)
}

// A Journal writes the lines of a run. It is called by one commit at a time.
type Journal interface {
	// Seal appends the lines as one record, and is otherwise like that of Files.
	Seal(lines []Line, finish bool) (Records, error)
}

// NoJournal is the Journal of a writer that records no lines.
type NoJournal struct{}

// Seal implements Journal.
func (NoJournal) Seal([]Line, bool) (Records, error) { return noRecords{}, nil }

type noRecords struct{}

func (noRecords) Sync() error             { return nil }
func (noRecords) Changes() []index.Change { return nil }
func (noRecords) Close(bool) error        { return nil }

// A Database makes all the changes or none.
type Database interface {
	Apply(ctx context.Context, changes ...index.Change) error
}

// Options may be zero.
type Options struct {
	// Shared makes Await wait for the commit that is due anyway.
	Shared bool
	// Committing, if not nil, is called as each commit begins. What it returns is
	// called once all that was added before is durable.
	Committing func() (committed func())
}

// A Committer collects the changes of one run. It may be shared between goroutines.
type Committer struct {
	files    Files
	journal  Journal
	database Database
	failure  *Failure
	options  Options

	// committing is held for the whole of a commit.
	committing sync.Mutex

	// mu guards the rest. No other lock is taken while it is held.
	mu      sync.Mutex
	changes []index.Change
	lines   []Line
	due     time.Time
	// done is closed when the commit that takes those changes has ended.
	done chan struct{}
}

// New returns the Committer of a run.
func New(files Files, journal Journal, database Database, failure *Failure, options Options) *Committer {
	return &Committer{
		files: files, journal: journal, database: database, failure: failure, options: options,
		due: time.Now().Add(shortestInterval), done: make(chan struct{}),
	}
}

// Queue adds changes to the next commit.
func (c *Committer) Queue(changes ...index.Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changes = append(c.changes, changes...)
}

// Record adds a line to the next commit.
func (c *Committer) Record(line Line) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changes = append(c.changes, line.Apply)
	c.lines = append(c.lines, line)
}

// Due returns when Checkpoint will commit. It is zero if too many changes are waiting.
func (c *Committer) Due() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.changes) > MaxChanges {
		return time.Time{}
	}
	return c.due
}

// Checkpoint commits if that is due, and finishes a file that is full.
func (c *Committer) Checkpoint(ctx context.Context) error {
	isFull, err := c.files.IsFull()
	if err != nil {
		return err
	}
	due := c.Due()
	switch {
	case isFull || due.IsZero():
		c.committing.Lock() // wait, so that nothing piles up
	case time.Now().Before(due):
		return nil
	case !c.committing.TryLock():
		return nil
	}
	defer c.committing.Unlock()

	// Another goroutine may have committed meanwhile.
	isFull, err = c.files.IsFull()
	if err != nil {
		return err
	}
	if !isFull && time.Now().Before(c.Due()) {
		return nil
	}
	return c.commit(ctx, isFull)
}

// Commit makes all that was added durable. It is not stopped by the end of ctx,
// so an interrupted harvest keeps what it has.
func (c *Committer) Commit(ctx context.Context) error { return c.commitBy(ctx, time.Time{}) }

// Await is Commit for one of many goroutines. See Options.Shared.
func (c *Committer) Await(ctx context.Context) error {
	if c.options.Shared {
		return c.commitBy(ctx, c.Due())
	}
	return c.Commit(ctx)
}

// Finish commits, and finishes the current file.
func (c *Committer) Finish(ctx context.Context) error {
	c.committing.Lock()
	defer c.committing.Unlock()
	return c.commit(ctx, true)
}

// commitBy commits at a deadline, unless another goroutine has done so by then.
func (c *Committer) commitBy(ctx context.Context, deadline time.Time) error {
	c.mu.Lock()
	done := c.done
	c.mu.Unlock()
	select {
	case <-done:
	case <-ctx.Done():
	case <-time.After(time.Until(deadline)):
	}
	c.committing.Lock()
	defer c.committing.Unlock()
	select {
	case <-done:
		return c.failure.Err()
	default:
		return c.commit(ctx, false)
	}
}

// commit needs c.committing.
func (c *Committer) commit(ctx context.Context, finish bool) error {
	defer c.scheduleNext(time.Now())
	committed := func() {}
	if c.options.Committing != nil {
		committed = c.options.Committing()
	}
	// The changes are taken first, so every record that they speak of is sealed with them.
	changes, lines, done := c.takeChanges()
	defer close(done)
	captures, err := c.files.Seal(finish)
	if err == nil {
		err = captures.Sync()
	}
	if err != nil {
		lines = nil // the log must not speak of captures that may be lost
	}
	log, logErr := c.journal.Seal(lines, finish)
	err = cmp.Or(err, logErr)
	if err == nil {
		err = log.Sync()
	}
	if err == nil {
		err = c.apply(context.WithoutCancel(ctx), slices.Concat(captures.Changes(), log.Changes(), changes))
	}
	if err == nil {
		committed()
	}
	closeErr := errors.Join(captures.Close(err == nil), log.Close(err == nil))
	return c.failure.Record(cmp.Or(err, closeErr))
}

func (c *Committer) takeChanges() ([]index.Change, []Line, chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	changes, lines, done := c.changes, c.lines, c.done
	c.changes = nil
	c.lines = nil
	c.done = make(chan struct{})
	return changes, lines, done
}

func (c *Committer) apply(ctx context.Context, changes []index.Change) error {
	if len(changes) == 0 {
		return nil
	}
	return c.database.Apply(ctx, changes...)
}

func (c *Committer) scheduleNext(began time.Time) {
	interval := min(max(intervalInCommits*time.Since(began), shortestInterval), longestInterval)
	due := time.Now().Add(interval)
	c.mu.Lock()
	defer c.mu.Unlock()
	// A small commit just after a large one says nothing about the load.
	if due.After(c.due) {
		c.due = due
	}
}
