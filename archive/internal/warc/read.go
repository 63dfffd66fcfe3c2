package warc

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/textproto"
	"strings"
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
	consumed, _ := rest.Seek(0, io.SeekCurrent)
	place.Length = consumed - int64(r.buffer.Buffered())

	crc := crc32.NewIEEE()
	if _, err := io.Copy(crc, io.NewSectionReader(r.file, offset, place.Length)); err != nil {
		return place, err
	}
	place.CRC = crc.Sum32()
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
	stated := record.WarcHeader().Get(gowarc.WarcPayloadDigest)
	if record.Type() != gowarc.Response || !IsHTTP(record.WarcHeader()) || !strings.HasPrefix(stated, "sha256:") {
		return nil
	}
	for _, body := range []func(*bufio.Reader) (io.Reader, error){decodedBody, framedBody} {
		block, err := record.Block().RawBytes()
		if err != nil {
			return err
		}
		if payload, err := body(bufio.NewReader(block)); err == nil {
			if digest, _, _ := DigestOf(payload); digest == stated {
				return nil
			}
		}
	}
	return fmt.Errorf("the HTTP body does not have the payload digest %s", stated)
}

func decodedBody(block *bufio.Reader) (io.Reader, error) {
	resp, err := http.ReadResponse(block, nil) //nolint:bodyclose // there is no connection behind it
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

func framedBody(block *bufio.Reader) (io.Reader, error) {
	head := textproto.NewReader(block)
	_, lineErr := head.ReadLine()
	_, headerErr := head.ReadMIMEHeader()
	return block, errors.Join(lineErr, headerErr)
}

// IsHTTP reports whether a record's block is an HTTP message.
func IsHTTP(fields *gowarc.WarcFields) bool {
	return strings.HasPrefix(fields.Get(gowarc.ContentType), gowarc.ApplicationHttp)
}
