package captures

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/internal/archive/filestore"
	"github.com/sheaf-archive/sheaf/internal/archive/index"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
)

// ErrDamaged marks the error for a record that is listed, but is damaged or whose
// file is lost. An outage of the index or of a cluster's store is no damage.
var ErrDamaged = errors.New("the record is damaged or lost")

// A damageError is an ErrDamaged with the text of its cause.
type damageError struct{ error }

func (e damageError) Unwrap() []error { return []error{e.error, ErrDamaged} }

// A watchedFile remembers a failure to read, to tell that from bad bytes.
type watchedFile struct {
	filestore.File
	failure error
}

func (f *watchedFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		f.failure = err
	}
	return n, err
}

// A storedRecord is an open WARC record.
type storedRecord struct {
	stream *warc.Stream
	file   *watchedFile
	offset int64
}

func (r *Reader) openFile(name string) (filestore.File, error) {
	file, err := r.warcs.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		err = damageError{err}
	}
	if err != nil {
		return nil, fmt.Errorf("%w; run sheaf verify", err)
	}
	return file, nil
}

func (r *Reader) openRecord(name string, offset int64) (*storedRecord, error) {
	file, err := r.openFile(name)
	if err != nil {
		return nil, err
	}
	record, err := r.recordIn(file, offset)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return record, nil
}

// recordIn opens a record of an open file. Closing the record closes the file.
func (r *Reader) recordIn(file filestore.File, offset int64) (*storedRecord, error) {
	record := &storedRecord{file: &watchedFile{File: file}, offset: offset}
	stream, err := r.streams.Open(io.NewSectionReader(record.file, offset, math.MaxInt64-offset))
	if err != nil {
		return nil, record.explain(err)
	}
	record.stream = stream
	return record, nil
}

func (r *storedRecord) explain(err error) error {
	if r.file.failure == nil || errors.Is(r.file.failure, fs.ErrNotExist) {
		err = damageError{err}
	}
	return fmt.Errorf("reading %s at offset %d: %w; run sheaf verify", r.file.Name(), r.offset, err)
}

func (r *storedRecord) Close() error {
	if r.stream != nil {
		r.stream.Release()
		r.stream = nil
	}
	return r.file.Close()
}

// A storedResponse shows any record as a response. Reading it reads the payload.
type storedResponse struct {
	record *storedRecord
	fields *gowarc.WarcFields
	http   warc.Response
}

func (r *Reader) openResponse(name string, offset int64) (*storedResponse, error) {
	record, err := r.openRecord(name, offset)
	if err != nil {
		return nil, err
	}
	fields := record.stream.Fields
	return &storedResponse{record: record, fields: fields, http: readResponse(fields, record.stream.Block)}, nil
}

func (r *storedResponse) Read(p []byte) (int, error) {
	if r.record.stream == nil {
		return 0, os.ErrClosed
	}
	n, err := r.http.Body.Read(p)
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	// If the record itself is sound, its chunks broke off on the wire, and the payload ends here.
	if _, err := io.Copy(io.Discard, r.record.stream.Block); err != nil {
		return n, r.record.explain(err)
	}
	return n, io.EOF
}

func (r *storedResponse) Close() error { return r.record.Close() }

// Records returns an entry's record and those that accompany it, such as its
// request and its CRATE, in the order of their file. Those others have no Kind.
func (r *Reader) Records(ctx context.Context, e Entry) ([]Entry, error) {
	return index.AllPrepared(ctx, r.index, scanEntry, selectRecordsOf, e.Key, e.Time.UnixMicro(), e.file, e.URL, e.Offset)
}

// The + keeps the database from going through the whole file in the order of offsets.
const selectRecordsOf = selectEntries + `key = $1 AND time = $2 AND warc + 0 = $3 AND url = $4 AND (kind = '' OR "offset" = $5) ORDER BY "offset"`

// CopyRecord writes an entry's record as it is stored, which is one gzip member.
// It fails if those are not the bytes that were indexed.
func (r *Reader) CopyRecord(ctx context.Context, w io.Writer, e Entry) error {
	var want uint32
	err := r.index.DB().QueryRowContext(ctx, `SELECT crc FROM records WHERE warc = $1 AND "offset" = $2`, e.file, e.Offset).Scan(&want)
	if err != nil {
		return r.index.Explain(err)
	}
	file, err := r.warcs.Open(e.WARC)
	if err != nil {
		return fmt.Errorf("%w; run sheaf verify", err)
	}
	defer file.Close()
	crc := crc32.NewIEEE()
	// LimitReader lets io.Copy use a small buffer for a small record.
	record := io.LimitReader(io.NewSectionReader(file, e.Offset, e.Length), e.Length)
	if _, err := io.Copy(io.MultiWriter(w, crc), record); err != nil {
		return err
	}
	if crc.Sum32() != want {
		return fmt.Errorf("the record at offset %d of %s is damaged; run sheaf verify", e.Offset, file.Name())
	}
	return nil
}

// checkRecord returns an ErrDamaged unless a record's bytes are those that were indexed.
// It returns them too if they are few.
func (r *Reader) checkRecord(e Entry) ([]byte, error) {
	file, err := r.openFile(e.WARC)
	if err != nil {
		return nil, err
	}
	record := &storedRecord{file: &watchedFile{File: file}, offset: e.Offset}
	defer record.Close()
	in := io.NewSectionReader(record.file, e.Offset, e.Length)
	crc := crc32.NewIEEE()
	var content []byte
	if e.Length <= maxCheckedAtOnce {
		content = make([]byte, e.Length)
		_, err = io.ReadFull(io.TeeReader(in, crc), content)
	} else {
		_, err = io.Copy(crc, in)
	}
	if err == nil && crc.Sum32() != e.crc {
		err = errors.New("the record has changed since it was written")
	}
	if err != nil {
		return nil, record.explain(err)
	}
	return content, nil
}
