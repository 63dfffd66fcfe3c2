package postgres

import (
	"context"
	"io"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/sheaf-archive/sheaf/internal/wait"
)

const (
	// The first half of the key of each advisory lock, which sets ours apart.
	lockClass = 0x53686561
	lockPoll  = 100 * time.Millisecond
)

type heldLock struct {
	release context.CancelFunc
	ended   chan struct{}
}

func (l heldLock) Close() error {
	l.release()
	<-l.ended
	return nil
}

// Lock waits for a lock that ends with its holder. It has a connection of its own,
// and is taken again after that has been lost.
func (d *Database) Lock(ctx context.Context, name string) (io.Closer, error) {
	holder, err := d.awaitLock(ctx, name)
	if err != nil {
		return nil, d.Explain(err)
	}
	holding, release := context.WithCancel(context.WithoutCancel(ctx))
	l := heldLock{release, make(chan struct{})}
	go func() {
		defer close(l.ended)
		for {
			if holder != nil {
				_, _ = holder.WaitForNotification(holding) // none comes, so it ends with the connection
				_ = holder.Close(holding)
			}
			if wait.For(holding, lockPoll) != nil {
				return
			}
			holder, _ = d.awaitLock(holding, name) // the holder's other work meets the same error
		}
	}()
	return l, nil
}

// awaitLock tries at least once, however soon ctx ends.
func (d *Database) awaitLock(ctx context.Context, name string) (*pgx.Conn, error) {
	holder, err := pgx.ConnectConfig(d.lifetime, d.Pool.Config().ConnConfig)
	if err != nil {
		return nil, err
	}
	for isOurs := false; err == nil; err = wait.For(ctx, lockPoll) {
		if err = holder.QueryRow(d.lifetime, "SELECT pg_try_advisory_lock($1, hashtext($2))", lockClass, name).Scan(&isOurs); err != nil {
			break
		}
		if isOurs {
			return holder, nil
		}
	}
	_ = holder.Close(ctx) // it holds nothing
	return nil, err
}

// IsLocked reports whether any process has a lock.
func (d *Database) IsLocked(ctx context.Context, name string) (locked bool, err error) {
	err = d.Pool.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM pg_locks JOIN pg_database ON database = pg_database.oid
		WHERE locktype = 'advisory' AND datname = current_database() AND classid = $1 AND objid = hashtext($2)::oid)`, lockClass, name).Scan(&locked)
	return locked, d.Explain(err)
}
