// Package describer runs metadata plugins over an archive's captures, and stores the
// results as CRATEs in metadata records.
//
// It keeps no progress of its own. The index says which results each payload has, so
// a run that was interrupted resumes by being run again.
package describer

import (
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin"
)

// Options need only Rules.
type Options struct {
	Rules []plugins.Rule
	// RetryBefore, if not zero, runs the plugins again that failed before that time.
	RetryBefore time.Time
	// Advanced is told of the totals so far. Damaged is told of each capture that
	// cannot be read. Neither is called by two goroutines at once.
	Advanced func(Totals)
	Damaged  func(captures.Damage)
	// Claim is for a cluster. It returns those of the payloads that no other describer is working on.
	Claim func(context.Context, []captures.PayloadKey) ([]captures.PayloadKey, error)
}

// BuiltinRules returns the built-in plugins of some names and groups, with the installed signatures.
func BuiltinRules(names []string) ([]plugins.Rule, error) {
	return builtin.Rules(builtin.Options{}, names...)
}

// Totals count what a run has done.
type Totals struct {
	// Captures were looked at, whether or not they lacked anything.
	Captures int `json:"captures"`
	// Described counts the payloads that gained results, and Failed those of them on which a plugin failed.
	Described int `json:"described"`
	Failed    int `json:"failed"`
	// Damaged captures cannot be read. Unresolved ones are revisits whose originals the archive lacks.
	Damaged    int `json:"damaged"`
	Unresolved int `json:"unresolved"`
	// Deferred counts the payloads that Claim did not grant.
	Deferred int `json:"-"`
}

// A Sink stores descriptions. Add is called concurrently.
type Sink interface {
	Add(ctx context.Context, subject captures.Entry, item crate.Item) error
	Commit(ctx context.Context) error
}

// A Describer goes through WARC files, one at a time. It must be closed.
type Describer struct {
	reader  *captures.Reader
	options Options
	budget  *plugins.Budget
	// liftBudget ends its share of the budget.
	liftBudget func()
	spools     *spool.Pool
	tally      tally
}

// New keeps large payloads in tempDir while the plugins read them.
func New(reader *captures.Reader, tempDir string, options Options) *Describer {
	budget := plugins.NewBudget()
	return &Describer{
		reader:     reader,
		options:    options,
		budget:     budget,
		liftBudget: budget.Limit(runtime.GOMAXPROCS(0)),
		spools:     spool.NewPool(tempDir),
		tally:      tally{advanced: options.Advanced, damaged: options.Damaged},
	}
}

// Close leaves the rules' plugins open.
func (d *Describer) Close() { d.liftBudget() }

// Totals are those of all its files so far.
func (d *Describer) Totals() Totals { return d.tally.add(Totals{}) }

// File gives each capture in a WARC file the results that it lacks.
func (d *Describer) File(ctx context.Context, name string, sink Sink) error {
	for offset := int64(0); ; {
		entries, err := d.reader.EntriesIn(ctx, name, offset)
		if err != nil || len(entries) == 0 {
			return err
		}
		offset = entries[len(entries)-1].Offset + 1
		entries = slices.DeleteFunc(entries, func(e captures.Entry) bool { return !e.Kind.HasPayload() })
		if err := d.page(ctx, entries, sink); err != nil {
			return err
		}
	}
}

// Local describes some files of an archive in a folder. Each description goes into the
// collection of its capture. The caller must hold the lock of Archive.LockDescribing.
func Local(ctx context.Context, a *archivestore.Archive, files []captures.File, options Options) (Totals, error) {
	d := New(a.Captures, a.TempDir(), options)
	defer d.Close()
	var collections []string
	for _, file := range files {
		if !slices.Contains(collections, file.Collection) {
			collections = append(collections, file.Collection)
		}
	}
	for _, collection := range collections {
		if err := d.Collection(ctx, a, collection, files); err != nil {
			return d.Totals(), err
		}
	}
	return d.Totals(), nil
}

// Collection describes those of the files that are in a collection, and writes to an
// archive in a folder, which may be a draft.
func (d *Describer) Collection(ctx context.Context, to *archivestore.Archive, collection string, files []captures.File) error {
	writer, err := to.BeginDescriptions(ctx, collection)
	if err != nil {
		return err
	}
	for _, file := range files {
		if file.Collection != collection {
			continue
		}
		if err := d.File(ctx, file.Name, writer); err != nil {
			_ = writer.Close(ctx) // it keeps what was done, and can only repeat the error
			return err
		}
	}
	return writer.Close(ctx)
}
