package archivestore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/locks"
	"github.com/sheaf-archive/sheaf/internal/store/database"
	"github.com/sheaf-archive/sheaf/internal/store/diskspace"
)

// local is what only an archive in a folder has.
type local struct {
	index *index.SQLite
	// ledger is nil if the archive has none, and is only being read.
	ledger *index.SQLite
	warcs  filestore.LocalWARCs
	locks  locks.Folder
}

func newLocal(dir string) *local {
	return &local{warcs: filestore.LocalWARCs{Folder: filestore.Folder(dir)}, locks: locks.In(dir)}
}

func (l *local) archive() *Archive {
	dir := string(l.warcs.Folder)
	ledger := control.Ledger{Location: filepath.Clean(dir)}
	if l.ledger != nil {
		ledger.Database = l.ledger
	}
	a := newArchive(dir, l.index, l.warcs, ledger, l.locks)
	a.local = l
	return a
}

func (l *local) close() error {
	var err error
	for _, db := range []*index.SQLite{l.index, l.ledger} {
		if db != nil {
			err = errors.Join(err, db.Close())
		}
	}
	return err
}

// Open opens the archive in dir for writing, and creates it if need be. It finishes
// the files of harvests that were killed, and indexes any that the index lacks.
func Open(ctx context.Context, dir string) (*Archive, error) { return open(ctx, dir, index.Open) }

type indexOpener func(ctx context.Context, dir string) (*index.SQLite, error)

func open(ctx context.Context, dir string, openIndex indexOpener) (*Archive, error) {
	l := newLocal(dir)
	a, err := l.open(ctx, dir, openIndex)
	if err != nil {
		err = errors.Join(err, l.close())
		return nil, fmt.Errorf("opening the archive %s: %w", dir, explainFullDisk(dir, err))
	}
	return a, nil
}

func (l *local) open(ctx context.Context, dir string, openIndex indexOpener) (*Archive, error) {
	if isURL(dir) {
		return nil, errNoFolder
	}
	if err := l.locks.Create(); err != nil {
		return nil, err
	}
	lock, err := l.locks.Lock(ctx, locks.Open)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	if l.index, err = openIndex(ctx, dir); err != nil {
		return nil, err
	}
	if l.ledger, err = control.OpenLedgerFile(ctx, dir, database.ToWriteDurably); err != nil {
		return nil, err
	}
	for _, name := range []string{filestore.WARCsDir, filestore.TempDir} {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o755); err != nil {
			return nil, err
		}
	}
	a := l.archive()
	if err := a.indexFiles(ctx); err != nil || l.index.NeedsMigration() {
		return a, err
	}
	return a, a.completeMigration(ctx) // it may have been interrupted
}

// completeMigration adds what an archive of an earlier release lacks, and SQL cannot derive.
func (a *Archive) completeMigration(ctx context.Context) error {
	if err := a.Captures.CompleteKeys(ctx); err != nil {
		return err
	}
	return a.CompleteJournal(ctx)
}

// migrate prepares an index of an earlier release for writing.
func (a *Archive) migrate(ctx context.Context) error {
	if !a.NeedsMigration() {
		return nil
	}
	l := a.local
	lock, err := l.locks.Lock(ctx, locks.Open)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := l.index.Migrate(ctx, l.checkNoOlderWriter); err != nil {
		return err
	}
	return a.completeMigration(ctx)
}

// NeedsMigration reports whether the index is still that of an earlier release, which
// lacks the keys of requests.
func (a *Archive) NeedsMigration() bool { return a.local != nil && a.local.index.NeedsMigration() }

// MigrateIfIdle is for a reader that needs those keys. It leaves the index alone while any
// other process has a hold on the archive, even a campaign that is between rounds.
func (a *Archive) MigrateIfIdle(ctx context.Context) error {
	held, err := a.local.locks.Held()
	if err != nil {
		return err
	}
	if slices.ContainsFunc(held, func(name string) bool { return name != locks.Open }) {
		return errors.New("a harvest, an import or a campaign is running")
	}
	return a.migrate(ctx)
}

// checkNoOlderWriter is called while the index is not migrated, when any writer
// must be of an earlier release. Its next commit would fail after a migration.
func (l *local) checkNoOlderWriter() error {
	held, err := l.locks.Held()
	if err != nil {
		return err
	}
	for _, name := range held {
		if name != locks.Open && !strings.HasPrefix(name, locks.CampaignPrefix) {
			return errors.New("an older Sheaf is writing to the archive; stop it or let it finish, then run the same command again")
		}
	}
	return nil
}

// explainFullDisk is needed because SQLite may speak only of an I/O error.
func explainFullDisk(dir string, err error) error {
	const neededToOpen = 256 << 10
	if free, unknown := diskspace.Free(dir); unknown == nil && free < neededToOpen && !database.IsReadOnly(err) {
		return fmt.Errorf("%w; the disk is full, so free some space, then run the same command to resume", err)
	}
	return err
}

// OpenExisting is Open where there is an archive that can be written to,
// OpenToRead where it cannot, and an error where there is none.
func OpenExisting(ctx context.Context, dir string) (*Archive, error) {
	if !isArchive(dir) {
		return nil, notAnArchive(dir)
	}
	a, err := Open(ctx, dir)
	if database.IsReadOnly(err) {
		return OpenToRead(ctx, dir)
	}
	return a, err
}

// OpenToRead opens an archive without changing it, even beside a harvest or on a
// read-only medium.
func OpenToRead(ctx context.Context, dir string) (_ *Archive, err error) {
	if !isArchive(dir) {
		return nil, notAnArchive(dir)
	}
	l := newLocal(dir)
	l.index, err = index.OpenToRead(ctx, dir)
	if err == nil {
		l.ledger, err = control.OpenLedgerFile(ctx, dir, database.ToRead)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the archive %s: %w", dir, err), l.close())
	}
	return l.archive(), nil
}

func isURL(dir string) bool { return strings.Contains(dir, "://") }

func isArchive(dir string) bool {
	return slices.ContainsFunc([]string{filestore.IndexFile, filestore.WARCsDir}, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return !errors.Is(err, fs.ErrNotExist)
	})
}

var errNoFolder = errors.New("it is no folder; an archive in S3 needs --cluster")

func notAnArchive(dir string) error {
	if isURL(dir) {
		return fmt.Errorf("%s: %w", dir, errNoFolder)
	}
	return fmt.Errorf("%s is not an archive: it has no %s; name the folder that was harvested into", dir, filestore.IndexFile)
}
