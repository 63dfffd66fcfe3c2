// Package pdf reads PDF files one object at a time, within a limit of memory.
//
// pdfcpu parses each object, derives the key of an encrypted file and knows the
// standard's rules. Its own reader is not used, since that holds every object and
// every stream. Whatever does not fit gives [memory.ErrLimit].
package pdf

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/model"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/types"

	"github.com/sheaf-archive/sheaf/internal/content/memory"
)

const maxSize = 64 << 20

// Reasons for which a sound file cannot be opened.
var (
	ErrTooLarge  = errors.New("the PDF is larger than 64 MiB")
	ErrEncrypted = errors.New("the PDF needs a password")
)

// A File is for one goroutine.
type File struct {
	// content begins at the header, from which a PDF's offsets count.
	content *io.SectionReader
	version model.Version
	meter   *memory.Meter

	table   table
	trailer types.Dict
	// crypt is nil unless the file is encrypted.
	crypt *crypt

	// unpacked is the object stream that was read last.
	unpacked     objectStream
	unpackedPeak int64
	// depth counts the objects that are being read for each other's sake.
	depth int
}

// Open reads a file's cross-reference tables, and fails if they are damaged.
func Open(ctx context.Context, content *io.SectionReader, meter *memory.Meter) (*File, error) {
	f, err := newFile(content, meter)
	if err != nil {
		return nil, err
	}
	if err := f.readTables(ctx); err != nil {
		return nil, err
	}
	return f, f.unlock(ctx)
}

func newFile(content *io.SectionReader, meter *memory.Meter) (*File, error) {
	if content.Size() > maxSize {
		return nil, ErrTooLarge
	}
	head, err := io.ReadAll(io.NewSectionReader(content, 0, 64<<10))
	if err != nil {
		return nil, err
	}
	before, after, found := bytes.Cut(head, []byte("%PDF-"))
	version, err := model.PDFVersion(string(after[:min(len(after), len("1.4"))]))
	if !found || err != nil {
		return nil, errors.New("there is no header with a known version of PDF")
	}
	start := int64(len(before))
	return &File{
		content: io.NewSectionReader(content, start, content.Size()-start),
		version: version, meter: meter, table: table{}, trailer: types.Dict{},
	}, nil
}

// from returns the rest of the file, which is empty for an offset outside it.
func (f *File) from(offset int64) *io.SectionReader {
	if offset < 0 || offset > f.content.Size() {
		offset = f.content.Size()
	}
	return io.NewSectionReader(f.content, offset, f.content.Size()-offset)
}

// configuration spares the folder of settings that pdfcpu would otherwise make.
func configuration() *model.Configuration {
	config := model.NewStatelessConfiguration()
	// Its strict mode rejects a quarter of ordinary files.
	config.ValidationMode = model.ValidationRelaxed
	config.Offline = true
	return config
}
