package index

import (
	"context"
	"database/sql"
	"errors"
	"sync"

	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// A Query is a Statement, or SharedSQL.
type Query interface {
	textFor(x Index) string
}

// SharedSQL is a query that is valid in every Index.
type SharedSQL string

func (s SharedSQL) textFor(Index) string { return string(s) }

func (s Statement) textFor(x Index) string { return x.SQL(s) }

// Lookups runs the one-row queries that a harvest makes for every URL, and
// prepares each only once. It sees only what is committed. It may be shared
// between goroutines, and must be closed.
type Lookups struct {
	local *SQLite
	// published is the cluster's index if local is a draft's, and otherwise nil.
	published Index

	mu       sync.Mutex
	prepared map[Query]*sql.Stmt
}

// NewLookups takes nil for published unless local is the index of a draft.
func NewLookups(local *SQLite, published Index) *Lookups {
	return &Lookups{local: local, published: published, prepared: map[Query]*sql.Stmt{}}
}

// Find scans the row from the local index, or else from the published one.
func (l *Lookups) Find(ctx context.Context, scan func(Row) error, q Query, args ...any) (found bool, err error) {
	found, err = l.FindLocal(ctx, scan, q, args...)
	if found || err != nil {
		return found, err
	}
	return l.FindPublished(ctx, scan, q, args...)
}

// FindLocal asks only the local index.
func (l *Lookups) FindLocal(ctx context.Context, scan func(Row) error, q Query, args ...any) (found bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	// The query is short, and the driver is slower if it can be cancelled.
	ctx = context.WithoutCancel(ctx)
	statement, err := l.prepare(ctx, q) //nolint:sqlclosecheck // Close does
	if err != nil {
		return false, l.local.Explain(err)
	}
	err = scan(statement.QueryRowContext(ctx, args...))
	return err == nil, l.local.Explain(database.UnlessNoRows(err))
}

// FindPublished asks only the published index, if there is one.
func (l *Lookups) FindPublished(ctx context.Context, scan func(Row) error, q Query, args ...any) (found bool, err error) {
	if l.published == nil {
		return false, nil
	}
	err = l.published.Attempt(ctx, func(ctx context.Context) (err error) {
		found, err = First(ctx, l.published, scan, q.textFor(l.published), args...)
		return err
	})
	return found, err
}

func (l *Lookups) prepare(ctx context.Context, q Query) (*sql.Stmt, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if statement, ok := l.prepared[q]; ok {
		return statement, nil
	}
	statement, err := l.local.DB().PrepareContext(ctx, q.textFor(l.local)) //nolint:sqlclosecheck // Close does
	if err != nil {
		return nil, err
	}
	l.prepared[q] = statement
	return statement, nil
}

// Close frees the prepared statements.
func (l *Lookups) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var err error
	for _, statement := range l.prepared {
		err = errors.Join(err, statement.Close())
	}
	return err
}
