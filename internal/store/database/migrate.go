package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
	goosedb "github.com/pressly/goose/v3/database"
)

// The functions in this file take a schema as a file system, usually an embed.FS,
// with a folder of this name. It holds goose's SQL files, numbered from 1 without
// gaps: 001_first.sql, 002_next.sql. A released migration is never edited.
const migrationsDir = "migrations"

// ErrNewerFormat marks a database that has migrations which this program lacks.
var ErrNewerFormat = errors.New("it was written by a newer Sheaf")

// LatestVersion returns the number of the last migration.
func LatestVersion(migrations fs.FS) int {
	names, _ := fs.Glob(migrations, migrationsDir+"/*.sql") // it fails only for a bad pattern
	return len(names)
}

// Schema returns all the migrations as one script, for a caller that recreates the
// tables inside a transaction of its own. Migrations only go up, so they have no Down part.
func Schema(migrations fs.FS) (string, error) {
	names, _ := fs.Glob(migrations, migrationsDir+"/*.sql") // it fails only for a bad pattern
	var script []byte
	for _, name := range names {
		text, err := fs.ReadFile(migrations, name)
		if err != nil {
			return "", err
		}
		script = append(script, text...)
	}
	return string(script), nil
}

// CheckVersion returns an ErrNewerFormat if version is beyond the last migration.
func CheckVersion(version int, migrations fs.FS) error {
	latest := LatestVersion(migrations)
	if version > latest {
		return fmt.Errorf("%w (format %d, where this one reads %d); upgrade Sheaf", ErrNewerFormat, version, latest)
	}
	return nil
}

// Migrate brings a SQLite database up to date, and puts a new one into WAL mode.
// The file's user_version is the number of its last migration, so a current file
// costs one query. The caller must keep other processes from migrating it meanwhile.
func Migrate(ctx context.Context, db *sql.DB, migrations fs.FS) error {
	version, err := userVersion{}.Version(ctx, db)
	if err != nil {
		return err
	}
	if version >= LatestVersion(migrations) {
		return CheckVersion(version, migrations)
	}
	if version == 0 {
		if _, err := db.ExecContext(ctx, "PRAGMA journal_mode = wal"); err != nil {
			return err
		}
	}
	return MigrateWith(ctx, db, migrations, userVersion{})
}

// MigrateFile is Migrate for a caller that uses the file without database/sql. It
// creates the file if need be. No other connection may be using it.
func MigrateFile(ctx context.Context, file string, migrations fs.FS) error {
	db, _, err := Open(ctx, file, toWriteAlone, nil)
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	err = Migrate(ctx, db, migrations)
	return errors.Join(err, db.Close())
}

// A Conn is a database, a connection or a transaction.
type Conn = goosedb.DBTxConn

// A VersionCounter keeps the number of a database's last migration.
type VersionCounter interface {
	// Version returns 0 for a new database.
	Version(ctx context.Context, db Conn) (int, error)
	// SetVersion is called inside the migration's transaction.
	SetVersion(ctx context.Context, db Conn, version int) error
}

// MigrateWith runs the migrations that a database of any kind lacks, each in one
// transaction.
func MigrateWith(ctx context.Context, db *sql.DB, migrations fs.FS, counter VersionCounter) error {
	files, err := fs.Sub(migrations, migrationsDir)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectCustom, db, files,
		goose.WithStore(counterStore{counter}), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	if partial, ok := errors.AsType[*goose.PartialError](err); ok {
		return fmt.Errorf("running migration %d: %w", partial.Failed.Source.Version, partial.Err)
	}
	return err
}

// userVersion keeps the version in the header of a SQLite file.
type userVersion struct{}

func (userVersion) Version(ctx context.Context, db Conn) (int, error) {
	var version int
	err := db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version)
	return version, err
}

func (userVersion) SetVersion(ctx context.Context, db Conn, version int) error {
	_, err := db.ExecContext(ctx, fmt.Sprintf("PRAGMA user_version = %d", version))
	return err
}

// counterStore lets goose use a VersionCounter in place of its own history table.
// Every release of Sheaf reads that counter, so an older one refuses a migrated
// database.
type counterStore struct{ counter VersionCounter }

func (counterStore) Tablename() string { return "version counter" }

func (counterStore) TableExists(context.Context, Conn) (bool, error) { return true, nil }

func (counterStore) CreateVersionTable(context.Context, Conn) error { return nil }

func (s counterStore) Insert(ctx context.Context, db Conn, request goosedb.InsertRequest) error {
	return s.counter.SetVersion(ctx, db, int(request.Version))
}

func (s counterStore) Delete(ctx context.Context, db Conn, version int64) error {
	return s.counter.SetVersion(ctx, db, int(version)-1)
}

func (s counterStore) GetLatestVersion(ctx context.Context, db Conn) (int64, error) {
	version, err := s.counter.Version(ctx, db)
	return int64(version), err
}

func (s counterStore) GetMigration(ctx context.Context, db Conn, version int64) (*goosedb.GetMigrationResult, error) {
	latest, err := s.GetLatestVersion(ctx, db)
	if err != nil {
		return nil, err
	}
	if version > latest {
		return nil, goosedb.ErrVersionNotFound
	}
	return &goosedb.GetMigrationResult{IsApplied: true}, nil
}

func (s counterStore) ListMigrations(ctx context.Context, db Conn) ([]*goosedb.ListMigrationsResult, error) {
	latest, err := s.GetLatestVersion(ctx, db)
	if err != nil {
		return nil, err
	}
	var applied []*goosedb.ListMigrationsResult
	for version := latest; version >= 0; version-- {
		applied = append(applied, &goosedb.ListMigrationsResult{Version: version, IsApplied: true})
	}
	return applied, nil
}
