// Package journal keeps the archive's own records in WARC files: the crawl log,
// operators' orders, closures and the like.
//
// To store a new kind of record, declare a [Kind] with a type that encodes as JSON:
//
//	const Notes journal.Kind[Note] = "note"
//
//	err := Notes.Append(ctx, archive.Journal, Note{Text: "moved to the new disk"})
//	all, err := Notes.All(ctx, archive.Journal) // the earliest first
//
// A kind needs no table, migration or registration. Append syncs a WARC file and then
// adds the record to the index's table journal, which All reads. Recovery, a rebuild and
// a cluster's copy-out fill that table from the files. Records are never changed, so
// work out the present state by going through All; [Kind.Version] says when to do so again.
//
// A record takes effect only in the folder of this archive's journal, where no import
// and no harvest can put a file. Anywhere else it is kept like any metadata record.
package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/locks"
)

// Options are the parts of the archive that a Journal needs.
type Options struct {
	Index  index.Index
	Locker locks.Locker
	// Migrate prepares the index for writing.
	Migrate func(context.Context) error
	// Put stores a whole file and then indexes it, with each record's Change.
	Put func(ctx context.Context, name string, records iter.Seq2[Record, error]) error
}

// A Journal is that of one archive. It may be shared between goroutines.
type Journal struct {
	index   index.Index
	options Options
}

// New returns the Journal of an archive.
func New(options Options) *Journal { return &Journal{index: options.Index, options: options} }

// Lock waits until no other goroutine or process is adding a file. Closing the result releases it.
func (j *Journal) Lock(ctx context.Context) (io.Closer, error) {
	if err := j.options.Migrate(ctx); err != nil {
		return nil, err
	}
	return j.options.Locker.Lock(ctx, locks.Journal)
}

// Write adds a file with all of some records, or none. It sets each one's Archive, and
// its Sequence if it has none. The caller must hold the Lock.
func (j *Journal) Write(ctx context.Context, records iter.Seq2[Record, error]) error {
	place, err := j.Reserve(ctx)
	if err != nil {
		return err
	}
	placed := func(yield func(Record, error) bool) {
		for record, err := range records {
			if !yield(place.Holding(record), err) {
				return
			}
		}
	}
	return j.options.Put(ctx, place.FileName(0, locks.Journal), placed)
}

// Append takes the Lock, and writes one record.
func (j *Journal) Append(ctx context.Context, record Record) error {
	lock, err := j.Lock(ctx)
	if err != nil {
		return err
	}
	defer lock.Close()
	return j.Write(ctx, Only(record))
}

// Only returns a sequence of one record, for Write.
func Only(r Record) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) { yield(r, nil) }
}

// LastSubject returns the largest Subject among the records of a kind, and whether there is any.
func (j *Journal) LastSubject(ctx context.Context, kind string) (subject int64, found bool, err error) {
	subjects, err := query(ctx, j, index.Column[int64], "SELECT subject FROM journal WHERE kind = $1 ORDER BY subject DESC LIMIT 1", kind)
	if len(subjects) == 0 {
		return 0, false, err
	}
	return subjects[0], true, nil
}

// query finds nothing in an index of an earlier release. No view stands in for the
// table there, since it would go on hiding closures once another process has migrated the file.
func query[T any](ctx context.Context, j *Journal, scan func(index.Row, *T) error, text string, args ...any) (all []T, err error) {
	err = j.index.Attempt(ctx, func(ctx context.Context) (err error) {
		all, err = index.All(ctx, j.index, scan, text, args...)
		return err
	})
	if err != nil && strings.Contains(err.Error(), "no such table: journal") {
		return nil, nil
	}
	return all, err
}

// A Kind names the records whose lines are each a T. The name and T's JSON are stored, so neither may change.
type Kind[T any] string

// An Entry is a value that was appended, with the time of that.
type Entry[T any] struct {
	Value T
	Time  time.Time
}

// Append stores all the values or none. They are durable, and every reader sees them, once it returns.
func (k Kind[T]) Append(ctx context.Context, j *Journal, values ...T) error {
	record, err := k.Record(values...)
	if err != nil {
		return err
	}
	return j.Append(ctx, record)
}

// Record returns a new record of some values, and stores nothing. An export can write its WARC.
func (k Kind[T]) Record(values ...T) (Record, error) {
	var payload bytes.Buffer
	if err := Encode(&payload, values); err != nil {
		return Record{}, err
	}
	return NewRecord(string(k), io.NewSectionReader(bytes.NewReader(payload.Bytes()), 0, int64(payload.Len()))), nil
}

// All returns the values in the order in which they were appended, whatever the clocks said.
func (k Kind[T]) All(ctx context.Context, j *Journal) ([]Entry[T], error) {
	records, err := query(ctx, j, scanRecord, selectRecords+"kind = $1 ORDER BY sequence, time", string(k))
	if err != nil {
		return nil, err
	}
	var entries []Entry[T]
	for _, record := range records {
		values, err := Decode[T](record.Payload)
		if err != nil {
			return nil, fmt.Errorf("reading the journal's record %s: %w", record.ID, err)
		}
		for _, value := range values {
			entries = append(entries, Entry[T]{Value: value, Time: record.Time})
		}
	}
	return entries, nil
}

// Version returns a number that grows whenever All would return more. It is cheap
// enough to call for every request.
func (k Kind[T]) Version(ctx context.Context, j *Journal) (int64, error) {
	counts, err := query(ctx, j, index.Column[int64], "SELECT count(*) FROM journal WHERE kind = $1", string(k))
	if len(counts) == 0 {
		return 0, err
	}
	return counts[0], nil
}

// Encode writes a payload: each value as a line of JSON.
func Encode[T any](w io.Writer, values []T) error {
	lines := json.NewEncoder(w)
	lines.SetEscapeHTML(false)
	for _, value := range values {
		if err := lines.Encode(value); err != nil {
			return err
		}
	}
	return nil
}

// Decode reads a payload.
func Decode[T any](payload *io.SectionReader) ([]T, error) {
	var values []T
	for lines := json.NewDecoder(io.NewSectionReader(payload, 0, payload.Size())); lines.More(); {
		var value T
		if err := lines.Decode(&value); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, nil
}
