package warc

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/nlnwa/gowarc/v3"
)

// An ARC record's first line holds its URL.
const longestStart = 16 << 10

// A plainScanner finds records in bytes that are not compressed.
type plainScanner struct {
	in *bufio.Reader
	// isARC and isWARC say what the file has turned out to be. An ARC line is
	// otherwise too easily seen in a damaged WARC record's content.
	isARC, isWARC bool
	// atEnd says that nothing follows the record that was yielded last.
	atEnd bool
}

func newPlainScanner() *plainScanner {
	return &plainScanner{in: bufio.NewReaderSize(nil, longestStart)}
}

func isStart(text []byte) bool {
	text = bytes.TrimLeft(text, "\r\n")
	return versionLine.Match(text) || arcLine.Match(firstLine(text))
}

func firstLine(text []byte) []byte { return text[:bytes.IndexByte(text, '\n')+1] }

func (s *plainScanner) seek(file *io.SectionReader, offset int64) {
	s.in.Reset(io.NewSectionReader(file, offset, file.Size()-offset))
}

func (s *plainScanner) beginsRecord(file *io.SectionReader, offset int64) bool {
	if hasAt(file, offset, "WARC/1.") {
		return true
	}
	s.seek(file, offset)
	start, _ := s.in.Peek(longestStart) // it may be shorter
	return isStart(start)
}

func (s *plainScanner) isOneRecord(file *io.SectionReader) bool {
	_, end, err := s.record(file, 0)
	return err == nil && skipLineEnds(file, end) == file.Size()
}

// nextRecord returns the first line after offset's own that begins a record.
func (s *plainScanner) nextRecord(file *io.SectionReader, offset int64) int64 {
	s.seek(file, offset)
	for isFirst := true; ; isFirst = false {
		line, err := s.in.ReadSlice('\n')
		// A record that was cut off runs into the next with no line end.
		version := bytes.LastIndex(line, []byte("WARC/"))
		switch {
		case !s.isARC && version >= 0 && (version > 0 || !isFirst) && versionLine.Match(line[version:]):
			return offset + int64(version)
		case !s.isWARC && !isFirst && arcLine.Match(line):
			return offset
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return file.Size()
		}
		offset += int64(len(line))
	}
}

func (s *plainScanner) records(file *io.SectionReader, offset int64, yield func(Found, error) bool) {
	for offset = skipLineEnds(file, offset); offset < file.Size(); {
		found, end, err := s.record(file, offset)
		if err != nil {
			end = s.nextRecord(file, offset)
		}
		found.Offset = offset
		offset = skipLineEnds(file, end)
		s.atEnd = offset == file.Size()
		if !yield(found, err) {
			return
		}
	}
}

func (s *plainScanner) record(file *io.SectionReader, offset int64) (found Found, end int64, err error) {
	var length, headerLength int64
	var arc []string
	s.seek(file, offset)
	if start, _ := s.in.Peek(longestStart); !s.isWARC && !bytes.HasPrefix(start, []byte("WARC/")) {
		arc = arcLine.FindStringSubmatch(string(firstLine(start)))
	}
	if arc != nil {
		length, headerLength = arcLength(arc), int64(len(arc[0]))
	} else {
		found.Fields, length, headerLength, err = readHeader(s.in)
	}
	if err != nil {
		return found, 0, err
	}
	s.isARC = arc != nil
	s.isWARC = arc == nil
	if length > file.Size()-offset-headerLength {
		return found, 0, fmt.Errorf("the record is cut off: %w", io.ErrUnexpectedEOF)
	}
	end = offset + headerLength + length
	if next := skipLineEnds(file, end); next < file.Size() && !hasAt(file, end, "\r\n\r\n") && !s.beginsRecord(file, next) &&
		(arc == nil || !hasAt(file, end, "\n")) {
		return found, 0, errors.New("the record does not end where its length says")
	}
	found.Block = io.NewSectionReader(file, offset+headerLength, length)
	if arc != nil {
		found.Record = fromARC(arc, found.Block)
	} else {
		found.Source = io.NewSectionReader(file, offset, end-offset)
	}
	if !found.Fields.Has(gowarc.WarcType) || Date(found.Fields, gowarc.WarcDate).IsZero() {
		return found, 0, errors.New("the record has no type, or no usable date")
	}
	return found, end, nil
}

func skipLineEnds(file *io.SectionReader, offset int64) int64 {
	for window := make([]byte, 16); ; {
		n, _ := file.ReadAt(window, offset) // reading the record meets the same error
		skipped := n - len(bytes.TrimLeft(window[:n], "\r\n"))
		offset += int64(skipped)
		if skipped < len(window) {
			return offset
		}
	}
}
