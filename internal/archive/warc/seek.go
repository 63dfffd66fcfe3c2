package warc

import (
	"bufio"
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/klauspost/compress/flate"

	"github.com/sheaf-archive/sheaf/internal/web/httpmsg"
)

// A longer segment is read twice, to check it and to unpack it.
const maxHeldSegment = 8 << 20

var errBadSegment = errors.New("a part of the record is not as it was written")

// A Seeker reads the payload of a large record from any offset. It checks each
// segment before it returns any of it. It is for one goroutine.
type Seeker struct {
	table  *seekTable
	member io.ReaderAt
	// starts has the offset of each segment in the member.
	starts []int64

	offset int64
	// body yields the payload from offset to the end of its segment, or is nil.
	body io.Reader

	held     []byte
	inflater io.Reader
	plain    *bufio.Reader
}

// Seeker returns nil if the record has no sound seek table. member is the
// stream's gzip member, and response what ReadResponse makes of its block.
func (s *Stream) Seeker(member *io.SectionReader, response Response) *Seeker {
	const extraLength, gzipTrailer = 2, 8
	table := parseSeekTable(s.member.Extra)
	if table == nil || table.isChunked != (response.Size < 0) || !table.isChunked && table.size != response.Size {
		return nil
	}
	starts := make([]int64, len(table.segments))
	end := int64(len(gzipHeaderWithExtra) + extraLength + len(s.member.Extra))
	for i, segment := range table.segments {
		starts[i] = end
		end += int64(segment.length)
	}
	// Another program may have compressed the record again, and kept the header.
	if end+int64(len(finalBlock))+gzipTrailer != member.Size() {
		return nil
	}
	return &Seeker{table: table, member: member, starts: starts}
}

// Size is the payload's, without chunk framing.
func (s *Seeker) Size() int64 { return s.table.size }

// MoveTo sets the offset of the next Read, which must not be negative.
func (s *Seeker) MoveTo(offset int64) {
	if offset != s.offset {
		s.offset = offset
		s.body = nil
	}
}

func (s *Seeker) Read(p []byte) (int, error) {
	if s.offset >= s.table.size {
		return 0, io.EOF
	}
	if s.body == nil {
		if err := s.open(); err != nil {
			return 0, err
		}
	}
	left := min(s.table.step-s.offset%s.table.step, s.table.size-s.offset)
	n, err := io.ReadFull(s.body, p[:min(int64(len(p)), left)])
	s.offset += int64(n)
	if int64(n) == left || err != nil {
		s.body = nil
	}
	return n, unexpected(err)
}

// open begins the segment that has offset, and skips to that.
func (s *Seeker) open() error {
	if s.inflater == nil {
		// The response's status and header came from there.
		if _, err := s.checked(0); err != nil {
			return err
		}
		s.inflater = flate.NewReader(nil)
		s.plain = bufio.NewReaderSize(nil, httpmsg.MinBuffer)
	}
	i, skip := 1+s.offset/s.table.step, s.offset%s.table.step
	stored, err := s.checked(i)
	if err != nil {
		return err
	}
	if err := s.inflater.(flate.Resetter).Reset(stored, nil); err != nil {
		return err
	}
	body := s.inflater
	if s.table.isChunked {
		s.plain.Reset(s.inflater)
		body = httpmsg.ResumeChunks(s.plain, s.offset-skip, int64(s.table.segments[i].inChunk))
	}
	if _, err := io.CopyN(io.Discard, body, skip); err != nil {
		return unexpected(err)
	}
	s.body = body
	return nil
}

// checked returns a segment as a whole deflate stream.
func (s *Seeker) checked(i int64) (io.Reader, error) {
	segment := s.table.segments[i]
	length := int64(segment.length)
	stored := io.NewSectionReader(s.member, s.starts[i], length)
	if length > maxHeldSegment {
		crc := crc32.NewIEEE()
		if _, err := io.Copy(crc, stored); err != nil {
			return nil, err
		}
		if crc.Sum32() != segment.crc {
			return nil, errBadSegment
		}
		return io.MultiReader(io.NewSectionReader(stored, 0, length), bytes.NewReader([]byte(finalBlock))), nil
	}
	s.held = slices.Grow(s.held[:0], int(length)+len(finalBlock))[:length]
	if _, err := io.ReadFull(stored, s.held); err != nil {
		return nil, unexpected(err)
	}
	if crc32.ChecksumIEEE(s.held) != segment.crc {
		return nil, errBadSegment
	}
	return bytes.NewReader(append(s.held, finalBlock...)), nil
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
