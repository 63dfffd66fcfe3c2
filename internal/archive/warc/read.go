package warc

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/nlnwa/gowarc/v3"
)

// gowarc writes a global variable whenever it makes a parser.
var newParser sync.Mutex

// Place is where a record lies in its file, as it is stored.
type Place struct {
	Offset, Length int64
	// CRC also covers the gzip header, which gzip's own checksum does not.
	CRC uint32
}

// End returns the offset after the record.
func (p Place) End() int64 { return p.Offset + p.Length }

// A Reader reads and checks records anywhere in a file.
type Reader struct {
	file   *io.SectionReader
	buffer *bufio.Reader
	parser gowarc.Unmarshaler
}

// NewReader reads the first size bytes of file.
func NewReader(file io.ReaderAt, size int64) *Reader {
	newParser.Lock()
	defer newParser.Unlock()
	return &Reader{
		file:   io.NewSectionReader(file, 0, size),
		buffer: bufio.NewReaderSize(nil, 32<<10),
		parser: gowarc.NewUnmarshaler(gowarc.WithSyntaxErrorPolicy(gowarc.ErrFail), gowarc.WithSpecViolationPolicy(gowarc.ErrFail),
			gowarc.WithSkipParseBlock(), gowarc.WithBufferMaxMemBytes(Large)),
	}
}

// At passes the record at offset to visit, if its syntax, length and digests
// are right. A record that is cut off gives io.ErrUnexpectedEOF.
func (r *Reader) At(offset int64, visit func(fields *gowarc.WarcFields, block io.Reader) error) (Place, error) {
	place := Place{Offset: offset}
	rest := io.NewSectionReader(r.file, offset, r.file.Size()-offset)
	r.buffer.Reset(rest)
	record, _, _, err := r.parser.Unmarshal(r.buffer)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return place, err
	}
	defer record.Close()
	place, err = measure(r.file, offset, rest, r.buffer)
	if err != nil {
		return place, err
	}
	if err := checkPayload(record); err != nil {
		return place, err
	}
	block, err := record.Block().RawBytes()
	if err != nil {
		return place, err
	}
	return place, visit(record.WarcHeader(), block)
}

// checkPayload takes the standard's digest of an HTTP body, without chunk
// framing, and also gowarc's, with it.
func checkPayload(record gowarc.WarcRecord) error {
	fields := record.WarcHeader()
	stated := fields.Get(gowarc.WarcPayloadDigest)
	if record.Type() != gowarc.Response || !IsHTTP(fields) || Algorithm(stated) != "sha256" {
		return nil
	}
	for _, framed := range []bool{false, true} {
		block, err := record.Block().RawBytes()
		if err != nil {
			return err
		}
		response := ReadResponse(fields, block)
		if framed {
			response.Body = response.Framed
		}
		if digestBy("sha256", response.Body) == stated {
			return nil
		}
	}
	return fmt.Errorf("the HTTP body does not have the payload digest %s", stated)
}
