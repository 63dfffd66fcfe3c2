package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// Migrate brings one part of the schema up to date with goose; see package database
// for the layout of migrations. first, if not nil, is called before any is run.
// Several processes may try at once. A newer schema is refused and left as it is.
func (d *Database) Migrate(ctx context.Context, part string, migrations fs.FS, first func(context.Context) error) error {
	// A user who may only read needs no more than this for a current schema.
	if isCurrent, err := d.isCurrent(ctx, part, migrations); isCurrent || err != nil {
		return err
	}
	lock, err := d.Lock(ctx, "migrations")
	if err != nil {
		return err
	}
	defer lock.Close()
	if isCurrent, err := d.isCurrent(ctx, part, migrations); isCurrent || err != nil {
		return err
	}
	if err := d.runMigrations(ctx, part, migrations, first); err != nil {
		return fmt.Errorf("setting up the tables in %s: %w", d, d.Explain(err))
	}
	return nil
}

func (d *Database) runMigrations(ctx context.Context, part string, migrations fs.FS, first func(context.Context) error) error {
	_, err := d.Pool.Exec(ctx, "CREATE SCHEMA IF NOT EXISTS sheaf; CREATE TABLE IF NOT EXISTS versions (part text PRIMARY KEY, version integer NOT NULL)")
	if err != nil {
		return err
	}
	if first != nil {
		if err := first(ctx); err != nil {
			return err
		}
	}
	return database.MigrateWith(ctx, d.db, migrations, partVersion(part))
}

func (d *Database) isCurrent(ctx context.Context, part string, migrations fs.FS) (bool, error) {
	version, err := partVersion(part).Version(ctx, d.db)
	if err != nil {
		return false, d.explainFirst(err)
	}
	latest := database.LatestVersion(migrations)
	if version > latest {
		return false, fmt.Errorf("the cluster was set up by a newer Sheaf (its %s schema has version %d, where this one knows %d); upgrade Sheaf", part, version, latest)
	}
	return version == latest, nil
}

// A partVersion is the database.VersionCounter of the part with that name, in the table versions.
type partVersion string

func (p partVersion) Version(ctx context.Context, db database.Conn) (int, error) {
	const undefinedTable = "42P01"
	var version int
	err := db.QueryRowContext(ctx, "SELECT version FROM versions WHERE part = $1", string(p)).Scan(&version)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == undefinedTable {
		return 0, nil
	}
	return version, database.UnlessNoRows(err)
}

func (p partVersion) SetVersion(ctx context.Context, db database.Conn, version int) error {
	_, err := db.ExecContext(ctx, "INSERT INTO versions VALUES ($1, $2) ON CONFLICT (part) DO UPDATE SET version = $2", string(p), version)
	return err
}
