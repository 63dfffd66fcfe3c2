package captures

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"slices"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/journal"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
)

// Damage is something wrong in an archive.
type Damage struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"` // of the record; 0 for the file as a whole
	URL    string `json:"url,omitempty"`
	Reason string `json:"reason"`
	// WARC is the file's path under the folder warcs, if Repair may fix the damage.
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
	// JournalFiles were checked too. Of the other figures, only Damaged takes them in.
	JournalFiles int `json:"journal_files"`
}

// VerifyOptions must have Report.
type VerifyOptions struct {
	// Report is told of each piece of damage, and of each capture that is lost through it.
	Report func(Damage)
	// Outage is set for a cluster's archive. It returns an error once a service has
	// failed, after which what seems missing or damaged may not be.
	Outage func() error
}

// Verify rereads every record, checks its syntax and digests, and compares the
// files with the index. A Reader with a nil index has only its files checked. An
// error means that it could not look.
func Verify(ctx context.Context, r *Reader, options VerifyOptions) (Verification, error) {
	v := &verifier{reader: r, options: options}
	err := v.all(ctx)
	return v.totals, cmp.Or(err, v.outage())
}

type verifier struct {
	reader  *Reader
	options VerifyOptions
	totals  Verification
	// lost has the IDs of the records that cannot be read.
	lost map[string]bool
}

func (v *verifier) hasIndex() bool { return v.reader.index != nil }

func (v *verifier) isCluster() bool { return v.options.Outage != nil }

func (v *verifier) outage() error {
	if !v.isCluster() {
		return nil
	}
	return v.options.Outage()
}

func (v *verifier) damage(d Damage) {
	if v.outage() == nil {
		v.totals.Damaged++
		v.options.Report(d)
	}
}

func (v *verifier) all(ctx context.Context) error {
	names, err := filestore.ListWARCs(ctx, v.reader.warcs.Store())
	if err != nil {
		return err
	}
	var indexed map[string]int64
	if v.hasIndex() {
		indexed, err = v.reader.indexedSizes(ctx)
		if err != nil {
			return err
		}
	}
	names = slices.AppendSeq(names, maps.Keys(indexed))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		before := v.totals
		// A cluster's file is indexed whole or not at all, once it has been uploaded.
		if _, isIndexed := indexed[name]; v.isCluster() && !isIndexed {
			v.totals.Unfinished++
		} else if err := v.file(ctx, name); err != nil {
			return err
		}
		if journal.IsFile(name) {
			before.JournalFiles += v.totals.Files - before.Files
			before.Damaged = v.totals.Damaged
			v.totals = before
		}
		if err := v.outage(); err != nil {
			return err
		}
	}
	if !v.hasIndex() {
		return nil
	}
	if err := v.lostRevisits(ctx); err != nil {
		return err
	}
	if err := v.ownRevisits(ctx); err != nil {
		return err
	}
	return v.importedRevisits(ctx)
}

func (v *verifier) file(ctx context.Context, name string) error {
	warcs := v.reader.warcs
	size, unfinished, err := warcs.Stat(name)
	var file filestore.File
	if err == nil {
		file, err = warcs.Open(name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("the file is missing")
	}
	if err != nil {
		v.damage(Damage{File: warcs.Locate(name), WARC: name, Reason: err.Error()})
		return v.lostFile(ctx, name)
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
		if v.hasIndex() {
			v.damage(Damage{File: file.Name(), WARC: name, Offset: checked, Reason: fmt.Sprintf("the %d bytes from here on are not in the index", size-checked)})
		}
		return v.unindexedRecords(ctx, name, file, checked, size)
	}
	return nil
}

// indexedRecords returns the offset up to which the index describes the file.
// With the index's offsets, damage to one record hides none after it.
func (v *verifier) indexedRecords(ctx context.Context, name string, file filestore.File) (checked int64, err error) {
	if !v.hasIndex() {
		return 0, nil
	}
	reader := readerOf(name, file, math.MaxInt64)
	for row, err := range v.reader.indexedRows(ctx, name) {
		if err := cmp.Or(err, v.outage()); err != nil {
			return checked, err
		}
		if row.place.Offset != checked {
			v.damage(Damage{File: file.Name(), WARC: name, Offset: checked, Reason: "the record here is not in the index"})
		}
		if _, err := v.record(reader, row.place.Offset, &row); err != nil {
			v.damage(Damage{File: file.Name(), WARC: name, Offset: row.place.Offset, URL: row.url, Reason: err.Error()})
			v.noteLost(row.id)
		}
		checked = row.place.End()
	}
	return checked, nil
}

func (v *verifier) unindexedRecords(ctx context.Context, name string, file filestore.File, offset, size int64) error {
	for reader := readerOf(name, file, size); offset < size && ctx.Err() == nil; {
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

func readerOf(name string, file filestore.File, size int64) recordReader {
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
	case expected != nil && (place != expected.place || found.id != expected.id || found.digest != expected.digest):
		return place, errors.New("the record is not the one that was written here")
	}
	v.totals.Records++
	v.totals.Bytes += place.Length
	return place, nil
}

const noOriginal = "the revisit refers to a record that is not in the archive"

// ownRevisits finds the revisits of ours whose payload is nowhere in the archive.
func (v *verifier) ownRevisits(ctx context.Context) error {
	scan := func(row index.Row, d *Damage) error { return row.Scan(&d.File, &d.Offset, &d.URL) }
	orphans, err := index.All(ctx, v.reader.index, scan,
		`SELECT name, "offset", url FROM records AS revisit JOIN warcs ON warc = warcs.id WHERE kind = 'revisit' AND NOT imported AND NOT EXISTS
			(SELECT 1 FROM records WHERE kind = 'content' AND substr(digest, 8, 12) = substr(revisit.digest, 8, 12) AND digest || '' = revisit.digest)`)
	for _, d := range orphans {
		d.File = v.reader.warcs.Locate(d.File)
		d.Reason = noOriginal
		v.damage(d)
	}
	return err
}

func (v *verifier) importedRevisits(ctx context.Context) error {
	for e, err := range index.Each(ctx, v.reader.index, scanEntry, selectEntries+"kind = 'revisit' AND warc IN (SELECT id FROM warcs WHERE imported)") {
		if err != nil {
			return err
		}
		// Damage to either record has been reported already.
		if _, err := v.reader.Original(ctx, e); errors.Is(err, ErrNoOriginal) {
			v.damage(Damage{File: v.reader.warcs.Locate(e.WARC), Offset: e.Offset, URL: e.URL, Reason: noOriginal + "; import the file that has it"})
		}
	}
	return nil
}
