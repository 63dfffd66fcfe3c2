package pdf

import (
	"bufio"
	"context"
	"errors"
	"io"
	"regexp"
	"strconv"
	"time"

	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/model"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/types"

	"github.com/sheaf-archive/sheaf/internal/content/memory"
)

// Info is what a file says about itself.
type Info struct {
	Title, Author, Subject, Keywords, Creator, Producer, Language string

	Created, Modified time.Time
	Pages             int
	XMP               []byte
}

// ReadInfo reads only the objects that it needs, and searches for them if the
// cross-reference tables are wrong. It leaves empty whatever is absent, damaged
// or too large for the meter.
func ReadInfo(ctx context.Context, content *io.SectionReader, meter *memory.Meter) (info Info, _ error) {
	if err := readLeniently(ctx, content, meter, func(r *infoReader) { info = r.read(ctx) }); err != nil {
		return Info{}, err
	}
	return info, nil
}

// readLeniently calls read again, after a search for the objects, if the tables prove wrong.
func readLeniently(ctx context.Context, content *io.SectionReader, meter *memory.Meter, read func(*infoReader)) error {
	f, err := newFile(content, meter)
	if err != nil {
		return err
	}
	err = f.readTables(ctx)
	if err == nil {
		err = f.unlock(ctx)
	}
	if errors.Is(err, memory.ErrLimit) || errors.Is(err, ErrEncrypted) {
		return err
	}
	if err == nil {
		r := &infoReader{file: f}
		read(r)
		if !r.misplaced {
			return nil
		}
	}
	if err := f.rebuild(ctx); err != nil {
		return err
	}
	read(&infoReader{file: f})
	return nil
}

type infoReader struct {
	file *File
	// misplaced says that an object was not where the table has it.
	misplaced bool
}

func (r *infoReader) read(ctx context.Context) (info Info) {
	catalog := r.dict(ctx, r.file.trailer["Root"])
	dict := r.dict(ctx, r.file.trailer["Info"])
	info.Title = r.text(ctx, dict["Title"])
	info.Author = r.text(ctx, dict["Author"])
	info.Subject = r.text(ctx, dict["Subject"])
	info.Keywords = r.text(ctx, dict["Keywords"])
	info.Creator = r.text(ctx, dict["Creator"])
	info.Producer = r.text(ctx, dict["Producer"])
	info.Created, _ = types.DateTime(r.text(ctx, dict["CreationDate"]), true)
	info.Modified, _ = types.DateTime(r.text(ctx, dict["ModDate"]), true)
	info.Language = r.text(ctx, catalog["Lang"])
	info.Pages = r.countPages(ctx, catalog["Pages"])
	if metadata, ok := r.resolve(ctx, catalog["Metadata"]).(stream); ok {
		info.XMP, _ = r.file.decode(metadata)
	}
	return info
}

func (r *infoReader) resolve(ctx context.Context, value types.Object) types.Object {
	resolved, err := r.file.resolve(ctx, value)
	if err != nil {
		r.misplaced = r.misplaced || errors.Is(err, errMisplaced)
		return nil
	}
	return resolved
}

func (r *infoReader) dict(ctx context.Context, value types.Object) types.Dict {
	dict, _ := r.resolve(ctx, value).(types.Dict)
	return dict
}

func (r *infoReader) text(ctx context.Context, value types.Object) string {
	// Decoding goes through runes, and a character may triple in UTF-8.
	const decodingFactor = 12
	switch literal := r.resolve(ctx, value).(type) {
	case types.StringLiteral, types.HexLiteral:
		if r.file.meter.Charge(decodingFactor*int64(len(literal.PDFString()))) == nil {
			text, _ := model.Text(literal)
			return text
		}
	}
	return ""
}

var pageCount = regexp.MustCompile(`/Count\s+(\d+)\s*[/>]|endobj`)

func (r *infoReader) countPages(ctx context.Context, root types.Object) int {
	if pages := r.dict(ctx, root); pages != nil {
		return integer(r.resolve(ctx, pages["Count"]))
	}
	// A root that lists every page itself may be too large to parse.
	reference, _ := root.(types.IndirectRef)
	text, _ := r.file.textOf(ctx, reference.ObjectNumber.Value())
	if text == nil || r.misplaced {
		return 0
	}
	match := pageCount.FindReaderSubmatchIndex(bufio.NewReader(text))
	if match == nil || match[2] < 0 {
		return 0
	}
	digits, _ := io.ReadAll(io.NewSectionReader(text, int64(match[2]), int64(min(match[3]-match[2], 20))))
	count, err := strconv.Atoi(string(digits))
	if err != nil {
		return 0
	}
	return count
}
