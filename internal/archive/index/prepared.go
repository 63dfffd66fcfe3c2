package index

import (
	"context"
	"database/sql"
)

// A preparedKey has the database too, since a migration replaces that.
type preparedKey struct {
	db    *sql.DB
	query SharedSQL
}

// AllPrepared is All for a short query that is made very often. SQLite takes longer to
// prepare such a query than to run it, so the statement is kept until the index is
// closed. PostgreSQL's driver does that by itself.
func AllPrepared[T any](ctx context.Context, x Index, scan func(Row, *T) error, query SharedSQL, args ...any) ([]T, error) {
	file, isFile := x.(*SQLite)
	if !isFile {
		return All(ctx, x, scan, string(query), args...)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// The driver is slower if the query can be cancelled.
	ctx = context.WithoutCancel(ctx)
	statement, err := file.prepare(ctx, query) //nolint:sqlclosecheck // it ends with the database
	if err != nil {
		return nil, x.Explain(err)
	}
	rows, err := statement.QueryContext(ctx, args...)
	if err != nil {
		return nil, x.Explain(err)
	}
	defer rows.Close()
	var all []T
	for rows.Next() {
		var value T
		if err := scan(rows, &value); err != nil {
			return nil, x.Explain(err)
		}
		all = append(all, value)
	}
	return all, x.Explain(rows.Err())
}

func (x *SQLite) prepare(ctx context.Context, query SharedSQL) (*sql.Stmt, error) {
	key := preparedKey{x.DB(), query}
	if kept, isKept := x.prepared.Load(key); isKept {
		return kept.(*sql.Stmt), nil
	}
	statement, err := key.db.PrepareContext(ctx, string(query))
	if err != nil {
		return nil, err
	}
	if kept, isKept := x.prepared.LoadOrStore(key, statement); isKept {
		return kept.(*sql.Stmt), statement.Close() //nolint:sqlclosecheck // another goroutine was quicker
	}
	return statement, nil
}
