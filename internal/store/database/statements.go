package database

import (
	"context"
	"database/sql"
	"errors"
	"iter"
	"strings"
)

// A Transaction prepares each statement once, and does nothing after an error.
// It must end with Commit or Rollback.
type Transaction struct {
	tx         *sql.Tx
	statements map[string]*sql.Stmt
	err        error
}

// A Beginner is a database or one of its connections.
type Beginner interface {
	BeginTx(ctx context.Context, options *sql.TxOptions) (*sql.Tx, error)
}

// Begin leaves any error for Commit to return.
func Begin(ctx context.Context, db Beginner) *Transaction {
	tx, err := db.BeginTx(ctx, nil)
	return &Transaction{tx: tx, statements: map[string]*sql.Stmt{}, err: err}
}

func (t *Transaction) prepare(ctx context.Context, query string) *sql.Stmt {
	if t.err == nil && t.statements[query] == nil {
		t.statements[query], t.err = t.tx.PrepareContext(ctx, query) //nolint:sqlclosecheck // it ends with the transaction
	}
	return t.statements[query]
}

// Exec runs a statement.
func (t *Transaction) Exec(ctx context.Context, query string, args ...any) {
	if statement := t.prepare(ctx, query); t.err == nil { //nolint:sqlclosecheck // as above
		_, t.err = statement.ExecContext(ctx, args...)
	}
}

// Copy adds the rows of another database's query to a table. Its error is that database's.
func (t *Transaction) Copy(ctx context.Context, table string, from Querier, query string, args ...any) error {
	for row, err := range Each(ctx, from, Values, query, args...) {
		if err != nil {
			return err
		}
		t.Exec(ctx, "INSERT INTO "+table+" VALUES (?"+strings.Repeat(", ?", len(row)-1)+")", row...)
	}
	return nil
}

// Values scans a row whatever its columns are.
func Values(rows *sql.Rows, values *[]any) error {
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	*values = make([]any, len(columns))
	into := make([]any, len(columns))
	for i := range into {
		into[i] = &(*values)[i]
	}
	return rows.Scan(into...)
}

// Find scans the first row of a query with one parameter, if there is one.
func (t *Transaction) Find(ctx context.Context, query string, key any, into ...any) (found bool) {
	if statement := t.prepare(ctx, query); t.err == nil { //nolint:sqlclosecheck // as above
		err := statement.QueryRowContext(ctx, key).Scan(into...)
		found, t.err = err == nil, UnlessNoRows(err)
	}
	return found
}

// Fail makes the transaction fail, unless err is nil.
func (t *Transaction) Fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// Err returns the first error so far.
func (t *Transaction) Err() error { return t.err }

// Commit rolls back instead if there was an error, and returns that.
func (t *Transaction) Commit() error {
	if t.err != nil {
		t.Rollback()
		return t.err
	}
	return t.tx.Commit()
}

// Rollback does nothing after Commit.
func (t *Transaction) Rollback() {
	if t.tx != nil {
		_ = t.tx.Rollback() // whatever led here says more
	}
}

// A Querier is a database or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// Column scans a row of one column.
func Column[T any](rows *sql.Rows, value *T) error { return rows.Scan(value) }

// UnlessNoRows returns nil for sql.ErrNoRows.
func UnlessNoRows(err error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

// Each yields the rows of a query. An error is the last thing that it yields.
func Each[T any](ctx context.Context, db Querier, scan func(*sql.Rows, *T) error, query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		rows, err := db.QueryContext(ctx, query, args...)
		if err != nil {
			yield(none, err)
			return
		}
		defer rows.Close()
		for rows.Next() {
			var value T
			if err := scan(rows, &value); !yield(value, err) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(none, err)
		}
	}
}

// All collects the rows of a query whose result is known to be small.
func All[T any](ctx context.Context, db Querier, scan func(*sql.Rows, *T) error, query string, args ...any) (all []T, err error) {
	for value, err := range Each(ctx, db, scan, query, args...) {
		if err != nil {
			return nil, err
		}
		all = append(all, value)
	}
	return all, nil
}
