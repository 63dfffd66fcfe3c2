// Package database opens SQLite files that several processes share, and runs the
// numbered migrations of any database.
package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path/filepath"
	"syscall"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/driver"
)

// Mode is what a file is opened for.
type Mode string

// The modes.
const (
	ToRead Mode = "mode=ro"
	// ToWrite may lose the last commits in a power cut, but leaves the file sound.
	ToWrite        Mode = "_txlock=immediate&_pragma=synchronous(normal)"
	ToWriteDurably Mode = "_txlock=immediate&_pragma=synchronous(full)"

	toReadImmutable Mode = "mode=ro&immutable=1"
	// toWriteAlone needs no shared-memory file, whose failure on a full disk
	// SQLite reports only as an I/O error.
	toWriteAlone Mode = "_pragma=locking_mode(exclusive)&" + ToWrite
)

// Open returns the file's format version too. prepare, if not nil, is called for
// each connection.
func Open(ctx context.Context, file string, mode Mode, prepare func(*sqlite3.Conn) error) (db *sql.DB, version int, err error) {
	if file, err = filepath.Abs(file); err != nil {
		return nil, 0, err
	}
	if mode == ToRead {
		db = sql.OpenDB(readConnector{file: file, prepare: prepare})
	} else if db, err = driver.Open(sourceName(file, mode), prepare); err != nil {
		return nil, 0, err
	}
	if err = db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return nil, 0, errors.Join(err, db.Close())
	}
	return db, version, nil
}

func sourceName(file string, mode Mode) string {
	// The other writers hold a file only for the length of a commit.
	name := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(file), RawQuery: "_pragma=busy_timeout(120000)&" + string(mode)}
	return name.String()
}

// IsReadOnly reports whether an error may only mean that the folder cannot be written to.
func IsReadOnly(err error) bool {
	return errors.Is(err, sqlite3.CANTOPEN) || errors.Is(err, sqlite3.READONLY) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}

// IsDamage reports whether an error is that of a damaged file.
func IsDamage(err error) bool {
	return errors.Is(err, sqlite3.CORRUPT) || errors.Is(err, sqlite3.NOTADB)
}

// Damage returns an error for which IsDamage is true.
func Damage(what string) error { return fmt.Errorf("%w: %s", sqlite3.CORRUPT, what) }

// CheckIntegrity reads the whole file.
func CheckIntegrity(ctx context.Context, db *sql.DB) error {
	var verdict string
	err := db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict)
	if err == nil && verdict != "ok" {
		err = Damage(verdict)
	}
	return err
}

// Suffixes end the names of the files that together are one database.
func Suffixes() []string { return []string{"-wal", "-shm", ""} }
