package archive

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"maps"
	"math"
	"path/filepath"
	"slices"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/archive/internal/warc"
	"github.com/sheaf-archive/sheaf/internal/store/database"
)

// Damage is something wrong in an archive.
type Damage struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"` // of the record; 0 for the file as a whole
	URL    string `json:"url,omitempty"`
	Reason string `json:"reason"`
	// WARC is the file's path under the folder warcs, if Repair may mend the damage.
	WARC string `json:"-"`
}

// Verification counts what Verify read.
type Verification struct {
	Files   int   `json:"files"`
	Records int   `json:"records"`
	Bytes   int64 `json:"bytes"`
	Damaged int   `json:"damaged"`
	// Unfinished counts the files of harvests that are running or were killed.
	// They are checked as far as they were committed.
	Unfinished int `json:"unfinished"`
}

// Verify rereads every record in dir, checks its syntax and digests, and
// compares the files with the index. It changes nothing, and may run beside
// harvests. Damage goes to report; an error means that it could not look.
func Verify(ctx context.Context, dir string, report func(Damage)) (Verification, error) {
	v := verifier{Archive: &Archive{dir: dir}, report: report}
	names, err := v.warcNames(ctx)
	if err != nil {
		return v.totals, err
	}
	indexFile := filepath.Join(dir, indexName)
	indexed, err := v.readIndex(ctx, indexFile)
	if v.index != nil {
		defer v.index.Close()
	}
	switch {
	case errors.Is(err, errNoIndex) && len(names) == 0:
		return v.totals, notAnArchive(dir)
	case errors.Is(err, errNewerFormat) || ctx.Err() != nil:
		return v.totals, err
	case err != nil:
		v.index = nil
		v.damage(Damage{File: indexFile, Reason: err.Error()})
	}
	return v.all(ctx, names, indexed)
}

// Verify is the function of that name for an archive that is open, as a cluster's is.
func (a *Archive) Verify(ctx context.Context, report func(Damage)) (Verification, error) {
	v := verifier{Archive: a, report: report}
	names, err := a.warcNames(ctx)
	if err != nil {
		return v.totals, err
	}
	indexed, err := a.indexedSizes(ctx)
	if err != nil {
		return v.totals, err
	}
	return v.all(ctx, names, indexed)
}

type verifier struct {
	*Archive
	report  func(Damage)
	totals  Verification
	failure func() error
}

func (v *verifier) all(ctx context.Context, names []string, indexed map[string]int64) (Verification, error) {
	v.failure = v.WatchServices()
	names = slices.AppendSeq(names, maps.Keys(indexed))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		// A cluster's file is indexed whole or not at all, once it has been uploaded.
		if _, isIndexed := indexed[name]; v.backend != nil && !isIndexed {
			v.totals.Unfinished++
		} else if err := cmp.Or(v.file(ctx, name), v.failure()); err != nil {
			return v.totals, err
		}
	}
	err := v.revisits(ctx)
	return v.totals, cmp.Or(err, v.failure())
}

func (v *verifier) damage(d Damage) {
	if v.failure == nil || v.failure() == nil {
		v.totals.Damaged++
		v.report(d)
	}
}

func (v *verifier) readIndex(ctx context.Context, file string) (_ map[string]int64, err error) {
	if v.index, err = openIndexToRead(ctx, file); err != nil {
		return nil, err
	}
	if err := database.CheckIntegrity(ctx, v.index); err != nil {
		return nil, explainDamage(err)
	}
	return v.indexedSizes(ctx)
}

func (v *verifier) file(ctx context.Context, name string) error {
	size, unfinished, err := v.measure(name)
	var file readable
	if err == nil {
		file, err = v.openToRead(name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("the file is missing")
	}
	if err != nil {
		v.damage(Damage{File: v.warcPath(name), WARC: name, Reason: err.Error()})
		return nil
	}
	defer file.Close()
	v.totals.Files++
	checked, err := v.indexedRecords(ctx, name, file)
	switch {
	case err != nil:
		return err
	case unfinished:
		v.totals.Unfinished++
	case checked < size:
		if v.index != nil {
			v.damage(Damage{File: file.Name(), WARC: name, Offset: checked, Reason: fmt.Sprintf("the %d bytes from here on are not in the index", size-checked)})
		}
		return v.unindexedRecords(ctx, name, file, checked, size)
	}
	return nil
}

// indexedRecords returns the offset up to which the index describes the file.
// With the index's offsets, damage to one record hides none after it.
func (v *verifier) indexedRecords(ctx context.Context, name string, file readable) (checked int64, err error) {
	if v.index == nil {
		return 0, nil
	}
	reader := v.readerOf(name, file, math.MaxInt64)
	for row, err := range v.indexedRows(ctx, name) {
		if err = cmp.Or(err, v.failure()); err != nil {
			return checked, err
		} else if row.Offset != checked {
			v.damage(Damage{File: file.Name(), WARC: name, Offset: checked, Reason: "the record here is not in the index"})
		}
		if _, err := v.record(reader, row.Offset, &row); err != nil {
			v.damage(Damage{File: file.Name(), WARC: name, Offset: row.Offset, URL: row.url, Reason: err.Error()})
		}
		checked = row.End()
	}
	return checked, nil
}

// indexedRows yields the place, ID, URL and digest of each record of a file.
func (a *Archive) indexedRows(ctx context.Context, name string) iter.Seq2[recordRow, error] {
	return func(yield func(recordRow, error) bool) {
		for after := int64(-1); ; {
			rows, err := queryAll(ctx, a.index, func(rows *sql.Rows, r *recordRow) error {
				return rows.Scan(&r.Offset, &r.Length, &r.CRC, &r.id, &r.url, &r.digest)
			}, "SELECT offset, length, crc, id, url, digest FROM records WHERE warc = (SELECT id FROM warcs WHERE name = ?) AND offset > ? ORDER BY offset LIMIT ?", name, after, pageSize)
			if err != nil {
				yield(recordRow{}, err)
			}
			for _, row := range rows {
				if after = row.Offset; !yield(row, nil) {
					return
				}
			}
			if len(rows) < pageSize {
				return
			}
		}
	}
}

func (v *verifier) unindexedRecords(ctx context.Context, name string, file readable, offset, size int64) error {
	for reader := v.readerOf(name, file, size); offset < size && ctx.Err() == nil; {
		place, err := v.record(reader, offset, nil)
		if err != nil {
			v.damage(Damage{File: file.Name(), WARC: name, Offset: offset, Reason: err.Error() + "; the rest of the file was not read"})
			break
		}
		offset = place.End()
	}
	return ctx.Err()
}

// A recordReader checks and reads the record at an offset.
type recordReader interface {
	At(offset int64, visit func(fields *gowarc.WarcFields, block io.Reader) error) (warc.Place, error)
}

func (v *verifier) readerOf(name string, file readable, size int64) recordReader {
	if isImported(name) {
		return warc.NewLenientReader(file, size)
	}
	return warc.NewReader(file, size)
}

func (v *verifier) record(reader recordReader, offset int64, expected *recordRow) (warc.Place, error) {
	var found recordRow
	place, err := reader.At(offset, func(fields *gowarc.WarcFields, block io.Reader) error {
		found = rowOf(fields, block)
		return nil
	})
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return place, errors.New("the record is cut off")
	case err != nil:
		return place, fmt.Errorf("the record is damaged: %w", err)
	case expected != nil && (place != expected.Place || found.id != expected.id || found.digest != expected.digest):
		return place, errors.New("the record is not the one that was written here")
	}
	v.totals.Records++
	v.totals.Bytes += place.Length
	return place, nil
}

// revisits finds those whose payload is nowhere in the archive.
func (v *verifier) revisits(ctx context.Context) error {
	if v.index == nil {
		return nil
	}
	orphans, err := queryAll(ctx, v.index, func(rows *sql.Rows, d *Damage) error { return rows.Scan(&d.File, &d.Offset, &d.URL) },
		`SELECT name, offset, url FROM records AS revisit JOIN warcs ON warc = warcs.id WHERE kind = 'revisit' AND NOT imported AND NOT EXISTS
			(SELECT 1 FROM records WHERE kind = 'content' AND `+digestKey("digest")+" = "+digestKey("revisit.digest")+" AND id = revisit.refers_to)")
	for _, d := range orphans {
		d.File, d.Reason = v.warcPath(d.File), "the revisit refers to a record that is not in the archive"
		v.damage(d)
	}
	if err != nil {
		return err
	}
	return v.importedRevisits(ctx)
}

func (v *verifier) importedRevisits(ctx context.Context) error {
	for e, err := range queryEach(ctx, v.index, scanEntry, selectEntries+"kind = 'revisit' AND warc IN (SELECT id FROM warcs WHERE imported)") {
		if err != nil {
			return err
		}
		// Damage to either record has been reported.
		if _, err := v.Original(ctx, e); errors.Is(err, ErrNoOriginal) {
			v.damage(Damage{File: v.warcPath(e.WARC), Offset: e.Offset, URL: e.URL, Reason: "the revisit refers to a record that is not in the archive; import the file that has it"})
		}
	}
	return nil
}
