package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Behind a pooler each open connection occupies one of the few that all processes share,
// which are 20 with PgBouncer's defaults. So a process opens fewer, and closes idle ones soon.
const (
	pooledConnections = 4
	pooledIdleTime    = time.Second
)

var errNoSession = errors.New("it accepts a connection but runs no statement; if it is PgBouncer, check that it reaches PostgreSQL, and raise its default_pool_size")

// execWithin limits the wait for a statement, which a pooler holds back until a server connection is free.
func execWithin(ctx context.Context, c *pgconn.PgConn, statement string, timeout time.Duration) ([]*pgconn.Result, error) {
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	results, err := c.Exec(limited, statement).ReadAll()
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return nil, errNoSession
	}
	return results, err
}

// checkSessions reports whether a pooler is in between, and refuses one that does not give
// each connection a session of its own. It sets nothing, since others may share such a session.
func (d *Database) checkSessions(ctx context.Context, server *pgconn.Config) (isPooled bool, _ error) {
	first, err := openProbe(ctx, server)
	if err != nil {
		return false, d.explainFirst(err)
	}
	defer first.connection.Close(ctx)
	// A pooler makes up the process ID that it announces at the login.
	if first.process == fmt.Sprint(first.connection.PID()) {
		return false, nil
	}
	second, err := openProbe(ctx, server)
	if err != nil {
		return true, d.explainFirst(err)
	}
	defer second.connection.Close(ctx)
	isShared, err := shareSessions(ctx, first, second)
	if isShared {
		return true, fmt.Errorf("%s is behind a pooler in transaction or statement mode, but Sheaf's locks need a session; "+
			"set pool_mode = session for this database, or give --cluster the address of PostgreSQL itself", d)
	}
	return true, d.Explain(err)
}

// shareSessions asks in turns. A pooler that hands out the server connection used last gives both
// the same process, and one that rotates them, or is busy, gives one of them different ones.
func shareSessions(ctx context.Context, first, second *probe) (bool, error) {
	const rounds = 8
	if first.process == second.process {
		return true, nil
	}
	for range rounds {
		for _, p := range []*probe{first, first, second} {
			process, err := p.currentProcess(ctx)
			if err != nil {
				return false, err
			}
			if process != p.process {
				return true, nil
			}
		}
	}
	return false, nil
}

// A probe is a connection, with the ID of the server's process that answered it first.
type probe struct {
	connection *pgconn.PgConn
	timeout    time.Duration
	process    string
}

func openProbe(ctx context.Context, server *pgconn.Config) (*probe, error) {
	connection, err := pgconn.ConnectConfig(ctx, server)
	if err != nil {
		return nil, err
	}
	p := &probe{connection: connection, timeout: server.ConnectTimeout}
	p.process, err = p.currentProcess(ctx)
	if err != nil {
		_ = connection.Close(ctx) // it has failed already
		return nil, err
	}
	return p, nil
}

func (p *probe) currentProcess(ctx context.Context) (string, error) {
	results, err := execWithin(ctx, p.connection, "SELECT pg_backend_pid()", p.timeout)
	if err != nil {
		return "", err
	}
	if len(results) != 1 || len(results[0].Rows) != 1 {
		return "", errors.New("the server of --cluster does not answer as PostgreSQL does")
	}
	return string(results[0].Rows[0][0]), nil
}
