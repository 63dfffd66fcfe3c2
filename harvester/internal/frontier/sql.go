package frontier

import (
	"fmt"
	"iter"

	"github.com/ncruces/go-sqlite3"
)

// rows runs a statement, whose columns are good until the next step. It goes past
// database/sql, which would double the cost of these tiny queries.
func (f *Frontier) rows(query string, args ...any) iter.Seq[*sqlite3.Stmt] {
	return func(yield func(*sqlite3.Stmt) bool) {
		statement := f.statements[query]
		if statement == nil && f.err == nil {
			if statement, _, f.err = f.db.Prepare(query); f.err == nil {
				f.statements[query] = statement
			}
		}
		for i := 0; i < len(args) && f.err == nil; i++ {
			f.err = bind(statement, i+1, args[i])
		}
		if f.err != nil {
			return
		}
		for more := statement.Step(); more; {
			more = yield(statement) && statement.Step()
		}
		if err := statement.Reset(); err != nil {
			f.err = err
		}
	}
}

func bind(statement *sqlite3.Stmt, place int, arg any) error {
	switch arg := arg.(type) {
	case int64:
		return statement.BindInt64(place, arg)
	case string:
		return statement.BindText(place, arg)
	case []byte:
		return statement.BindBlob(place, arg)
	}
	return fmt.Errorf("a %T cannot be stored", arg)
}

func (f *Frontier) exec(query string, args ...any) { f.integer(query, args...) }

// integer returns the first column of the first row, or 0.
func (f *Frontier) integer(query string, args ...any) int64 {
	for row := range f.rows(query, args...) {
		return row.ColumnInt64(0)
	}
	return 0
}
