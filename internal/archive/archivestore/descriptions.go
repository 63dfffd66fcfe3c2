package archivestore

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"strings"

	"github.com/gofrs/flock"

	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/commit"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/locks"
)

// A DescriptionWriter adds the archive's own CRATEs to one collection. It is no harvest,
// so it has no number and no log. It may be shared between goroutines.
type DescriptionWriter struct {
	appender   *captures.Appender
	commits    *commit.Committer
	connection *index.Connection
	// lock tells recovery that its files are still being written.
	lock *flock.Flock
}

// LockDescribing migrates the index if need be, and then waits until nobody else describes the archive.
func (a *Archive) LockDescribing(ctx context.Context, waiting func()) (io.Closer, error) {
	if err := a.migrate(ctx); err != nil {
		return nil, err
	}
	isLocked, err := a.locker.IsLocked(ctx, locks.Describe)
	if err != nil {
		return nil, err
	}
	if isLocked {
		waiting()
	}
	return a.locker.Lock(ctx, locks.Describe)
}

// BeginDescriptions creates no file before the first is added. The writer must be closed.
func (a *Archive) BeginDescriptions(ctx context.Context, collection string) (*DescriptionWriter, error) {
	if a.local == nil {
		return nil, errOnlyDrafts
	}
	token := strings.ToLower(rand.Text()[:10])
	lock := a.local.locks.File(token)
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	connection, err := a.local.index.Connect(ctx)
	if err != nil {
		return nil, errors.Join(err, locks.Retire(lock))
	}
	failure := commit.NewFailure(a.dir)
	appender := captures.NewAppender(a.local.warcs, failure, captures.AppenderOptions{Token: token, Collection: collection, MaxSize: captures.DefaultMaxWARCSize})
	commits := commit.New(appender, commit.NoJournal{}, connection, failure, commit.Options{})
	return &DescriptionWriter{appender: appender, commits: commits, connection: connection, lock: lock}, nil
}

// Add stores a CRATE in place of any earlier one of the subject's payload.
func (w *DescriptionWriter) Add(ctx context.Context, subject captures.Entry, item crate.Item) error {
	if err := w.appender.AppendDescription(subject, item); err != nil {
		return err
	}
	return w.commits.Checkpoint(ctx)
}

// Commit makes what was added durable, and visible to look-ups.
func (w *DescriptionWriter) Commit(ctx context.Context) error { return w.commits.Commit(ctx) }

// Close commits, and finishes the current file.
func (w *DescriptionWriter) Close(ctx context.Context) error {
	err := w.commits.Finish(ctx)
	return errors.Join(err, w.connection.Close(), locks.Retire(w.lock))
}
