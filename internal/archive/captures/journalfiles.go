package captures

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"os"
	"path"
	"path/filepath"

	"github.com/sheaf-archive/sheaf/internal/archive/commit"
	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/journal"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/store/database"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// This file writes the journal's WARC files. They are listed in the index like any
// others, so they are verified, repaired and published like them, but are in no collection.

// A journalFile is one that is being written.
type journalFile struct {
	file *warcFile
	// changes are those of the records that are not yet in the index.
	changes []index.Change
}

func createJournalFile(location, name string) (*journalFile, error) {
	file, err := createWARC(location, fileRow{name: name})
	if err != nil {
		return nil, err
	}
	if err := file.begin(warcinfo(path.Base(name), AppenderOptions{})); err != nil {
		return nil, errors.Join(err, file.out.close())
	}
	return &journalFile{file: file}, nil
}

func (f *journalFile) add(r journal.Record) error {
	change, err := r.Change()
	if err != nil {
		return err
	}
	f.changes = append(f.changes, change)
	return f.file.writeDirectly([]warc.Record{r.WARC()})
}

// flush returns the changes that index what was added since its last call.
func (f *journalFile) flush() ([]index.Change, error) {
	changes := f.changes
	f.changes = nil
	return append(changes, indexJournalRecords(f.file.row, f.file.takeRows())), f.file.out.flush()
}

// indexJournalRecords is indexRecords in SQL that a cluster takes too.
func indexJournalRecords(file fileRow, rows []recordRow) index.Change {
	return func(ctx context.Context, t *database.Transaction) {
		t.Exec(ctx, `INSERT INTO warcs (name, collection, size, imported, captures) VALUES ($1, '', $2, false, 0)
			ON CONFLICT (name) DO UPDATE SET size = excluded.size`, file.name, file.size)
		var fileID int64
		t.Find(ctx, "SELECT id FROM warcs WHERE name = $1", file.name, &fileID)
		for _, r := range rows {
			t.Exec(ctx, `INSERT INTO records (warc, "offset", length, crc, id, kind, url, time, status, mime, digest, refers_to, key)
				VALUES ($1, $2, $3, $4, $5, '', '', $6, 0, $7, $8, '', '') ON CONFLICT DO NOTHING`,
				fileID, r.place.Offset, r.place.Length, int64(r.place.CRC), r.id, r.time.UnixMicro(), r.mime, r.digest)
		}
	}
}

// PutJournalFile is journal.Options.Put, for a local archive or a cluster's.
func (r *Reader) PutJournalFile(ctx context.Context, tempDir, name string, records iter.Seq2[journal.Record, error]) error {
	dir, err := os.MkdirTemp(tempDir, "journal")
	if err != nil {
		return storageError(err)
	}
	defer os.RemoveAll(dir)
	location := filepath.Join(dir, path.Base(name))
	changes, err := writeJournalFile(location, name, records)
	if err != nil {
		return storageError(err)
	}
	store := r.warcs.Store()
	err = r.index.Attempt(ctx, func(ctx context.Context) error {
		return store.Put(ctx, filestore.StoredName(name), location+filestore.OpenSuffix)
	})
	if err != nil {
		return storageError(err)
	}
	// The file is in place, and a rebuild would obey it, so this is not to be interrupted.
	ctx = context.WithoutCancel(ctx)
	err = r.index.Attempt(ctx, func(ctx context.Context) error { return index.Apply(ctx, r.index, changes...) })
	if err == nil {
		return nil
	}
	var isListed bool
	if _, unknown := index.First(ctx, r.index, index.Into(&isListed), "SELECT true FROM warcs WHERE name = $1", name); unknown == nil && !isListed {
		err = errors.Join(err, store.Remove(ctx, filestore.StoredName(name)))
	}
	return storageError(err)
}

func writeJournalFile(location, name string, records iter.Seq2[journal.Record, error]) (_ []index.Change, err error) {
	f, err := createJournalFile(location, name)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, f.file.out.close()) }()
	for record, err := range records {
		if err == nil {
			err = f.add(record)
		}
		if err != nil {
			return nil, err
		}
	}
	return f.flush()
}

// A LogAppender writes the journal's files of one run, with a record of the crawl log
// for each commit. It implements commit.Journal.
type LogAppender struct {
	warcs   filestore.LocalWARCs
	place   journal.Place
	harvest int64
	token   string
	spools  *spool.Pool

	current *journalFile // nil until the next record
	opened  int
}

// NewLogAppender takes the token that names the run's lock.
func NewLogAppender(warcs filestore.LocalWARCs, place journal.Place, harvest int64, token string) *LogAppender {
	return &LogAppender{warcs: warcs, place: place, harvest: harvest, token: token, spools: spool.NewPool(warcs.Folder.Locate(filestore.TempDir))}
}

// Seal implements commit.Journal.
func (a *LogAppender) Seal(lines []commit.Line, finish bool) (commit.Records, error) {
	var changes []index.Change
	var err error
	if len(lines) > 0 {
		changes, err = a.append(lines)
	}
	if a.current == nil {
		return sealed{}, err
	}
	file := a.current.file
	finish = finish || file.row.size >= DefaultMaxWARCSize
	if finish {
		a.current = nil
	}
	return sealed{file: file, changes: changes, finish: finish}, err
}

func (a *LogAppender) append(lines []commit.Line) (_ []index.Change, err error) {
	if a.current == nil {
		name := a.place.FileName(a.opened, a.token)
		a.current, err = createJournalFile(a.warcs.Locate(name), name)
		if err != nil {
			return nil, err
		}
		a.opened++
	}
	payload := a.spools.New()
	defer payload.Close()
	if err := journal.Encode(payload, lines); err != nil {
		return nil, err
	}
	record := journal.NewRecord(journal.KindLog, payload.Reader().SectionReader)
	record.Subject = a.harvest
	if err := a.current.add(a.place.Holding(record)); err != nil {
		return nil, err
	}
	return a.current.flush()
}

// replayBatch is how many bytes of payloads take effect in one transaction.
const replayBatch = 4 << 20

// A Replayer returns the effects of a record in one of the journal's files. They are nil
// if it is not to be obeyed.
type Replayer func(file string, record warc.Record) (index.Change, error)

// indexJournal indexes and replays a file, finished or not, and moves file.size past
// its last sound record. A commit is one record, so it counts wholly or not at all.
func (x *Indexer) indexJournal(ctx context.Context, content *io.SectionReader, file *fileRow, unfinished bool) error {
	var rows []recordRow
	var changes []index.Change
	var waiting int64
	flush := func() error {
		if len(rows) == 0 {
			return nil
		}
		file.size = rows[len(rows)-1].place.End()
		err := index.Apply(ctx, x.reader.index, append(changes, indexJournalRecords(*file, rows))...)
		rows, changes, waiting = nil, nil, 0
		return err
	}
	for found, err := range warc.Scan(content, file.size, spool.NewPool(x.warcs.Folder.Locate(filestore.TempDir))) {
		if ctx.Err() != nil || errors.Is(err, spool.ErrWrite) {
			return cmp.Or(ctx.Err(), err)
		}
		if err != nil && !unfinished {
			x.JournalDamage = append(x.JournalDamage, Damage{File: x.warcs.Locate(file.name), Offset: found.Offset, Reason: err.Error()})
		}
		if err != nil || !found.IsMember {
			continue
		}
		change, err := x.Replay(file.name, found.Record)
		if err != nil {
			return err
		}
		if change != nil {
			changes = append(changes, change)
		}
		row := rowOf(found.Fields, found.Open())
		row.place = found.Place
		rows = append(rows, row)
		waiting += found.Block.Size()
		if waiting < replayBatch {
			continue
		}
		if err := flush(); err != nil {
			return err
		}
	}
	return flush()
}
