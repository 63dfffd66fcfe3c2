package archive

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sheaf-archive/sheaf/internal/store/database"
)

const ledgerVersion = 1

//go:embed ledger.sql
var ledgerSchema string

// openLedger returns nil if there is none to read.
func openLedger(ctx context.Context, dir string, mode database.Mode) (*sql.DB, error) {
	file := filepath.Join(dir, ledgerName)
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) && mode == database.ToRead {
		return nil, nil
	}
	db, version, err := database.Open(ctx, file, mode, nil)
	if err != nil {
		return nil, explainLedger(err)
	}
	db.SetMaxOpenConns(2)
	switch {
	case version > ledgerVersion:
		err = newerFormat(version, ledgerVersion)
	case version == 0 && mode == database.ToRead:
		return nil, db.Close()
	case version == 0:
		err = create(ctx, db, ledgerSchema, ledgerVersion)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// explainLedger does not wrap damage, which a rebuild would take for the index's.
func explainLedger(err error) error {
	if database.IsDamage(err) {
		return fmt.Errorf("%s is damaged (%s); restore it from a copy, or move it away and give the campaigns' orders again", ledgerName, err.Error())
	}
	return err
}

func fromLedger[T any](ctx context.Context, a *Archive, scan func(*sql.Rows, *T) error, query string, args ...any) (all []T, err error) {
	if a.ledger != nil {
		err = a.patiently(ctx, func(ctx context.Context) (err error) {
			all, err = database.All(ctx, a.ledger, scan, query, args...)
			return err
		})
	}
	return all, explainLedger(err)
}

func (a *Archive) toLedger(ctx context.Context, c change) error {
	if a.ledger == nil {
		return fmt.Errorf("%w %s: it is open only for reading", ErrStorage, a.dir)
	}
	err := a.patiently(ctx, func(ctx context.Context) error {
		t := database.Begin(ctx, a.ledger)
		c(ctx, t)
		return t.Commit()
	})
	if err != nil {
		return fmt.Errorf("%w %s: %w", ErrStorage, a.store().Locate(""), explainLedger(err))
	}
	return nil
}
