package database

import (
	"context"
	sqldriver "database/sql/driver"
	"errors"
	"os"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"
)

// A readConnector opens read-only connections that see what other processes write.
//
// In a folder that it may not write to, SQLite cannot create its shared-memory file.
// It can use the one that a running writer has created. Otherwise it must open the
// database as immutable, and then it notices no later write. Such a connection is
// therefore replaced as soon as the files change.
type readConnector struct {
	file    string
	prepare func(*sqlite3.Conn) error
}

func (r readConnector) Driver() sqldriver.Driver { return &driver.SQLite{} }

func (r readConnector) Connect(ctx context.Context) (sqldriver.Conn, error) {
	before := stateOf(r.file)
	conn, err := r.open(ctx, ToRead)
	if !IsReadOnly(err) {
		return conn, err
	}
	conn, err = r.open(ctx, toReadImmutable)
	if err != nil {
		return nil, err
	}
	return &immutableConn{connection: conn, file: r.file, opened: before}, nil
}

func (r readConnector) open(ctx context.Context, mode Mode) (connection, error) {
	connector, err := new(driver.SQLite).OpenConnector(sourceName(r.file, mode))
	if err != nil {
		return nil, err
	}
	opened, err := connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	conn := opened.(connection)
	// SQLite opens the shared-memory file only when it first reads.
	_, err = conn.ExecContext(ctx, "PRAGMA user_version", nil)
	if err == nil && r.prepare != nil {
		err = r.prepare(conn.Raw())
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// connection is what the driver's connections implement.
type connection interface {
	driver.Conn
	sqldriver.ExecerContext
	sqldriver.NamedValueChecker
	sqldriver.Validator
}

type immutableConn struct {
	connection
	file   string
	opened filesState
}

// ResetSession is called by database/sql before it reuses the connection.
func (c *immutableConn) ResetSession(context.Context) error {
	if stateOf(c.file) != c.opened {
		return sqldriver.ErrBadConn
	}
	return nil
}

// filesState changes with every write to a database.
type filesState struct{ main, wal fileState }

// fileState is zero for a file that does not exist.
type fileState struct{ size, modified int64 }

func stateOf(file string) filesState {
	return filesState{main: stat(file), wal: stat(file + "-wal")}
}

func stat(file string) fileState {
	info, err := os.Stat(file)
	if err != nil {
		return fileState{}
	}
	return fileState{size: info.Size(), modified: info.ModTime().UnixNano()}
}
