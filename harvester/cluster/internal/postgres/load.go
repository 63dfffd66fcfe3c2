package postgres

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"iter"

	"github.com/jackc/pgx/v5"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// Rows that COPY cannot take, since they may be there already, go this many to a statement.
const rowsAtOnce = 2000

// ErrNotEmpty means that a whole archive cannot move in.
var ErrNotEmpty = errors.New("the cluster already has an archive, and two crawl logs cannot be merged; use an empty database, or add the WARC files with sheaf import")

// A loader does nothing after an error.
type loader struct {
	to  pgx.Tx
	err error
}

// Load adds its index and log in bulk.
func (p *Parcel) Load(ctx context.Context, tx pgx.Tx) error {
	l := &loader{to: tx}
	if p.isDraft {
		l.merge(ctx, p.index, "SELECT * FROM retractions", `DELETE FROM log USING json_to_recordset($1) AS r (url text, harvest bigint, is_dry boolean)
			WHERE log.url = r.url AND log.harvest + 0 = r.harvest AND `+crawllog.Retractable("is_dry"))
		for _, table := range []string{"owed", "progress"} {
			l.merge(ctx, p.index, "SELECT * FROM endpoints", "DELETE FROM "+table+` WHERE (md5(endpoint), collection) IN
				(SELECT md5(endpoint), collection FROM json_to_recordset($1) AS e (endpoint text, collection plain))`)
		}
	} else {
		l.moveIn(ctx, p)
	}
	l.files(ctx, p.index)
	l.log(ctx, p)
	into := func(table string) string {
		return "INSERT INTO " + table + " SELECT * FROM json_populate_recordset(NULL::" + table + ", $1) ON CONFLICT "
	}
	l.merge(ctx, p.index, "SELECT * FROM items", into("items")+`(md5(endpoint), collection, md5(identifier)) DO UPDATE SET (url, datestamp, sets, fingerprint, deleted, seen_by) =
		(excluded.url, excluded.datestamp, excluded.sets, excluded.fingerprint, excluded.deleted, excluded.seen_by) WHERE items != excluded`)
	l.merge(ctx, p.index, "SELECT * FROM owed", into("owed")+"DO NOTHING")
	l.merge(ctx, p.index, "SELECT * FROM progress", into("progress")+"DO NOTHING")
	if !p.isDraft {
		l.exec(ctx, "SELECT assign_pull_state() WHERE EXISTS (SELECT FROM items WHERE collection = '')")
	}
	l.merge(ctx, p.index, "SELECT * FROM hosts", into("hosts")+`(harvest, md5(host)) DO UPDATE SET links = greatest(hosts.links, excluded.links),
		standing = coalesce(nullif(excluded.standing, 'candidate'), hosts.standing), address = coalesce(nullif(excluded.address, ''), hosts.address),
		country = coalesce(nullif(excluded.country, ''), hosts.country), language = coalesce(nullif(excluded.language, ''), hosts.language),
		alias_of = coalesce(nullif(excluded.alias_of, ''), hosts.alias_of)`)
	l.merge(ctx, p.index, "SELECT * FROM stops", into("stops")+`(harvest, md5(domain), step) DO UPDATE SET (reached, final, urls, bytes) =
		(excluded.reached, excluded.final, excluded.urls, excluded.bytes)`)
	return l.err
}

// CheckEmpty returns ErrNotEmpty if anything was ever stored.
func (d *Database) CheckEmpty(ctx context.Context) error {
	return d.Explain(checkEmpty(d.Pool.QueryRow(ctx, isUsed)))
}

const isUsed = "SELECT EXISTS (TABLE runs) OR EXISTS (TABLE warcs) OR EXISTS (TABLE orders) OR EXISTS (TABLE campaigns)"

func checkEmpty(row pgx.Row) error {
	var used bool
	if err := row.Scan(&used); err != nil || !used {
		return err
	}
	return ErrNotEmpty
}

func (l *loader) moveIn(ctx context.Context, p *Parcel) {
	l.exec(ctx, "LOCK runs, warcs, orders, campaigns IN EXCLUSIVE MODE")
	if l.err == nil {
		l.err = checkEmpty(l.to.QueryRow(ctx, isUsed))
	}
	l.copy(ctx, "runs", p.index, "SELECT * FROM runs")
	l.exec(ctx, "SELECT setval(pg_get_serial_sequence('runs', 'id'), max(id)) FROM runs")
	l.copy(ctx, "orders", p.ledger, "SELECT * FROM orders")
	l.copy(ctx, "campaigns", p.ledger, "SELECT * FROM campaigns")
}

// log numbers a draft's entries by its place in the journal, and not by when it is
// published, so that an index which is made from the files has them in the same order.
func (l *loader) log(ctx context.Context, p *Parcel) {
	if p.hasJournal {
		l.copy(ctx, "journal", p.index, "SELECT * FROM journal")
	}
	const selectLines = "SELECT harvest, host, " + index.LogColumns
	if p.isDraft {
		l.copy(ctx, "log", p.index, selectLines+", ((SELECT max(sequence) FROM journal) << 32) + log.rowid AS rowid FROM log ORDER BY log.rowid")
		return
	}
	l.copy(ctx, "log", p.index, selectLines+" FROM log ORDER BY rowid")
	if p.hasJournal {
		l.exec(ctx, "DELETE FROM journal_head")
		l.copy(ctx, "journal_head", p.index, "SELECT * FROM journal_head")
	}
}

func (l *loader) files(ctx context.Context, from *sql.Tx) {
	files, err := database.All(ctx, from, database.Values, "SELECT id, name, collection, size, imported, captures, earliest, latest, lacks_keys FROM warcs ORDER BY id")
	l.err = cmp.Or(l.err, err)
	for _, file := range files {
		var id int64
		if l.err == nil {
			l.err = l.to.QueryRow(ctx, `INSERT INTO warcs (name, collection, size, imported, captures, earliest, latest, lacks_keys)
				VALUES ($1, $2, $3, $4 = 1, $5, $6, $7, $8 = 1) RETURNING id`, clean(file[1:])...).Scan(&id)
		}
		l.copy(ctx, "records", from, `SELECT ? AS warc, offset, length, crc, id, kind, url, time, status, mime, digest, refers_to, key, method, body_digest,
			encoded_body, loose_key, iif(is_part, 'true', 'false') AS is_part, payload_size, page_title FROM records WHERE records.warc = ?`, id, file[0])
		l.copy(ctx, "descriptions", from, "SELECT payload, ? AS warc, offset, time, type, runs, facts FROM descriptions WHERE descriptions.warc = ?", id, file[0])
		if isImported := file[4] == int64(1); isImported {
			l.exec(ctx, "UPDATE warcs SET text = 'due' WHERE text = 'waiting'")
		}
	}
}

func (l *loader) exec(ctx context.Context, statement string, args ...any) {
	if l.err == nil {
		_, l.err = l.to.Exec(ctx, statement, args...)
	}
}

// rows yields those of a local query, with the names of their columns.
func (l *loader) rows(ctx context.Context, from *sql.Tx, query string, args ...any) iter.Seq2[[]string, []any] {
	return func(yield func([]string, []any) bool) {
		var columns []string
		for row, err := range database.Each(context.WithoutCancel(ctx), from, func(rows *sql.Rows, row *[]any) (err error) {
			if columns == nil {
				columns, err = rows.Columns()
			}
			if err != nil {
				return err
			}
			return database.Values(rows, row)
		}, query, args...) {
			l.err = cmp.Or(l.err, err)
			if l.err != nil || !yield(columns, clean(row)) {
				return
			}
		}
	}
}

func clean(row []any) []any {
	for i, value := range row {
		if text, isText := value.(string); isText {
			row[i] = database.Storable(text)
		}
	}
	return row
}

func (l *loader) copy(ctx context.Context, table string, from *sql.Tx, query string, args ...any) {
	next, stop := iter.Pull2(l.rows(ctx, from, query, args...))
	defer stop()
	columns, waiting, found := next()
	if !found {
		return
	}
	_, err := l.to.CopyFrom(ctx, pgx.Identifier{table}, columns, pgx.CopyFromFunc(func() (row []any, _ error) {
		row = waiting
		_, waiting, _ = next()
		return row, nil
	}))
	l.err = cmp.Or(l.err, err)
}

// merge runs a statement whose parameter is some of a local query's rows, as JSON.
func (l *loader) merge(ctx context.Context, from *sql.Tx, query, statement string) {
	var objects []map[string]any
	for columns, row := range l.rows(ctx, from, query) {
		object := make(map[string]any, len(row))
		for i, name := range columns {
			object[name] = row[i]
		}
		objects = append(objects, object)
		if len(objects) == rowsAtOnce {
			l.exec(ctx, statement, objects)
			objects = nil
		}
	}
	if len(objects) > 0 {
		l.exec(ctx, statement, objects)
	}
}
