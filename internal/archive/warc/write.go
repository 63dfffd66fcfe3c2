// Package warc writes and reads single WARC 1.1 records, each in a gzip member
// of its own. gowarc supplies the syntax and the validation; files, offsets and
// digests are ours, because its file writer neither syncs nor recovers. So is the
// lenient reading of other programs' files, since gowarc reads no ARC and cannot
// go on after damage.
package warc

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/klauspost/compress/flate"
	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// Large is the size from which one record is compressed on several cores, and gets a seek table.
const Large = 4 << 20

const recordEnd = "\r\n\r\n"

// Record is a record that is ready to be written.
type Record struct {
	Fields *gowarc.WarcFields
	Block  *io.SectionReader
}

// New returns a record with a fresh id.
func New(kind gowarc.RecordType, date time.Time, block *io.SectionReader) Record {
	id := uuid.Must(uuid.NewRandomFromReader(rand.Reader)) // not from uuid's pool, which gowarc races on
	r := Record{Fields: &gowarc.WarcFields{}, Block: block}
	r.Fields.Set(gowarc.WarcType, kind.String())
	r.Fields.SetId(gowarc.WarcRecordID, id.URN())
	r.Fields.Set(gowarc.WarcDate, FormatDate(date))
	r.Fields.SetInt64(gowarc.ContentLength, block.Size())
	return r
}

// Set sets a field unless value is empty. No value can start another field.
func (r Record) Set(name, value string) {
	if value != "" {
		r.Fields.Set(name, strings.Map(func(c rune) rune {
			if c < ' ' || c == 0x7F {
				return ' '
			}
			return c
		}, value))
	}
}

// ID returns the record's id in angle brackets, as other records refer to it.
func (r Record) ID() string { return r.Fields.Get(gowarc.WarcRecordID) }

// Open returns a new reader of the block. It is a limited one because io.Copy
// then makes no larger a buffer than it needs.
func (r Record) Open() io.Reader {
	return io.LimitReader(io.NewSectionReader(r.Block, 0, r.Block.Size()), r.Block.Size())
}

// FormatDate keeps microseconds, so captures within one second have an order.
func FormatDate(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000Z") }

// An Encoder may be shared between goroutines. Its zero value is ready.
type Encoder struct {
	// Spools hold large records while they are compressed. Default: the system's temporary folder.
	Spools *spool.Pool

	compressors, quickCompressors sync.Pool
}

// Encode writes r as one gzip member, adding its block digest if it has none.
func (e *Encoder) Encode(w io.Writer, r Record) error {
	if !r.Fields.Has(gowarc.WarcBlockDigest) {
		digest, _, err := DigestOf(r.Open())
		if err != nil {
			return err
		}
		r.Set(gowarc.WarcBlockDigest, digest)
	}
	if err := e.marshal(w, r); err != nil {
		return fmt.Errorf("writing the record of %s: %w", r.Fields.Get(gowarc.WarcTargetURI), err)
	}
	return nil
}

func (e *Encoder) marshal(w io.Writer, r Record) error {
	if r.Block.Size() >= Large {
		var header bytes.Buffer
		fmt.Fprintf(&header, "%s\r\n", gowarc.V1_1)
		_, _ = r.Fields.Write(&header) // a Buffer does not fail
		header.WriteString("\r\n")
		return e.compressLarge(w, io.NewSectionReader(bytes.NewReader(header.Bytes()), 0, int64(header.Len())), r)
	}
	return e.compress(w, r.Block.Size(), func(z io.Writer) error {
		_, _, err := gowarc.NewMarshaler().Marshal(z, streamedRecord{record: r}, 0)
		return err
	})
}

// Copy writes a record that Scan found in file as one gzip member, and changes
// as little as it can.
func (e *Encoder) Copy(w io.Writer, f Found, file io.ReaderAt) error {
	switch {
	case f.IsMember:
		_, err := io.Copy(w, io.NewSectionReader(file, f.Offset, f.Length))
		return err
	case f.Source == nil:
		return e.Encode(w, f.Record)
	case f.Block.Size() >= Large:
		return e.compressLarge(w, io.NewSectionReader(f.Source, 0, f.Source.Size()-f.Block.Size()), f.Record)
	}
	return e.compress(w, f.Source.Size(), func(z io.Writer) error {
		_, err := io.Copy(z, io.MultiReader(io.NewSectionReader(f.Source, 0, f.Source.Size()), strings.NewReader(recordEnd)))
		return err
	})
}

func (e *Encoder) compress(w io.Writer, size int64, write func(io.Writer) error) error {
	// A request, or the like, has too little in it for a longer search to find more.
	pool, level := &e.compressors, flate.DefaultCompression
	if size < 1<<10 {
		pool, level = &e.quickCompressors, flate.BestSpeed
	}
	z := packerFrom(pool, level)
	defer pool.Put(z)
	z.begin(w)
	return cmp.Or(write(z), z.end())
}

// streamedRecord has the methods that gowarc's marshaler calls. gowarc's own
// builder would copy and hash every block once more.
type streamedRecord struct {
	gowarc.WarcRecord
	record Record
}

func (streamedRecord) Version() *gowarc.WarcVersion     { return gowarc.V1_1 }
func (s streamedRecord) WarcHeader() *gowarc.WarcFields { return s.record.Fields }
func (s streamedRecord) Block() gowarc.Block            { return streamedBlock{record: s.record} }

type streamedBlock struct {
	gowarc.Block
	record Record
}

func (s streamedBlock) RawBytes() (io.Reader, error) { return s.record.Open(), nil }
