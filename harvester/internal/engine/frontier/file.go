package frontier

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"

	"github.com/ncruces/go-sqlite3"
)

// A lost commit costs only work: the archive, which is synced, is always ahead.
const pragmas = `PRAGMA locking_mode = exclusive;
	PRAGMA journal_mode = wal;
	PRAGMA synchronous = normal;
	PRAGMA cache_size = -32000;
	PRAGMA wal_autocheckpoint = 10000`

// A file is the connection, always inside a transaction. It bypasses database/sql,
// which would double the cost of these tiny queries, and keeps its first error.
type file struct {
	path       string
	conn       *sqlite3.Conn
	statements map[string]*sqlite3.Stmt
	err        error
}

func newFile(path string) *file {
	return &file{path: path, statements: map[string]*sqlite3.Stmt{}}
}

func (f *file) connect(ctx context.Context) (err error) {
	if err := migrate(ctx, f.path); err != nil {
		return err
	}
	if f.conn, err = sqlite3.OpenFlags(f.path, sqlite3.OPEN_READWRITE); err != nil {
		return err
	}
	return f.conn.Exec(pragmas + "; BEGIN")
}

func (f *file) commit() {
	if f.err == nil {
		f.err = f.conn.Exec("COMMIT; BEGIN")
	}
}

func (f *file) close() error {
	for _, statement := range f.statements {
		_ = statement.Close() // it only repeats the last error
	}
	if f.conn == nil {
		return nil
	}
	return f.conn.Close()
}

// remove leaves the lock file, on which another process may be waiting.
func (f *file) remove() error {
	for _, suffix := range []string{"-wal", "-journal", ""} {
		if err := os.Remove(f.path + suffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// rows runs a query. A row's columns are valid until the next one.
func (f *file) rows(query string, args ...any) iter.Seq[*sqlite3.Stmt] {
	return func(yield func(*sqlite3.Stmt) bool) {
		if f.err != nil {
			return
		}
		statement, err := f.prepare(query, args)
		if err != nil {
			f.err = err
			return
		}
		for statement.Step() {
			if !yield(statement) {
				break
			}
		}
		if err := statement.Reset(); err != nil {
			f.err = err
		}
	}
}

func (f *file) prepare(query string, args []any) (statement *sqlite3.Stmt, err error) {
	statement = f.statements[query]
	if statement == nil {
		if statement, _, err = f.conn.Prepare(query); err != nil {
			return nil, err
		}
		f.statements[query] = statement
	}
	for i, arg := range args {
		if err := bind(statement, i+1, arg); err != nil {
			return nil, err
		}
	}
	return statement, nil
}

func bind(statement *sqlite3.Stmt, position int, arg any) error {
	switch arg := arg.(type) {
	case int64:
		return statement.BindInt64(position, arg)
	case string:
		return statement.BindText(position, arg)
	case []byte:
		return statement.BindBlob(position, arg)
	}
	return fmt.Errorf("a %T cannot be stored", arg)
}

func (f *file) exec(query string, args ...any) { f.integer(query, args...) }

// integer returns the first column of the first row, or 0.
func (f *file) integer(query string, args ...any) int64 {
	for row := range f.rows(query, args...) {
		return row.ColumnInt64(0)
	}
	return 0
}
