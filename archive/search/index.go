package search

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/klauspost/compress/zstd"
	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/internal/extract"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

const (
	fileName = "search.sqlite"
	lockName = "search.lock"
	lockPoll = 50 * time.Millisecond
)

//go:embed migrations
var migrations embed.FS

// ErrReadOnly means that the index cannot be made or added to where it lies.
var ErrReadOnly = errors.New("the archive's folder cannot be written to; run sheaf index as a user who may")

// An Index is an archive's full-text index, on SQLite's FTS5. It may be shared
// between goroutines, and several processes may have it open. Searching takes
// 56 bytes for each capture in a temporary file, and about ten in memory while a search runs.
type Index struct {
	archive    *archive.Archive
	db         *sql.DB
	isReadOnly bool
	snippets   *extract.Extractor
	packer     *zstd.Encoder
	unpacker   *zstd.Decoder
	closures   *access.Watcher

	mu     sync.Mutex
	latest *catalog
	closed *closedPart
}

// Open opens an archive's index, or makes an empty one. Close it before the archive.
// An index of an earlier release is searched as it is, until Update migrates it.
func Open(ctx context.Context, a *archive.Archive) (_ *Index, err error) {
	x := &Index{archive: a, snippets: extract.New(a), closures: access.NewWatcher(a), latest: &catalog{}}
	if x.packer, err = zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithWindowSize(extract.MaxText), zstd.WithAllLitEntropyCompression(true)); err != nil {
		return nil, err
	}
	if x.unpacker, err = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(4*extract.MaxText)); err != nil {
		return nil, err
	}
	if err = x.connect(ctx, database.ToWrite); database.IsReadOnly(err) {
		if x.isReadOnly, err = true, x.connect(ctx, database.ToRead); database.IsReadOnly(err) {
			err = ErrReadOnly
		}
	}
	if err != nil {
		return nil, fmt.Errorf("opening the search index of %s: %w", a.Dir(), explain(err))
	}
	return x, nil
}

func (x *Index) connect(ctx context.Context, mode database.Mode) (err error) {
	var version int
	if x.db, version, err = database.Open(ctx, filepath.Join(x.archive.Dir(), fileName), mode, prepare); err != nil {
		return err
	}
	x.db.SetMaxOpenConns(runtime.GOMAXPROCS(0) + 4)
	x.db.SetMaxIdleConns(runtime.GOMAXPROCS(0) + 4)
	err = database.CheckVersion(version, migrations)
	if version == 0 {
		err = x.create(ctx)
	}
	if err != nil {
		return errors.Join(err, x.db.Close())
	}
	return nil
}

func prepare(c *sqlite3.Conn) error {
	return fts5.RegisterCustom(c, func(api *fts5.API) error {
		return api.CreateFunction("occurrences", func(row fts5.Context, result sqlite3.Context, _ ...sqlite3.Value) {
			if count, err := row.InstCount(); err != nil {
				result.ResultError(err)
			} else {
				result.ResultInt(count)
			}
		})
	})
}

// lockOf is held by whoever writes to the index.
func lockOf(a *archive.Archive) *flock.Flock {
	return flock.New(filepath.Join(a.Dir(), lockName), flock.SetPermissions(0o644))
}

// create polls for the lock, because another process may create the index first
// and then keep the lock for a long update.
func (x *Index) create(ctx context.Context) error {
	lock := lockOf(x.archive)
	defer lock.Close()
	for ctx.Err() == nil {
		isOurs, err := lock.TryLock()
		if err != nil {
			return err
		}
		var version int
		if err := x.db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
			return err
		}
		if version > 0 {
			return database.CheckVersion(version, migrations)
		}
		if isOurs {
			// This takes effect only before the first table is created.
			if _, err := x.db.ExecContext(ctx, "PRAGMA auto_vacuum = incremental"); err != nil {
				return err
			}
			return database.Migrate(ctx, x.db, migrations)
		}
		time.Sleep(lockPoll)
	}
	return ctx.Err()
}

// Rebuild is Open with the index emptied, even if it was damaged. It waits for
// any update to end.
func Rebuild(ctx context.Context, a *archive.Archive) (*Index, error) {
	lock := lockOf(a)
	if _, err := lock.TryLockContext(ctx, lockPoll); err != nil {
		return nil, err
	}
	defer lock.Close()
	file := filepath.Join(a.Dir(), fileName)
	err := empty(ctx, file)
	if database.IsDamage(err) {
		err = nil
		for _, suffix := range database.Suffixes() {
			if removeErr := os.Remove(file + suffix); !errors.Is(removeErr, fs.ErrNotExist) {
				err = errors.Join(err, removeErr)
			}
		}
	}
	if err = errors.Join(err, lock.Close()); err != nil {
		return nil, err
	}
	return Open(ctx, a)
}

// empty works within the file, which other processes may have open.
func empty(ctx context.Context, file string) error {
	db, version, err := database.Open(ctx, file, database.ToWrite, prepare)
	if err != nil {
		return err
	}
	defer db.Close()
	if version == 0 || version > database.LatestVersion(migrations) {
		return nil // Open creates it or refuses it
	}
	if err := database.CheckIntegrity(ctx, db); err != nil {
		return err
	}
	if err := database.Migrate(ctx, db, migrations); err != nil {
		return err
	}
	drops, err := database.All(ctx, db, database.Column[string],
		`SELECT format('DROP TABLE "%w";', name) FROM pragma_table_list WHERE schema = 'main' AND type IN ('table', 'virtual') AND name NOT LIKE 'sqlite%'`)
	if err != nil {
		return err
	}
	// One transaction, so that no reader finds the tables missing.
	schema, err := database.Schema(migrations)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, "BEGIN IMMEDIATE;"+strings.Join(drops, "")+schema+"COMMIT")
	return err
}

func explain(err error) error {
	if database.IsDamage(err) {
		return fmt.Errorf("%s is damaged (%w); run sheaf index --rebuild", fileName, err)
	}
	return err
}

// Close ends any use of the index.
func (x *Index) Close() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.latest.rows != nil {
		x.latest.rows.spool.Close()
	}
	x.unpacker.Close()
	return errors.Join(x.snippets.Close(), x.db.Close())
}

// Skipped is a capture whose text is not indexed, or not all of it.
type Skipped struct {
	URL    string    `json:"url"`
	Time   time.Time `json:"time"`
	WARC   string    `json:"warc"`
	Offset int64     `json:"offset"`
	Reason string    `json:"reason"`
}

// Skipped implements Engine.
func (x *Index) Skipped(ctx context.Context) iter.Seq2[Skipped, error] {
	return database.Each(ctx, x.db, func(rows *sql.Rows, s *Skipped) error {
		var micros int64
		err := rows.Scan(&s.URL, &micros, &s.WARC, &s.Offset, &s.Reason)
		s.Time = time.UnixMicro(micros).UTC()
		return err
	}, "SELECT url, time, warc, offset, reason FROM skipped ORDER BY rowid")
}
