package archive

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/store/database"
)

const formatVersion = 1

// Each connection has a memory of its own, and hundreds of fetches may want one.
const maxConnections = 3

var (
	errNewerFormat = errors.New("the archive was written by a newer Sheaf")
	errNoIndex     = errors.New("the index is missing; sheaf index makes it anew from the WARC files")
)

//go:embed schema.sql
var schema string

// connect returns the format version too, which is 0 for a new file.
func connect(ctx context.Context, file string, mode database.Mode) (db *sql.DB, version int, err error) {
	db, version, err = database.Open(ctx, file, mode, nil)
	if err != nil {
		return nil, 0, explainDamage(err)
	} else if version > formatVersion {
		return nil, 0, errors.Join(newerFormat(version, formatVersion), db.Close())
	}
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	return db, version, nil
}

func newerFormat(found, known int) error {
	return fmt.Errorf("%w (format %d, where this one reads %d); upgrade Sheaf", errNewerFormat, found, known)
}

func create(ctx context.Context, db *sql.DB, schema string, version int) error {
	_, err := db.ExecContext(ctx, "PRAGMA journal_mode = wal")
	if err == nil {
		_, err = db.ExecContext(ctx, fmt.Sprintf("BEGIN;\n%s\nPRAGMA user_version = %d; COMMIT", schema, version))
	}
	return err
}

func explainDamage(err error) error {
	if database.IsDamage(err) {
		return fmt.Errorf("%s is damaged (%w); run sheaf index --rebuild, which makes it anew from the WARC files", indexName, err)
	}
	return err
}

func openIndex(ctx context.Context, file string) (*sql.DB, error) {
	db, version, err := connect(ctx, file, database.ToWriteDurably)
	if err != nil || version == formatVersion {
		return db, err
	}
	if err := create(ctx, db, schema, formatVersion); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// openIndexToRead takes a file whose making was cut off for none.
func openIndexToRead(ctx context.Context, file string) (*sql.DB, error) {
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		return nil, errNoIndex
	}
	db, version, err := connect(ctx, file, database.ToRead)
	if err == nil && version == 0 {
		return nil, errors.Join(errNoIndex, db.Close())
	}
	return db, err
}

// A change is a part of a commit.
type change func(context.Context, *database.Transaction)

// allowWriters makes room for the connection that each keeps to itself.
func (a *Archive) allowWriters(more int64) {
	a.index.SetMaxOpenConns(maxConnections + int(a.writers.Add(more)))
}

func commit(ctx context.Context, index database.Beginner, changes ...change) error {
	t := database.Begin(ctx, index)
	for _, apply := range changes {
		apply(ctx, t)
	}
	if err := t.Commit(); err != nil {
		return fmt.Errorf("writing to the index: %w", explainDamage(err))
	}
	return nil
}

// statement returns the change that runs one statement.
func statement(query string, args ...any) change {
	return func(ctx context.Context, t *database.Transaction) { t.Exec(ctx, query, args...) }
}

// queryEach yields the rows of a query. An error is the last thing that it yields.
func queryEach[T any](ctx context.Context, db *sql.DB, scan func(*sql.Rows, *T) error, query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for value, err := range database.Each(ctx, db, scan, query, args...) {
			if !yield(value, explainDamage(err)) {
				return
			}
		}
	}
}

// queryAll collects the rows of a query whose result is known to be small.
func queryAll[T any](ctx context.Context, db *sql.DB, scan func(*sql.Rows, *T) error, query string, args ...any) ([]T, error) {
	all, err := database.All(ctx, db, scan, query, args...)
	return all, explainDamage(err)
}

// warcRow is what the index knows of a file.
type warcRow struct {
	name, collection string
	size             int64
}

func (a *Archive) indexedSizes(ctx context.Context) (map[string]int64, error) {
	files, err := a.Files(ctx)
	sizes := make(map[string]int64, len(files))
	for _, file := range files {
		sizes[file.Name] = file.Size
	}
	return sizes, err
}

// indexRecords lists synced records of a file, and the OAI-PMH items in them.
func indexRecords(file warcRow, rows []recordRow, harvest int64) change {
	return func(ctx context.Context, t *database.Transaction) {
		t.Exec(ctx, `INSERT INTO warcs (name, collection, size, imported) VALUES (?, ?, ?, ?)
			ON CONFLICT (name) DO UPDATE SET size = excluded.size`, file.name, file.collection, file.size, isImported(file.name))
		var id int64
		t.Find(ctx, "SELECT id FROM warcs WHERE name = ?", file.name, &id)
		var times []int64
		for _, r := range rows {
			if r.kind.HasPayload() {
				times = append(times, r.time.UnixMicro())
			}
			t.Exec(ctx, "INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
				id, r.Offset, r.Length, r.CRC, r.id, string(r.kind), r.url, r.time.UnixMicro(), r.status, r.mime, r.digest, r.refersTo, r.key)
			if item := r.item; item != nil && !isImported(file.name) {
				t.Exec(ctx, "INSERT OR REPLACE INTO items VALUES (?, ?, ?, ?, ?, ?, ?, ?)", item.Endpoint, item.Identifier,
					r.url, item.Datestamp.UnixMicro(), strings.Join(item.Sets, " "), item.Fingerprint, item.Deleted, harvest)
				t.Exec(ctx, settleOwed, item.Endpoint, item.Identifier)
			}
		}
		if len(times) > 0 {
			t.Exec(ctx, "UPDATE warcs SET captures = captures + ?, earliest = min(coalesce(earliest, ?2), ?2), latest = max(coalesce(latest, ?3), ?3) WHERE id = ?4",
				len(times), slices.Min(times), slices.Max(times), id)
		}
	}
}
