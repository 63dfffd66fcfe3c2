package index

import (
	"context"
	"database/sql"
	"fmt"
	"iter"

	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// A Row is a *sql.Row or a *sql.Rows.
type Row interface {
	Scan(into ...any) error
}

// Into returns a function that scans a row into the given variables.
func Into(variables ...any) func(Row) error {
	return func(row Row) error { return row.Scan(variables...) }
}

// Column scans a row of one column.
func Column[T any](row Row, value *T) error { return row.Scan(value) }

// First scans the first row of a query, if it has one.
func First(ctx context.Context, x Index, scan func(Row) error, query string, args ...any) (found bool, err error) {
	err = scan(x.DB().QueryRowContext(ctx, query, args...))
	return err == nil, x.Explain(database.UnlessNoRows(err))
}

// Each yields the rows of a query, and holds a connection meanwhile. An error is
// the last thing that it yields.
func Each[T any](ctx context.Context, x Index, scan func(Row, *T) error, query string, args ...any) iter.Seq2[T, error] {
	scanRows := func(rows *sql.Rows, value *T) error { return scan(rows, value) }
	return func(yield func(T, error) bool) {
		for value, err := range database.Each(ctx, x.DB(), scanRows, query, args...) {
			if !yield(value, x.Explain(err)) {
				return
			}
		}
	}
}

// All collects the rows of a query whose result is known to be small.
func All[T any](ctx context.Context, x Index, scan func(Row, *T) error, query string, args ...any) ([]T, error) {
	scanRows := func(rows *sql.Rows, value *T) error { return scan(rows, value) }
	all, err := database.All(ctx, x.DB(), scanRows, query, args...)
	return all, x.Explain(err)
}

// Pages yields a long result without holding a connection. next returns the page
// that follows last, which is nil at first, and whether there may be more.
func Pages[T any](next func(last *T) (page []T, more bool, err error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var last *T
		for {
			page, more, err := next(last)
			if err != nil {
				var none T
				yield(none, err)
				return
			}
			for _, value := range page {
				if !yield(value, nil) {
					return
				}
			}
			if !more || len(page) == 0 {
				return
			}
			last = &page[len(page)-1]
		}
	}
}

// A Change is one part of a transaction.
type Change func(context.Context, *database.Transaction)

// Exec returns the Change that runs one statement.
func Exec(query string, args ...any) Change {
	return func(ctx context.Context, t *database.Transaction) { t.Exec(ctx, query, args...) }
}

// Apply makes all the changes or none.
func Apply(ctx context.Context, x Index, changes ...Change) error {
	return apply(ctx, x, x.DB(), changes)
}

func apply(ctx context.Context, x Index, db database.Beginner, changes []Change) error {
	t := database.Begin(ctx, db)
	for _, change := range changes {
		change(ctx, t)
	}
	if err := t.Commit(); err != nil {
		return fmt.Errorf("writing to the index: %w", x.Explain(err))
	}
	return nil
}
