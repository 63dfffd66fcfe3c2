// Package pulls keeps the state that lets one pull of an OAI-PMH or ResourceSync
// endpoint build on the last: the latest version of each item, the items that are
// still pending, and how far each list has been read.
//
// An item is pending if its endpoint has listed it but it could not be stored. A
// later pull asks for it on its own. So it does for an item whose capture is lost.
//
// Each collection has a state of its own, so that it is whole by itself.
package pulls

import (
	"context"
	"sync"

	"github.com/sheaf-archive/sheaf/internal/archive/commit"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
)

// A Committer makes a run's changes durable together with its captures.
type Committer interface {
	Queue(changes ...index.Change)
	Await(ctx context.Context) error
	Checkpoint(ctx context.Context) error
}

// A Writer reads and changes the state of pulls for one run. Changes count once
// the run commits, and reads see only what is committed. It may be shared between
// goroutines.
type Writer struct {
	index   index.Index
	lookups *index.Lookups
	commits Committer
	run     int64
	draft   *Draft
	failure *commit.Failure

	collection string
	holdings   Holdings
	// checked has the endpoints that findLosses has dealt with.
	checked sync.Map
}

// WriterOptions are the parts of the run that a Writer belongs to.
type WriterOptions struct {
	Index      index.Index
	Lookups    *index.Lookups
	Commits    Committer
	Failure    *commit.Failure
	Run        int64
	Collection string
	Holdings   Holdings
	// Draft is nil unless the index is a draft of a cluster's.
	Draft *Draft
}

// NewWriter returns the Writer of a run.
func NewWriter(o WriterOptions) *Writer {
	return &Writer{
		index: o.Index, lookups: o.Lookups, commits: o.Commits, run: o.Run, draft: o.Draft, failure: o.Failure,
		collection: o.Collection, holdings: o.Holdings,
	}
}

// Load makes sure that the index has an endpoint's state, which a draft must
// first copy from its cluster. Call it before storing an item; the other methods
// call it themselves. An error also fails the run.
func (w *Writer) Load(ctx context.Context, endpoint string) error {
	if w.draft == nil {
		return nil
	}
	if err := w.draft.load(ctx, stateKey{w.collection, endpoint}); err != nil {
		return w.failure.Record(err)
	}
	return nil
}

func (w *Writer) queue(endpoint string, changes ...index.Change) {
	_ = w.Load(context.Background(), endpoint) // the next commit returns the error
	w.commits.Queue(changes...)
}
