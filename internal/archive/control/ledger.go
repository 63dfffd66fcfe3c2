// Package control keeps what operators and running campaigns tell each other: the
// status of each campaign, and the orders that operators have given.
//
// Both are in the ledger, which on one machine is a file beside the index. A change to
// it is durable at once, and does not wait for a run's commit. The journal has a copy.
package control

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/journal"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

//go:embed migrations
var migrations embed.FS

// OpenLedgerFile opens the ledger of the archive in dir, and creates or migrates it
// unless mode is database.ToRead. It returns nil if there is none to read.
func OpenLedgerFile(ctx context.Context, dir string, mode database.Mode) (*index.SQLite, error) {
	file := filepath.Join(dir, filestore.LedgerFile)
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) && mode == database.ToRead {
		return nil, nil
	}
	db, version, err := database.Open(ctx, file, mode, nil)
	if err != nil {
		return nil, explainDamage(err)
	}
	switch {
	case mode != database.ToRead:
		err = database.Migrate(ctx, db, migrations)
	case version == 0:
		return nil, db.Close()
	default:
		err = database.CheckVersion(version, migrations)
	}
	if err != nil {
		return nil, errors.Join(explainDamage(err), db.Close())
	}
	return index.NewSQLite(db, explainDamage), nil
}

// explainDamage does not wrap the error, which a rebuild would take for damage to the index.
func explainDamage(err error) error {
	if database.IsDamage(err) {
		return fmt.Errorf("%s is damaged (%s); move it away and run sheaf index, which restores it from the WARC files", filestore.LedgerFile, err.Error())
	}
	return err
}

// A Ledger is the database of orders and campaigns.
type Ledger struct {
	// Database is nil for an archive that has no ledger and is only being read.
	Database index.Index
	// Location names the archive in messages.
	Location string
	Journal  *journal.Journal
	// HasJournal is false while the index is of an earlier release, which an order must not lock out.
	HasJournal func() bool
}

func readLedger[T any](ctx context.Context, l Ledger, scan func(index.Row, *T) error, query string, args ...any) (all []T, err error) {
	if l.Database == nil {
		return nil, nil
	}
	err = l.Database.Attempt(ctx, func(ctx context.Context) (err error) {
		all, err = index.All(ctx, l.Database, scan, query, args...)
		return err
	})
	return all, err
}

func (l Ledger) write(ctx context.Context, change index.Change) error {
	if l.Database == nil {
		return fmt.Errorf("%w %s: it is open only for reading", filestore.ErrStorage, l.Location)
	}
	err := l.Database.Attempt(ctx, func(ctx context.Context) error {
		t := database.Begin(ctx, l.Database.DB())
		change(ctx, t)
		return l.Database.Explain(t.Commit())
	})
	if err != nil {
		return fmt.Errorf("%w %s: %w", filestore.ErrStorage, l.Location, err)
	}
	return nil
}
