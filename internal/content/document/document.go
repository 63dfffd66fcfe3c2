// Package document reads the properties of documents and media (title, author,
// dates, producer and extent), and the text of office documents.
//
// A file is trusted with nothing: every length that it states is checked, and
// [Memory] bounds what is held, except for PDF and for text.
package document

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/content/container"
	"github.com/sheaf-archive/sheaf/internal/content/font"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/media"
	"github.com/sheaf-archive/sheaf/internal/content/memory"
	"github.com/sheaf-archive/sheaf/internal/content/pdf"
	"github.com/sheaf-archive/sheaf/internal/content/xmp"
)

// How much of a container's member is read.
const maxMember = 8 << 20

// ErrUnsupported means that the format has no properties that we can read.
var ErrUnsupported = errors.New("no properties are read from this format")

var errCutOff = errors.New("the file is cut off or damaged")

// Properties are zero where a file does not say.
type Properties struct {
	Title, Subject, Description, Language, Rights string

	Authors, Keywords []string
	// Application made the content, and Producer the file, if that is another.
	Application, Producer string
	Created, Modified     Date

	Pages         int // or slides
	Duration      time.Duration
	Width, Height string // with any unit

	Codecs               []string
	SampleRate, Channels int64
	Position             *media.Position
}

// Date is in ISO 8601, as precise as its source, and with a zone only if that
// has one.
type Date string

func dateOf(t time.Time) Date {
	if t.IsZero() || t.Year() > 9999 {
		return ""
	}
	return Date(t.Format(time.RFC3339))
}

// parseDate drops fractions, and the dates that programs write to mean none.
func parseDate(text string) Date {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly, "2006-01", "2006"} {
		if t, err := time.Parse(layout, strings.TrimSpace(text)); err == nil && t.Year() > 1601 {
			return Date(t.Format(strings.Replace(layout, "Z0700", "Z07:00", 1)))
		}
	}
	return ""
}

// fileTime converts Windows' count of 100 ns since 1601, in which 0 is no date.
func fileTime(ticks uint64) Date {
	const secondsTo1970 = 11_644_473_600
	if seconds := int64(ticks/1e7) - secondsTo1970; seconds > 0 {
		return dateOf(time.Unix(seconds, 0).UTC())
	}
	return ""
}

// Memory returns the most that [Read] takes for a file, in bytes.
func Memory(size int64, mime string) int64 {
	// XML of nothing but attributes, and ID3 text of nothing but NULs, take this much.
	const perByte = 32
	parsing := 64<<10 + perByte*min(size, 1<<20)
	switch mime {
	case format.SVG:
		return parsing
	case format.RTF, format.ASF:
		return min(4*parsing, 2*maxMember)
	case format.MP3:
		return parsing + maxForgedFrame
	case format.WOFF, format.WOFF2:
		return font.Memory
	case format.Wasm:
		return 1 << 20
	}
	if media.Reads(mime) {
		return media.Memory(size)
	}
	// A member, which is held twice as it is read, may inflate to a thousand times its size.
	return container.Memory(size) + min(1024*perByte*size, 20<<20)
}

// Read returns the properties of a file of a type that [format.Identify] gave.
// For a PDF, use [ReadPDF].
func Read(ctx context.Context, content *io.SectionReader, mime string) (p Properties, err error) {
	switch {
	case mime == format.DOC || mime == format.PPT || mime == format.XLS:
		err = p.readOLE(content)
	case mime == format.DOCX || mime == format.PPTX || mime == format.XLSX:
		err = p.readOfficeOpenXML(content)
	case strings.HasPrefix(mime, format.OpenDocumentPrefix):
		err = p.readOpenDocument(content)
	case mime == format.RTF:
		err = p.readRTF(content)
	case mime == format.MP3:
		err = p.readMP3(content)
	case mime == format.ASF:
		err = p.readASF(content)
	case mime == format.SVG:
		err = p.readSVG(content)
	case mime == format.EPUB:
		err = p.readEPUB(content)
	case mime == format.WOFF || mime == format.WOFF2:
		err = p.readFont(ctx, content)
	case mime == format.Wasm:
		err = p.readWasm(content)
	case media.Reads(mime):
		err = p.readMedia(content, mime)
	default:
		err = ErrUnsupported
	}
	return p, err
}

// ReadPDF returns the properties of a PDF. XMP fills in what its Info lacks.
func ReadPDF(ctx context.Context, content *io.SectionReader, meter *memory.Meter) (Properties, error) {
	info, err := pdf.ReadInfo(ctx, content, meter)
	if err != nil {
		return Properties{}, err
	}
	if meter.Fits(xmp.Memory(info.XMP)) != nil {
		info.XMP = info.XMP[:min(int64(len(info.XMP)), meter.Left()/xmp.MaxMemoryPerByte)]
	}
	p := Properties{
		Title: clean(info.Title), Subject: clean(info.Subject), Language: clean(info.Language), Pages: info.Pages,
		Application: clean(info.Creator), Producer: clean(info.Producer), Created: dateOf(info.Created), Modified: dateOf(info.Modified),
	}
	p.set("creator", info.Author)
	p.set("keywords", info.Keywords)
	hasAuthor, hasKeywords := len(p.Authors) > 0, len(p.Keywords) > 0
	for _, property := range xmp.Parse(info.XMP) {
		switch name := property.Name; {
		case name == "creator" && hasAuthor, name == "subject" && hasKeywords:
		case name == "subject":
			p.set("keywords", property.Value)
		case name != "date":
			p.set(name, property.Value)
		}
	}
	return p, nil
}

// A value is cut after about this many bytes.
const maxValue = 64 << 10

func clean(text string) string {
	var words []string
	size := 0
	for word := range strings.FieldsSeq(strings.Trim(text, "\x00\uFEFF")) {
		if size >= maxValue {
			break
		}
		words = append(words, word[:min(len(word), maxValue)])
		size += len(word) + 1
	}
	return strings.Clone(strings.Join(words, " "))
}

// set takes a property by the name that Dublin Core, XMP or an office format
// gives it. The first value wins.
func (p *Properties) set(name, value string) {
	if value = clean(value); value == "" {
		return
	}
	first := func(field *string) { *field = cmp.Or(*field, value) }
	switch name {
	case "title":
		first(&p.Title)
	case "subject":
		first(&p.Subject)
	case "description":
		first(&p.Description)
	case "language":
		first(&p.Language)
	case "rights":
		first(&p.Rights)
	case "Application", "CreatorTool", "generator":
		first(&p.Application)
	case "Producer":
		first(&p.Producer)
	case "creator", "initial-creator":
		p.Authors = appendNew(p.Authors, value)
	case "keywords", "keyword":
		for keyword := range strings.FieldsFuncSeq(value, func(c rune) bool { return c == ',' || c == ';' }) {
			p.Keywords = appendNew(p.Keywords, strings.TrimSpace(keyword))
		}
	case "created", "CreateDate", "creation-date":
		p.Created = cmp.Or(p.Created, parseDate(value))
	case "modified", "ModifyDate":
		p.Modified = cmp.Or(p.Modified, parseDate(value))
	}
}

func appendNew(list []string, value string) []string {
	if value == "" || len(list) >= 200 || slices.Contains(list, value) {
		return list
	}
	return append(list, strings.Clone(value))
}
