package captures

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/journal"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
)

// A Reader finds and opens the captures that are committed. It may be shared
// between goroutines.
type Reader struct {
	index   index.Index
	warcs   filestore.WARCs
	streams warc.Streams
}

// NewReader returns the Reader of an archive.
func NewReader(x index.Index, warcs filestore.WARCs) *Reader {
	return &Reader{index: x, warcs: warcs}
}

// firstEntry returns nil if no entry meets the condition.
func (r *Reader) firstEntry(ctx context.Context, condition string, args ...any) (*Entry, error) {
	var e Entry
	var found bool
	scan := func(row index.Row) error { return scanEntry(row, &e) }
	err := r.index.Attempt(ctx, func(ctx context.Context) (err error) {
		found, err = index.First(ctx, r.index, scan, selectEntries+condition+" LIMIT 1", args...)
		return err
	})
	if !found {
		return nil, err
	}
	return &e, nil
}

const inNamedFile = "warc = (SELECT id FROM warcs WHERE name = $1)"

// EntryAt returns the entry of the record at an offset of a file, or nil.
func (r *Reader) EntryAt(ctx context.Context, warc string, offset int64) (*Entry, error) {
	return r.firstEntry(ctx, inNamedFile+` AND "offset" = $2 AND kind != ''`, warc, offset)
}

// EntriesIn returns the next page of a file's entries that begin at or after an offset.
func (r *Reader) EntriesIn(ctx context.Context, warc string, offset int64) (entries []Entry, err error) {
	const query = selectEntries + inNamedFile + ` AND "offset" >= $2 AND kind != '' ORDER BY "offset" LIMIT $3`
	err = r.index.Attempt(ctx, func(ctx context.Context) (err error) {
		entries, err = index.All(ctx, r.index, scanEntry, query, warc, offset, index.PageSize)
		return err
	})
	return entries, err
}

// File is a WARC file, as far as it is indexed.
type File struct {
	// Name is its path under the folder warcs.
	Name, Collection string
	Size             int64
	Imported         bool
	// Captures counts the entries with a payload, which are from Earliest to Latest.
	Captures         int
	Earliest, Latest time.Time
}

// Files lists the collections' files in the order in which they were first indexed.
func (r *Reader) Files(ctx context.Context) ([]File, error) {
	files, err := r.filesWithJournal(ctx)
	return slices.DeleteFunc(files, func(file File) bool { return journal.IsFile(file.Name) }), err
}

func (r *Reader) filesWithJournal(ctx context.Context) ([]File, error) {
	return index.All(ctx, r.index, scanFile,
		"SELECT name, collection, size, imported, captures, coalesce(earliest, 0), coalesce(latest, 0) FROM warcs ORDER BY id")
}

func scanFile(row index.Row, f *File) error {
	var earliest, latest int64
	err := row.Scan(&f.Name, &f.Collection, &f.Size, &f.Imported, &f.Captures, &earliest, &latest)
	if f.Captures > 0 {
		f.Earliest = time.UnixMicro(earliest).UTC()
		f.Latest = time.UnixMicro(latest).UTC()
	}
	return err
}

// indexedSizes returns how much of each file is indexed, by its name.
func (r *Reader) indexedSizes(ctx context.Context) (map[string]int64, error) {
	files, err := r.filesWithJournal(ctx)
	sizes := make(map[string]int64, len(files))
	for _, file := range files {
		sizes[file.Name] = file.Size
	}
	return sizes, err
}

// indexedRows yields the place, ID, URL and digest of each record of a file.
func (r *Reader) indexedRows(ctx context.Context, name string) iter.Seq2[recordRow, error] {
	const query = `SELECT "offset", length, crc, id, url, digest FROM records WHERE ` + inNamedFile + ` AND "offset" > $2 ORDER BY "offset" LIMIT $3`
	scan := func(row index.Row, record *recordRow) error {
		return row.Scan(&record.place.Offset, &record.place.Length, &record.place.CRC, &record.id, &record.url, &record.digest)
	}
	return index.Pages(func(last *recordRow) ([]recordRow, bool, error) {
		after := int64(-1)
		if last != nil {
			after = last.place.Offset
		}
		page, err := index.All(ctx, r.index, scan, query, name, after, index.PageSize)
		return page, len(page) == index.PageSize, err
	})
}
