package index

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// SQLite is the Index in one file.
type SQLite struct {
	db      atomic.Pointer[sql.DB]
	explain func(error) error
	// connections counts those that belong to a Connection.
	connections atomic.Int64
	// prepared has a *sql.Stmt for each preparedKey.
	prepared sync.Map

	file string
	// outdated is the database as it was opened, if the file then lacked a migration.
	outdated *sql.DB
}

// Each connection has a cache of its own, and hundreds of fetches may want one.
const maxConnections = 3

// NewSQLite takes over an open database. explain is what Explain will call.
func NewSQLite(db *sql.DB, explain func(error) error) *SQLite {
	x := &SQLite{explain: explain}
	x.use(db)
	return x
}

func (x *SQLite) use(db *sql.DB) {
	db.SetMaxOpenConns(maxConnections)
	db.SetMaxIdleConns(maxConnections)
	x.db.Store(db)
}

// DB implements Index.
func (x *SQLite) DB() *sql.DB { return x.db.Load() }

// Attempt implements Index. A file is never down, so it calls try once.
func (x *SQLite) Attempt(ctx context.Context, try func(context.Context) error) error { return try(ctx) }

// Explain implements Index.
func (x *SQLite) Explain(err error) error { return x.explain(err) }

// SQL implements Index.
func (x *SQLite) SQL(s Statement) string {
	const (
		byURL      = " FROM log_of_url WHERE url = $1 "
		isWhole    = "fate IN ('new', 'changed', 'unchanged')"
		latestSize = " AND size > 0 AND " + isWhole + " ORDER BY harvest DESC LIMIT 1"
	)
	switch s {
	case LogEntriesOfURL:
		return "SELECT " + LogColumns + byURL + "AND harvest = $2 ORDER BY rowid"
	case HarvestsOfURL:
		return "SELECT DISTINCT harvest" + byURL + "ORDER BY harvest DESC"
	case URLIsCaptured:
		return "SELECT true" + byURL + "AND harvest = $2 AND (digest != '' OR fate = 'unchanged') LIMIT 1"
	case DigestOfURL:
		return "SELECT digest" + byURL + "AND harvest = $2 AND digest != '' LIMIT 1"
	case SizeOfURL:
		return "SELECT size" + byURL + "AND harvest <= $2" + latestSize
	case MissesOfURL:
		return "SELECT count(*), max(time)" + byURL + "AND harvest <= $2 AND " + IsMiss +
			" AND time > (SELECT coalesce(max(time), 0)" + byURL + "AND harvest <= $2 AND " + IsLive + ") HAVING count(*) > 0"
	case HopsOfURL:
		return "SELECT hops" + byURL + "AND harvest <= $2 AND " + IsLive + " ORDER BY time DESC LIMIT 1"
	case BrowserRuleOfURL:
		return "SELECT rule" + byURL + "AND harvest < $2 AND " + IsBrowserChoice + " ORDER BY time DESC LIMIT 1"
	case SizeOfLine:
		return "SELECT size FROM log_of_url WHERE url = lines.url AND harvest <= $1" + latestSize
	case HistoryOfURL:
		return `SELECT count(*) FILTER (WHERE harvest = ?2 AND fate NOT IN ('consulted', 'retried')) > 0, count(*) FILTER (WHERE ` + isWhole + `) > 0
			FROM log_of_url WHERE url = ?1 AND harvest >= ?2`
	case FormerOriginal:
		return `SELECT alias_of FROM hosts WHERE standing = 'alias' AND host = $1 AND harvest < $2 AND NOT EXISTS (
				SELECT 1 FROM hosts AS later WHERE later.standing = 'alias' AND later.harvest > hosts.harvest
					AND later.host = substr(hosts.alias_of, instr(hosts.alias_of, '//') + 2))
			ORDER BY harvest DESC LIMIT 1`
	case ProgressOfItem:
		const ofItem = " WHERE endpoint = $1 AND collection = $2 AND identifier = $3"
		return "SELECT set_spec, state FROM progress WHERE endpoint = $1 AND collection = $2" +
			" AND EXISTS (SELECT 1 FROM items" + ofItem + " AND " + IsVersion + ") AND NOT EXISTS (SELECT 1 FROM owed" + ofItem + ")"
	case DescriptionsOfPayloads:
		return "SELECT " + DescriptionColumns + " FROM json_each($1) AS wanted CROSS JOIN descriptions CROSS JOIN warcs WHERE payload = wanted.value AND warc = warcs.id"
	case MetadataAtPlaces:
		return "SELECT place.key, refers_to FROM json_each($1) AS place CROSS JOIN records WHERE warc = place.value ->> 0 AND offset = place.value ->> 1 AND " + IsXMLCompanion
	case LockOrders:
		return "" // a transaction locks the whole file
	}
	panic(fmt.Sprint("no SQL for statement ", s))
}

// CheckIntegrity reads the whole file.
func (x *SQLite) CheckIntegrity(ctx context.Context) error {
	return x.Explain(database.CheckIntegrity(ctx, x.DB()))
}

// Close closes the file.
func (x *SQLite) Close() error {
	err := x.DB().Close()
	if x.outdated != nil {
		err = errors.Join(err, x.outdated.Close())
	}
	return err
}

// A Connection is the one that a run makes all its commits on, so that its cache stays valid.
type Connection struct {
	index *SQLite
	conn  *sql.Conn
}

// Connect returns a Connection, which leaves the others free for queries. It must be closed.
func (x *SQLite) Connect(ctx context.Context) (*Connection, error) {
	x.reserveConnections(1)
	conn, err := x.DB().Conn(ctx)
	if err != nil {
		x.reserveConnections(-1)
		return nil, x.Explain(err)
	}
	c := &Connection{index: x, conn: conn}
	if _, err := conn.ExecContext(ctx, "PRAGMA cache_size = -24000; PRAGMA wal_autocheckpoint = 20000"); err != nil {
		return nil, errors.Join(x.Explain(err), c.Close())
	}
	return c, nil
}

func (x *SQLite) reserveConnections(more int64) {
	x.DB().SetMaxOpenConns(maxConnections + int(x.connections.Add(more)))
}

// Apply makes all the changes or none.
func (c *Connection) Apply(ctx context.Context, changes ...Change) error {
	return apply(ctx, c.index, c.conn, changes)
}

// Close gives the connection back.
func (c *Connection) Close() error {
	defer c.index.reserveConnections(-1)
	return c.conn.Close()
}
