// Package warc writes and reads single WARC 1.1 records, each in a gzip member
// of its own. gowarc supplies the syntax and the validation; files, offsets and
// digests are ours, because its file writer neither syncs nor recovers.
package warc

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/pgzip"
	"github.com/nlnwa/gowarc/v3"
)

// Large is the size from which one record is compressed on several cores.
const Large = 4 << 20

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

// Digest labels a SHA-256 for a digest field.
func Digest(sum [sha256.Size]byte) string { return "sha256:" + hex.EncodeToString(sum[:]) }

// Sum undoes Digest. For a digest of another kind it returns zeros.
func Sum(digest string) (sum [sha256.Size]byte) {
	if decoded, err := hex.DecodeString(strings.TrimPrefix(digest, "sha256:")); err == nil && len(decoded) == len(sum) {
		copy(sum[:], decoded)
	}
	return sum
}

// DigestOf reads r to its end.
func DigestOf(r io.Reader) (digest string, size int64, err error) {
	hash := sha256.New()
	size, err = io.Copy(hash, r)
	return Digest([sha256.Size]byte(hash.Sum(nil))), size, err
}

// An Encoder may be shared between goroutines. Its zero value is ready.
type Encoder struct {
	compressors sync.Pool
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
	if r.Block.Size() >= Large {
		z := pgzip.NewWriter(w)
		if err := z.SetConcurrency(1<<20, min(2*runtime.GOMAXPROCS(0), 16)); err != nil {
			return err
		}
		return marshal(z, r)
	}
	z, ok := e.compressors.Get().(*gzip.Writer)
	if !ok {
		z = gzip.NewWriter(nil)
	}
	defer e.compressors.Put(z)
	z.Reset(w)
	return marshal(z, r)
}

func marshal(z io.WriteCloser, r Record) error {
	_, _, err := gowarc.NewMarshaler().Marshal(z, streamedRecord{record: r}, 0)
	if closeErr := z.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		return fmt.Errorf("writing the record of %s: %w", r.Fields.Get(gowarc.WarcTargetURI), err)
	}
	return nil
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
