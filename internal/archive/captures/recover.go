package captures

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/archive/commit"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/journal"
	"github.com/sheaf-archive/sheaf/internal/archive/locks"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// joinWindow is how many records may lie between a request and its response.
const joinWindow = 2000

// An Indexer indexes the local files that no run is writing: those of a run that
// was killed, imported ones, and all of them after the index was lost.
type Indexer struct {
	// Replay must be set by the time that Recover has called prepare.
	Replay Replayer
	// JournalDamage has what Recover could not read in finished files of a journal.
	JournalDamage []Damage

	reader *Reader
	warcs  filestore.LocalWARCs
	locks  locks.Folder
}

// NewIndexer takes the Reader of a local archive, and its files.
func NewIndexer(reader *Reader, warcs filestore.LocalWARCs) *Indexer {
	return &Indexer{reader: reader, warcs: warcs, locks: locks.In(string(warcs.Folder))}
}

// Recover indexes and finishes the files whose writer has died. If there are any,
// it first calls prepare. The caller must hold the lock locks.Open.
func (x *Indexer) Recover(ctx context.Context, prepare func() error) error {
	names, err := x.unindexedNames(ctx)
	if err != nil {
		return err
	}
	prepare = sync.OnceValue(prepare)
	for _, name := range names {
		if inUse, _ := x.locks.IsLocked(ctx, lockOf(name)); inUse {
			continue
		}
		if err := prepare(); err != nil {
			return err
		}
		if err := x.recoverFile(ctx, name); err != nil {
			return fmt.Errorf("recovering %s: %w", name, err)
		}
	}
	return nil
}

// lockOf returns the name of the lock that a file's writer holds.
func lockOf(warcName string) string {
	if isImported(warcName) {
		return locks.Import
	}
	stem := strings.TrimSuffix(path.Base(warcName), filestore.WARCSuffix)
	return stem[strings.LastIndexByte(stem, '-')+1:]
}

// unindexedNames lists the files that are open, or longer than the index knows.
func (x *Indexer) unindexedNames(ctx context.Context) ([]string, error) {
	names, err := filestore.ListWARCs(ctx, x.warcs.Folder)
	if err != nil {
		return nil, err
	}
	indexed, err := x.reader.indexedSizes(ctx)
	if err != nil {
		return nil, err
	}
	// Names begin with the time, and of two versions of an item the later must win. The
	// journal's sort first, so a closure holds before the captures that it closes are listed.
	slices.SortFunc(names, func(a, b string) int { return strings.Compare(path.Base(a), path.Base(b)) })
	return slices.DeleteFunc(names, func(name string) bool {
		finished, err := os.Stat(x.warcs.Locate(name))
		return err == nil && finished.Size() <= indexed[name]
	}), nil
}

func (x *Indexer) recoverFile(ctx context.Context, name string) error {
	lock := x.locks.File(lockOf(name))
	if isOurs, err := lock.TryLock(); !isOurs {
		return err
	}
	err := x.indexFile(ctx, name)
	return errors.Join(err, locks.Retire(lock))
}

// indexFile indexes what the index lacks of a file, and finishes it if it is open.
// The caller must hold the file's lock.
func (x *Indexer) indexFile(ctx context.Context, name string) error {
	// The indexed size is read only now: the writer may have committed more just before it ended.
	row := fileRow{name: name, collection: collectionByName(name)}
	_, err := index.First(ctx, x.reader.index, index.Into(&row.size, &row.collection), "SELECT size, collection FROM warcs WHERE name = $1", name)
	if err != nil {
		return err
	}
	file, size, unfinished, err := x.warcs.OpenLocal(name)
	if err != nil {
		return err
	}
	if unfinished {
		err = filestore.SyncFile(file.Name())
	}
	switch {
	case err != nil:
	case journal.IsFile(name):
		err = x.indexJournal(ctx, io.NewSectionReader(file, 0, size), &row, unfinished)
	case unfinished:
		err = x.indexUnfinished(ctx, file, size, &row)
	default:
		err = x.indexFinished(ctx, io.NewSectionReader(file, 0, size), row)
	}
	if err := errors.Join(err, file.Close()); err != nil || !unfinished {
		return err
	}
	return x.cutAndFinish(name, min(row.size, size))
}

// commit indexes rows, and moves file.size past them.
func (x *Indexer) commit(ctx context.Context, file *fileRow, rows []recordRow) error {
	if len(rows) == 0 {
		return nil
	}
	file.size = rows[len(rows)-1].place.End()
	return index.Apply(ctx, x.reader.index, indexRecords(*file, rows, 0))
}

// indexFinished skips damage, which Verify then finds as a gap.
func (x *Indexer) indexFinished(ctx context.Context, content *io.SectionReader, file fileRow) error {
	var rows []recordRow
	spools := spool.NewPool(x.warcs.Folder.Locate(filestore.TempDir))
	for found, err := range warc.Scan(content, file.size, spools) {
		if ctx.Err() != nil || errors.Is(err, spool.ErrWrite) {
			return cmp.Or(ctx.Err(), err)
		}
		if err != nil || !found.IsMember {
			continue
		}
		if isType(found.Fields, gowarc.Warcinfo) && !isImported(file.name) {
			file.collection = collectionIn(found.Open())
		}
		row := measuredRowOf(found.Fields, found.Open())
		row.place = found.Place
		rows = append(rows, row)
		if len(rows) < commit.MaxChanges+joinWindow {
			continue
		}
		// The last rows are kept back, since their requests or responses may still follow.
		joinRequests(rows)
		end := endOfPairs(rows, commit.MaxChanges)
		if err := x.commit(ctx, &file, rows[:end]); err != nil {
			return err
		}
		rows = slices.Delete(rows, 0, end)
	}
	joinRequests(rows)
	return x.commit(ctx, &file, rows)
}

// indexUnfinished indexes the whole captures of a file that a run of ours left
// open, and moves file.size past them.
func (x *Indexer) indexUnfinished(ctx context.Context, content *os.File, size int64, file *fileRow) error {
	reader := warc.NewReader(content, size)
	var rows []recordRow
	var damage error
	whole := 0 // how many of the rows belong to whole captures
	for offset := file.size; offset < size; {
		var row recordRow
		row, damage = readRow(reader, offset, file)
		if damage != nil {
			break
		}
		offset = row.place.End()
		rows = append(rows, row)
		if len(row.concurrent) == 0 { // the last record of its capture
			joinRequests(rows[whole:])
			whole = len(rows)
		}
		if whole >= commit.MaxChanges {
			if err := x.commit(ctx, file, rows); err != nil {
				return err
			}
			rows = nil
			whole = 0
		}
	}
	if err := x.commit(ctx, file, rows[:whole]); err != nil {
		return err
	}
	// Only a record that is plainly cut off is sure to be worth nothing.
	if damage != nil && !errors.Is(damage, io.ErrUnexpectedEOF) {
		return x.setAside(file.name, io.NewSectionReader(content, file.size, size-file.size))
	}
	return nil
}

// readRow reads the record at an offset. A warcinfo sets the file's collection.
func readRow(reader *warc.Reader, offset int64, file *fileRow) (recordRow, error) {
	var row recordRow
	place, err := reader.At(offset, func(fields *gowarc.WarcFields, block io.Reader) error {
		if isType(fields, gowarc.Warcinfo) {
			file.collection = collectionIn(block)
		}
		row = measuredRowOf(fields, block)
		return nil
	})
	row.place = place
	return row, err
}

func (x *Indexer) setAside(name string, tail io.Reader) error {
	dir := x.warcs.Folder.Locate(filestore.SalvageDir)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	kept, err := os.Create(filepath.Join(dir, path.Base(name)+".tail"))
	if err != nil {
		return err
	}
	_, err = io.Copy(kept, tail)
	return errors.Join(err, kept.Sync(), kept.Close())
}

func (x *Indexer) cutAndFinish(name string, size int64) error {
	unfinished := x.warcs.Locate(name) + filestore.OpenSuffix
	if size == 0 {
		return os.Remove(unfinished)
	}
	if err := os.Truncate(unfinished, size); err != nil {
		return err
	}
	if err := filestore.SyncFile(unfinished); err != nil {
		return err
	}
	return finishWARC(x.warcs.Locate(name))
}
