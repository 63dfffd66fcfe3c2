// Package cluster runs harvests on many machines, which share a PostgreSQL database.
//
// A planner ([Cluster.Harvest]) divides a harvest's domains into batches, and gives
// each batch that has work a job in River. A worker ([Work]) crawls a batch for one
// turn into a folder of its own, and uploads the WARC files and the queue. One
// transaction then adds the index, the log and the links for other batches, if the
// job is still that worker's. So a turn counts wholly or not at all.
package cluster

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/harvester/cluster/internal/postgres"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
)

const schema = "sheaf"

// After its context has ended, a process that harvests waits so long for a service, to leave its work in order.
const farewell = time.Minute

//go:embed migrations
var migrations embed.FS

// Options may be zero.
type Options struct {
	// Archive, if not empty, is where the cluster must keep its files.
	Archive string
	// MaySetUp gives that place to a cluster that has none yet.
	MaySetUp bool
	// Scratch is a folder of this machine. Default: sheaf in the user's cache.
	Scratch string
	// Waiting, if not nil, is told of a service that has gone down, which is then
	// waited for. Without it, that is an error.
	Waiting func(error)
}

// A Cluster may be shared between goroutines.
type Cluster struct {
	settings Settings
	id       string
	db       *postgres.Database
	jobs     *river.Client[pgx.Tx]
	store    archive.Store
	archive  *archivestore.Archive
	// lifetime bounds all use of the services.
	lifetime context.Context
	end      context.CancelFunc
}

// Connect takes the URL of the database, and makes or upgrades its tables if need be.
// The Cluster must be closed.
func Connect(ctx context.Context, url string, o Options) (*Cluster, error) {
	return connect(ctx, url, "", o)
}

func connect(ctx context.Context, url, name string, o Options) (_ *Cluster, err error) {
	c := &Cluster{}
	c.lifetime, c.end = context.WithCancel(ctx)
	if o.Waiting != nil {
		c.end()
		c.lifetime, c.end = outliving(ctx, farewell)
	}
	if c.db, err = openDatabase(c.lifetime, url, postgres.Options{Name: name, Waiting: o.Waiting}); err != nil {
		c.end()
		return nil, err
	}
	if err := c.open(ctx, o); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// outliving returns a context that ends some time after ctx does.
func outliving(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(by, cancel) })
	return later, func() {
		stop()
		cancel()
	}
}

func openDatabase(ctx context.Context, url string, o postgres.Options) (*postgres.Database, error) {
	db, err := postgres.Connect(ctx, url, o)
	if err != nil {
		return nil, err
	}
	err = db.Migrate(ctx, "work", migrations, func(ctx context.Context) error {
		// This runs only before a migration of ours, so a River with new tables needs one, if only an empty one.
		migrator, err := rivermigrate.New(riverpgxv5.New(db.Pool), &rivermigrate.Config{Schema: schema, Logger: slog.New(slog.DiscardHandler)})
		if err == nil {
			_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
		}
		return err
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (c *Cluster) open(ctx context.Context, o Options) (err error) {
	if o.Archive != "" {
		if _, _, err := readSettings(ctx, c.db); err != nil && !o.MaySetUp {
			return err
		} else if err := setUp(ctx, c.db, Settings{Archive: o.Archive}); err != nil {
			return err
		}
	}
	if c.id, c.settings, err = readSettings(ctx, c.db); err != nil {
		return err
	} else if c.store, err = OpenStore(c.settings.Archive, c.settings.S3Endpoint); err != nil {
		return err
	} else if c.jobs, err = river.NewClient(riverpgxv5.New(c.db.Pool), &river.Config{Schema: schema}); err != nil {
		return err
	}
	cache, err := os.UserCacheDir()
	if err != nil && o.Scratch == "" {
		return fmt.Errorf("there is no folder for temporary files: %w", err)
	}
	c.archive, err = archivestore.Attach(c.db.Backend(c.store), filepath.Join(cmp.Or(o.Scratch, filepath.Join(cache, "sheaf")), c.id))
	if err != nil {
		return err
	}
	return c.completeMigration(ctx)
}

// completeMigration adds what an archive of an earlier release lacks, and SQL cannot derive.
func (c *Cluster) completeMigration(ctx context.Context) error {
	if err := c.archive.Captures.CompleteKeys(ctx); err != nil {
		return err
	}
	return c.archive.CompleteJournal(ctx)
}

// Close ends any use of the Cluster and its Archive.
func (c *Cluster) Close() error {
	c.end()
	return c.db.Close()
}

// Archive is read like any other, and takes imports and orders.
func (c *Cluster) Archive() *archive.Archive { return (*archive.Archive)(c.archive.Handle()) }

// Settings are as they were at the time of Connect.
func (c *Cluster) Settings() Settings { return c.settings }

func (c *Cluster) exec(statement string, args ...any) error {
	return c.db.Attempt(func(ctx context.Context) error {
		_, err := c.db.Pool.Exec(ctx, statement, args...)
		return err
	})
}

// rows scans each row of a query into the fields of a T, in their order.
func rows[T any](c *Cluster, query string, args ...any) (all []T, _ error) {
	err := c.db.Attempt(func(ctx context.Context) (err error) {
		found, _ := c.db.Pool.Query(ctx, query, args...) // the rows have its error
		all, err = pgx.CollectRows(found, pgx.RowToStructByPos[T])
		return err
	})
	return all, err
}

// row is rows for a query with at most one.
func row[T any](c *Cluster, query string, args ...any) (one T, found bool, _ error) {
	all, err := rows[T](c, query, args...)
	if err != nil || len(all) == 0 {
		return one, false, err
	}
	return all[0], true, nil
}
