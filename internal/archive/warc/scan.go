package warc

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"iter"

	"github.com/klauspost/compress/gzip"

	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

const gzipMagic = "\x1F\x8B\x08"

// A Found record is valid until the next is asked for.
type Found struct {
	Record
	// Place is that of its gzip member, if it has one. Only its Offset is set
	// unless IsMember.
	Place
	// IsMember says that it is a WARC record with a gzip member to itself.
	IsMember bool
	// Inside is its offset in a member that holds more, once that is unpacked.
	Inside int64
	// Source is its header and block as they were written, or nil for ARC.
	Source *io.SectionReader
}

// Scan yields the records of a WARC or ARC file from an offset on, however it is
// compressed. With an error it yields the place of some damage, and goes on at the
// next record that it can find. A record that is cut off gives io.ErrUnexpectedEOF.
func Scan(file *io.SectionReader, offset int64, spools *spool.Pool) iter.Seq2[Found, error] {
	return func(yield func(Found, error) bool) {
		s := scanner{file: file, spools: spools, packed: bufio.NewReaderSize(nil, 32<<10), plain: newPlainScanner(), buffer: make([]byte, 32<<10)}
		if s.isPacked(offset) {
			s.members(offset, yield)
		} else {
			s.plain.records(file, offset, yield)
		}
	}
}

type scanner struct {
	file   *io.SectionReader
	spools *spool.Pool
	packed *bufio.Reader
	gzip   gzip.Reader
	plain  *plainScanner
	buffer []byte
}

// isPacked looks further where the file's very beginning is damaged.
func (s *scanner) isPacked(offset int64) bool {
	if hasAt(s.file, offset, gzipMagic) {
		return true
	}
	if s.plain.beginsRecord(s.file, offset) {
		return false
	}
	return s.nextMember(offset) < s.plain.nextRecord(s.file, offset)
}

// A member is one of gzip's, unpacked as far as it could be.
type member struct {
	Place
	content *spool.Spool
	err     error
	// joined says that members were added to it which began no record.
	joined bool
}

func (m *member) bytes() *io.SectionReader { return m.content.Reader().SectionReader }

func (s *scanner) members(offset int64, yield func(Found, error) bool) {
	current := s.unpack(offset)
	for current != nil {
		next := s.unpack(current.End())
		// Some compressors begin a member every so many bytes.
		if next != nil && next.err == nil && current.err == nil && !s.plain.beginsRecord(next.bytes(), 0) && (current.joined || !s.plain.isOneRecord(current.bytes())) {
			_, current.err = io.Copy(current.content, next.content.Reader())
			current.joined = true
			current.Length += next.Length
			next.content.Close()
			continue
		}
		goOn := s.report(current, yield)
		current.content.Close()
		current = next
		if !goOn && next != nil {
			next.content.Close()
			return
		}
	}
}

// unpack returns nil at the end of the file. A damaged member reaches to the next.
func (s *scanner) unpack(offset int64) *member {
	if offset >= s.file.Size() {
		return nil
	}
	m := &member{Place: Place{Offset: offset}, content: s.spools.New()}
	rest := io.NewSectionReader(s.file, offset, s.file.Size()-offset)
	s.packed.Reset(rest)
	m.err = s.gzip.Reset(s.packed)
	if m.err == nil {
		s.gzip.Multistream(false)
		_, m.err = io.CopyBuffer(m.content, struct{ io.Reader }{&s.gzip}, s.buffer)
	}
	consumed, _ := rest.Seek(0, io.SeekCurrent) // it cannot fail
	m.Length = consumed - int64(s.packed.Buffered())
	if m.err != nil {
		m.Length = s.nextMember(offset+1) - offset
	}
	return m
}

// nextMember finds the first from offset on that begins a record, or the file's end.
func (s *scanner) nextMember(offset int64) int64 {
	start := make([]byte, longestStart)
	for ; ; offset++ {
		offset = find(s.file, offset, gzipMagic)
		if offset == s.file.Size() {
			return offset
		}
		s.packed.Reset(io.NewSectionReader(s.file, offset, s.file.Size()-offset))
		if s.gzip.Reset(s.packed) == nil {
			if n, _ := io.ReadFull(&s.gzip, start); isStart(start[:n]) {
				return offset
			}
		}
	}
}

func (s *scanner) report(m *member, yield func(Found, error) bool) (goOn bool) {
	goOn = true
	s.plain.records(m.bytes(), 0, func(f Found, err error) bool {
		f.Inside = f.Offset
		f.Place = Place{Offset: m.Offset}
		isAlone := err == nil && f.Inside == 0 && s.plain.atEnd
		if m.err != nil && (err != nil || isAlone || !survives(f, m.err)) {
			return true
		}
		f.IsMember = isAlone && f.Source != nil && !m.joined
		if f.IsMember {
			crc := crc32.NewIEEE()
			_, err = io.CopyBuffer(crc, io.NewSectionReader(s.file, m.Offset, m.Length), s.buffer)
			f.Length = m.Length
			f.CRC = crc.Sum32()
		}
		goOn = yield(f, err)
		return goOn
	})
	if goOn && m.err != nil {
		return yield(Found{Place: Place{Offset: m.Offset}}, fmt.Errorf("the compressed data is damaged: %w", m.err))
	}
	return goOn
}

// survives reports whether a record of a damaged member is known to be right.
func survives(f Found, damage error) bool {
	if errors.Is(damage, io.ErrUnexpectedEOF) {
		return true
	}
	stated, err := f.CheckDigest()
	return f.Source != nil && stated && err == nil
}

func hasAt(file *io.SectionReader, offset int64, text string) bool {
	found := make([]byte, len(text))
	n, _ := file.ReadAt(found, offset) // too few will not match
	return string(found[:n]) == text
}

// find returns where text next stands, or the file's size.
func find(file *io.SectionReader, offset int64, text string) int64 {
	window := make([]byte, 4<<10)
	for {
		n, err := file.ReadAt(window, offset)
		if i := bytes.Index(window[:n], []byte(text)); i >= 0 {
			return offset + int64(i)
		}
		if err != nil {
			return file.Size()
		}
		offset += int64(n - len(text) + 1)
	}
}
