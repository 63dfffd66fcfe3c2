package warc

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/nlnwa/gowarc/v3"
)

// A header may be this long.
const maxHeader = 1 << 20

var versionLine = regexp.MustCompile(`^WARC/\d\.\d{1,2}\r?\n`)

// Streams opens records that are gzip members. Unlike a Reader it checks no
// digest, and so reads no more than its caller does. Its zero value is ready,
// and may be shared between goroutines.
type Streams struct{ idle sync.Pool }

// A Stream is an open record.
type Stream struct {
	Fields *gowarc.WarcFields
	Block  io.Reader

	owner         *Streams
	packed, plain *bufio.Reader
	member        gzip.Reader
}

// Open opens the record with which r begins.
func (p *Streams) Open(r io.Reader) (_ *Stream, err error) {
	s, reused := p.idle.Get().(*Stream)
	if !reused {
		s = &Stream{owner: p, packed: bufio.NewReaderSize(nil, 16<<10), plain: bufio.NewReader(nil)}
	}
	s.packed.Reset(r)
	if err := s.member.Reset(s.packed); err != nil {
		return nil, err
	}
	s.member.Multistream(false)
	s.plain.Reset(&s.member)
	var length int64
	s.Fields, length, _, err = readHeader(s.plain)
	if err != nil {
		return nil, err
	}
	s.Block = &blockReader{in: s.plain, left: length}
	return s, nil
}

// Release gives back the stream's buffers. It must not be used afterwards.
func (s *Stream) Release() { s.owner.idle.Put(s) }

// A blockReader reads on to the member's end, where gzip checks its checksum.
type blockReader struct {
	in   *bufio.Reader
	left int64
	err  error
}

func (b *blockReader) Read(p []byte) (n int, err error) {
	if b.err != nil || b.left == 0 {
		return 0, cmp.Or(b.err, io.EOF)
	}
	n, b.err = b.in.Read(p[:min(int64(len(p)), b.left)])
	b.left -= int64(n)
	if b.left == 0 && b.err == nil {
		// The last bytes are held back, so that what is damaged never looks whole.
		_, b.err = b.in.Peek(16)
		if b.err != nil && !errors.Is(b.err, io.EOF) {
			return 0, b.err
		}
	} else if b.left > 0 && errors.Is(b.err, io.EOF) {
		b.err = io.ErrUnexpectedEOF
	}
	return n, b.err
}

// readHeader reads a record up to its block, and says how many bytes that took.
func readHeader(in *bufio.Reader) (fields *gowarc.WarcFields, blockLength, consumed int64, err error) {
	start, _ := in.Peek(16) // too few will not match
	version := versionLine.Find(start)
	if version == nil {
		return nil, 0, 0, fmt.Errorf("%q does not begin a record", start)
	}
	_, _ = in.Discard(len(version)) // they have been peeked at
	fields = &gowarc.WarcFields{}
	consumed, err = readFields(in, fields.Add)
	if err != nil {
		return nil, 0, 0, err
	}
	blockLength, err = strconv.ParseInt(fields.Get(gowarc.ContentLength), 10, 64)
	if err != nil || blockLength < 0 {
		return nil, 0, 0, errors.New("the record has no usable Content-Length")
	}
	return fields, blockLength, consumed + int64(len(version)), nil
}

// readFields reads lines up to an empty one, as WARC and HTTP both have them.
// It takes bare line feeds and folded values, and passes over lines with no colon.
func readFields(in *bufio.Reader, add func(name, value string)) (consumed int64, err error) {
	var name, value string
	for {
		line, err := readLine(in, maxHeader-int(consumed))
		consumed += int64(len(line))
		text := bytes.TrimRight(line, "\r\n")
		if err == nil && name != "" && len(text) > 0 && (text[0] == ' ' || text[0] == '\t') {
			value += " " + string(bytes.TrimSpace(text))
			continue
		}
		if name != "" {
			add(name, strings.TrimSpace(value))
		}
		if err != nil || len(text) == 0 {
			return consumed, err
		}
		var hasColon bool
		name, value, hasColon = strings.Cut(string(text), ":")
		if !hasColon {
			name = ""
		}
		name = strings.TrimSpace(name)
	}
}

func readLine(in *bufio.Reader, limit int) (line []byte, err error) {
	line, err = in.ReadSlice('\n')
	for errors.Is(err, bufio.ErrBufferFull) && len(line) <= limit {
		var more []byte
		line = bytes.Clone(line)
		more, err = in.ReadSlice('\n')
		line = append(line, more...)
	}
	if len(line) > limit {
		return line, errors.New("the header is longer than 1 MiB")
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return line, err
}

// URI returns a field without the angle brackets that WARC 1.0 put around it.
func URI(fields *gowarc.WarcFields, name string) string {
	uri := fields.Get(name)
	if strings.HasPrefix(uri, "<") {
		return strings.TrimSuffix(uri[1:], ">")
	}
	return uri
}

// ID returns a field in angle brackets, which the grammar of WARC 1.0 left out.
func ID(fields *gowarc.WarcFields, name string) string {
	return bracketed(fields.Get(name))
}

func bracketed(id string) string {
	if id == "" || id[0] == '<' {
		return id
	}
	return "<" + id + ">"
}

// RepeatsPayload reports whether a revisit stands for the very bytes of its original.
// One with an unknown profile may hold a difference, and must not be interpreted.
func RepeatsPayload(revisit *gowarc.WarcFields) bool {
	profile := URI(revisit, gowarc.WarcProfile)
	return profile == "" || strings.HasSuffix(profile, "identical-payload-digest") || strings.HasSuffix(profile, "server-not-modified")
}

// Date reads a field at any of the precisions that WARC 1.1 allows. It is zero
// if there is none.
func Date(fields *gowarc.WarcFields, name string) time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", time.DateOnly, "2006-01", "2006", "20060102150405"} {
		if t, err := time.Parse(layout, fields.Get(name)); err == nil {
			return t.UTC().Truncate(time.Microsecond)
		}
	}
	return time.Time{}
}
