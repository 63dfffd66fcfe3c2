package warc

import (
	"bufio"
	"hash/crc32"
	"io"

	"github.com/nlnwa/gowarc/v3"
)

// A LenientReader is a Reader for imported files. It holds a record to gzip's
// checksum and to its own length, but not to the letter of the standard.
type LenientReader struct {
	file    *io.SectionReader
	streams Streams
}

// NewLenientReader reads the first size bytes of file.
func NewLenientReader(file io.ReaderAt, size int64) *LenientReader {
	return &LenientReader{file: io.NewSectionReader(file, 0, size)}
}

// At is like Reader's, but may visit a record before it finds the damage.
func (r *LenientReader) At(offset int64, visit func(fields *gowarc.WarcFields, block io.Reader) error) (Place, error) {
	place := Place{Offset: offset}
	rest := io.NewSectionReader(r.file, offset, r.file.Size()-offset)
	stream, err := r.streams.Open(rest)
	if err != nil {
		return place, err
	}
	defer stream.Release()
	if err := visit(stream.Fields, stream.Block); err != nil {
		return place, err
	}
	if _, err := io.Copy(io.Discard, io.MultiReader(stream.Block, stream.plain)); err != nil {
		return place, err
	}
	return measure(r.file, offset, rest, stream.packed)
}

// measure returns the place of what has been read of rest, which began at offset.
func measure(file *io.SectionReader, offset int64, rest *io.SectionReader, buffer *bufio.Reader) (Place, error) {
	consumed, _ := rest.Seek(0, io.SeekCurrent) // it cannot fail
	length, crc := consumed-int64(buffer.Buffered()), crc32.NewIEEE()
	_, err := io.Copy(crc, io.LimitReader(io.NewSectionReader(file, offset, length), length))
	return Place{Offset: offset, Length: length, CRC: crc.Sum32()}, err
}
