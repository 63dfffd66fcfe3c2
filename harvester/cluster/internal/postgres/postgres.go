// Package postgres keeps the index and the log of a cluster's archive in PostgreSQL.
//
// All its tables are in the schema "sheaf". No message of it has a password.
package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"embed"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/store/outage"
)

const (
	defaultConnections = 16
	connectTimeout     = 10 * time.Second
)

//go:embed migrations
var migrations embed.FS

var errBadURL = errors.New("--cluster is not the URL of a database; write it like postgres://sheaf@db.example/archive, with the password in PGPASSWORD or ~/.pgpass")

// Options may be zero.
type Options struct {
	// Name is that of its connections in pg_stat_activity.
	Name string
	// Waiting, if not nil, is told of a service that is down, which is then waited
	// for until the context of Connect ends. It is for a process that harvests.
	Waiting func(error)
}

// A Database is a pool of connections. It may be shared between goroutines.
type Database struct {
	// Pool is for those who keep tables of their own in the schema.
	Pool *pgxpool.Pool

	// db is the same Pool, for database/sql.
	db       *sql.DB
	address  string
	lifetime context.Context
	waiting  func(error)
}

// Connect makes or upgrades the tables if need be. It does not wait for a
// database that is down. ctx bounds all later waiting.
func Connect(ctx context.Context, url string, o Options) (*Database, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil || !strings.HasPrefix(url, "postgres") && !strings.Contains(url, "=") {
		return nil, errBadURL // the parser's error may quote a password
	}
	server := config.ConnConfig
	if server.ConnectTimeout == 0 {
		server.ConnectTimeout = connectTimeout
	}
	server.RuntimeParams["application_name"] = strings.TrimSpace("sheaf " + o.Name)
	d := &Database{address: net.JoinHostPort(server.Host, fmt.Sprint(server.Port)), lifetime: ctx, waiting: o.Waiting}
	isPooled, err := d.checkSessions(ctx, &server.Config)
	if err != nil {
		return nil, err
	}
	connections := int32(defaultConnections)
	if isPooled {
		connections = pooledConnections
		config.MaxConnIdleTime = min(config.MaxConnIdleTime, pooledIdleTime)
		config.HealthCheckPeriod = min(config.HealthCheckPeriod, pooledIdleTime)
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = connections
	}
	// These are not start-up parameters, because PgBouncer refuses those that it does not know.
	settings := "SET search_path = sheaf; SET jit = off"
	if o.Waiting != nil {
		// A plan that was made for an empty table is kept while a harvest fills it.
		settings += "; SET enable_seqscan = off"
	}
	server.AfterConnect = func(ctx context.Context, c *pgconn.PgConn) error {
		_, err := execWithin(ctx, c, settings, server.ConnectTimeout)
		return err
	}
	if d.Pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return nil, err
	}
	d.db = sql.OpenDB(storableConnector{stdlib.GetPoolConnector(d.Pool)})
	d.db.SetMaxIdleConns(0) // the pool has them
	if err := d.Migrate(ctx, "archive", migrations, nil); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// Close waits for the queries that are running.
func (d *Database) Close() error {
	defer d.Pool.Close()
	return d.db.Close()
}

func (d *Database) String() string { return "PostgreSQL at " + d.address }

// Attempt calls try, and with Options.Waiting again for as long as a service is down.
func (d *Database) Attempt(try func(context.Context) error) error {
	once := func() error { return d.Explain(try(d.lifetime)) }
	if d.waiting == nil {
		return once()
	}
	return outage.Await(d.lifetime, d.waiting, once)
}

// Transact is Attempt for a transaction. One whose commit got no answer is made
// again, so it must notice if it has been.
func (d *Database) Transact(try func(context.Context, pgx.Tx) error) error {
	return d.Attempt(func(ctx context.Context) error {
		return pgx.BeginFunc(ctx, d.Pool, func(tx pgx.Tx) error { return try(ctx, tx) })
	})
}

// Explain names the database in an error that came of its being down.
func (d *Database) Explain(err error) error {
	if err == nil || outage.Is(err) || !isTransient(err) {
		return err
	}
	// The rest repeats the address for each way that was tried.
	if cause, is := errors.AsType[*net.OpError](err); is {
		err = cause
	}
	return &outage.Error{Service: d.String(), Cause: err}
}

// explainFirst is Explain for the first use of a connection, where a refusal is one of the login.
func (d *Database) explainFirst(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && !isTransient(err) {
		return fmt.Errorf("%s refuses: %s; check the user, password and database of --cluster", d, refusal.Message)
	}
	return d.Explain(err)
}

// isTransient reports whether a retry may succeed.
func isTransient(err error) bool {
	if refusal, is := errors.AsType[*pgconn.PgError](err); is {
		// Connections, deadlocks, lack of room, shutdowns, and a primary that has become a standby.
		return slices.ContainsFunc([]string{"08", "40", "53", "57P", "25006"}, func(code string) bool { return strings.HasPrefix(refusal.Code, code) })
	}
	_, ofNetwork := errors.AsType[*net.OpError](err)
	_, ofConnecting := errors.AsType[*pgconn.ConnectError](err)
	return ofNetwork || ofConnecting ||
		slices.ContainsFunc([]error{errNoSession, io.EOF, io.ErrUnexpectedEOF, driver.ErrBadConn, pgconn.ErrConnClosed}, func(known error) bool { return errors.Is(err, known) })
}

// Publish uploads the files of the archive in dir, and then adds its index. progress counts files.
func (d *Database) Publish(ctx context.Context, store filestore.Store, dir string, progress func(done, total int)) error {
	p, err := OpenParcel(ctx, dir)
	if err != nil {
		return err
	}
	defer p.Close()
	for i, name := range p.Files {
		if err := d.Attempt(func(ctx context.Context) error { return p.Upload(ctx, store, name) }); err != nil {
			return err
		}
		progress(i+1, len(p.Files))
	}
	return d.Explain(pgx.BeginFunc(ctx, d.Pool, func(tx pgx.Tx) error { return p.Load(ctx, tx) }))
}
