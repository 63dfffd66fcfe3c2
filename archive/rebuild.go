package archive

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// Rebuild is Open with the capture index made anew from the WARC files. The log
// and the progress of harvests are kept, unless the index is damaged: then it is
// moved to the folder salvage. It fails while a harvest or an import runs.
func Rebuild(ctx context.Context, dir string) (*Archive, error) {
	if !isArchive(dir) {
		return nil, notAnArchive(dir)
	}
	return open(ctx, dir, func(ctx context.Context, file string) (*sql.DB, error) {
		if err := requireNoWriter(dir); err != nil {
			return nil, err
		}
		if err := requireUsableLedger(ctx, dir); err != nil {
			return nil, err
		}
		db, err := openEmptied(ctx, file)
		if !database.IsDamage(err) {
			return db, err
		}
		if err := salvage(dir, file); err != nil {
			return nil, err
		}
		return openIndex(ctx, file)
	})
}

// requireUsableLedger keeps the index from being emptied for an Open that then fails.
func requireUsableLedger(ctx context.Context, dir string) error {
	ledger, err := openLedger(ctx, dir, database.ToRead)
	if ledger == nil {
		return err
	}
	return ledger.Close()
}

func requireNoWriter(dir string) error {
	locks, err := os.ReadDir(filepath.Join(dir, locksDir))
	for _, entry := range locks {
		if name := strings.TrimSuffix(entry.Name(), ".lock"); name != openLock {
			lock := flock.New(filepath.Join(dir, locksDir, entry.Name()))
			if free, err := lock.TryLock(); !free {
				return errors.Join(errors.New("a harvest or an import is writing to it; rebuild once that has ended"), err)
			}
			_ = lock.Close() // nothing was written
		}
	}
	return err
}

func openEmptied(ctx context.Context, file string) (*sql.DB, error) {
	db, err := openIndex(ctx, file)
	if err != nil {
		return nil, err
	}
	if err = database.CheckIntegrity(ctx, db); err == nil {
		_, err = db.ExecContext(ctx, "BEGIN IMMEDIATE; DELETE FROM records; DELETE FROM items; DELETE FROM warcs; COMMIT")
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func salvage(dir, file string) error {
	kept := filepath.Join(dir, salvageDir, fmt.Sprintf("%s-%s", time.Now().UTC().Format("20060102150405"), indexName))
	err := os.MkdirAll(filepath.Dir(kept), 0o755)
	for _, suffix := range database.Suffixes() {
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			err = os.Rename(file+suffix, kept+suffix)
		}
	}
	return err
}
