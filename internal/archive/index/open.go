package index

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ncruces/go-sqlite3"

	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

//go:embed migrations
var migrations embed.FS

// ErrMissing means that an archive has no index to read.
var ErrMissing = errors.New("the index is missing; sheaf index rebuilds it from the WARC files")

// viewsOf returns the views that show a file which lacks a migration as if it had it.
// A temporary view hides the table of the same name, and is not stored in the file.
func viewsOf(version int) string {
	views := "PRAGMA temp_store = memory;"
	if version < 3 {
		// The state of pulls is in no collection yet.
		views += `CREATE TEMP VIEW items AS SELECT *, '' AS collection FROM main.items;
			CREATE TEMP VIEW owed AS SELECT *, '' AS collection FROM main.owed;
			CREATE TEMP VIEW progress AS SELECT *, '' AS collection FROM main.progress;`
	}
	if version < 4 {
		views += "CREATE TEMP VIEW warcs AS SELECT *, 1 AS lacks_keys FROM main.warcs;"
	}
	if version < 7 {
		added := "NULL AS payload_size, NULL AS page_title"
		if version < 4 {
			added = "'' AS encoded_body, 0 AS loose_key, 0 AS is_part, " + added
		}
		if version < 2 {
			added = "'GET' AS method, '' AS body_digest, " + added
		}
		views += "CREATE TEMP VIEW records AS SELECT *, " + added + " FROM main.records;"
	}
	if version < 8 {
		views += `CREATE TEMP VIEW descriptions AS
			SELECT '' AS payload, 0 AS warc, 0 AS offset, 0 AS time, '' AS type, '' AS runs, '' AS facts WHERE false;`
	}
	if version < 9 {
		views += "CREATE TEMP VIEW log_of_url AS SELECT *, rowid AS rowid FROM main.log INDEXED BY log_by_url;"
	}
	return views
}

// Open opens the index of the archive in dir, or creates it. The caller must hold
// the lock locks.Open.
//
// An index of an earlier release is left as it is, so that to read an archive
// never locks that release out. Call Migrate before writing to it.
func Open(ctx context.Context, dir string) (*SQLite, error) {
	x, version, err := open(ctx, dir, database.ToWriteDurably)
	if err != nil || version > 0 {
		return x, err
	}
	if err := database.Migrate(ctx, x.DB(), migrations); err != nil {
		return nil, errors.Join(explainDamage(err), x.Close())
	}
	return x, nil
}

// OpenToRead opens the index of the archive in dir, and never changes it.
func OpenToRead(ctx context.Context, dir string) (*SQLite, error) {
	if _, err := os.Stat(filepath.Join(dir, filestore.IndexFile)); errors.Is(err, fs.ErrNotExist) {
		return nil, ErrMissing
	}
	x, version, err := open(ctx, dir, database.ToRead)
	if err != nil {
		return nil, err
	}
	if version == 0 { // its creation was interrupted
		return nil, errors.Join(ErrMissing, x.Close())
	}
	return x, nil
}

func open(ctx context.Context, dir string, mode database.Mode) (_ *SQLite, version int, _ error) {
	x := &SQLite{file: filepath.Join(dir, filestore.IndexFile), explain: explainDamage}
	db, version, err := database.Open(ctx, x.file, mode, keepPlans)
	if err != nil {
		return nil, 0, explainDamage(err)
	}
	if err := database.CheckVersion(version, migrations); err != nil {
		return nil, 0, errors.Join(err, db.Close())
	}
	if 0 < version && version < database.LatestVersion(migrations) {
		if err := db.Close(); err != nil {
			return nil, 0, err
		}
		db, _, err = database.Open(ctx, x.file, mode, func(c *sqlite3.Conn) error {
			return errors.Join(keepPlans(c), c.Exec(viewsOf(version)))
		})
		if err != nil {
			return nil, 0, explainDamage(err)
		}
		x.outdated = db
	}
	x.use(db)
	return x, version, nil
}

// keepPlans stops SQLite from planning a prepared query again for each set of arguments,
// which can take longer than the query.
func keepPlans(c *sqlite3.Conn) error {
	_, err := c.Config(sqlite3.DBCONFIG_ENABLE_QPSG, true)
	return err
}

// NeedsMigration reports whether the index can only be read until Migrate is called.
func (x *SQLite) NeedsMigration() bool { return x.DB() == x.outdated }

// Migrate brings the index up to date. The caller must hold the lock locks.Open.
// mayMigrate is called first, unless another process has already migrated the
// file, and can refuse.
func (x *SQLite) Migrate(ctx context.Context, mayMigrate func() error) error {
	if !x.NeedsMigration() {
		return nil
	}
	db, version, err := database.Open(ctx, x.file, database.ToWriteDurably, keepPlans)
	if err != nil {
		return explainDamage(err)
	}
	if version < database.LatestVersion(migrations) {
		err = mayMigrate()
	}
	if err == nil {
		err = database.Migrate(ctx, db, migrations)
	}
	if err != nil {
		return errors.Join(explainDamage(err), db.Close())
	}
	x.use(db)
	return nil
}

func explainDamage(err error) error {
	if database.IsDamage(err) {
		return fmt.Errorf("%s is damaged (%w); run sheaf index --rebuild, which recreates it from the WARC files", filestore.IndexFile, err)
	}
	return err
}
