package document

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
	"github.com/sheaf-archive/sheaf/internal/content/container"
)

// fields reads little-endian fields of a binary structure. Whatever lies beyond
// its end is empty or zero, so a forged offset cannot cause a panic.
type fields []byte

func (f fields) slice(offset, length uint64) fields {
	start := min(offset, uint64(len(f)))
	return f[start : start+min(length, uint64(len(f))-start)]
}

func (f fields) from(offset uint64) fields { return f.slice(offset, uint64(len(f))) }

func (f fields) number(offset, size uint64) uint64 {
	var padded [8]byte
	copy(padded[:], f.slice(offset, size))
	return binary.LittleEndian.Uint64(padded[:])
}

func (p *Properties) readOLE(content *io.SectionReader) error {
	c, err := container.OpenOLE(content)
	if err != nil {
		return err
	}
	summary, err := c.Read("SummaryInformation", maxMember)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return errors.Join(errCutOff, err)
	}
	p.readSummary(summary)
	switch {
	case c.Has("PowerPoint Document"):
		p.Pages = countSlides(c)
	case c.Has("WordDocument") && p.Pages == 0:
		p.Pages = countWordPages(c)
	}
	return nil
}

// readSummary reads the property set of [MS-OLEPS]. The msoleps package would
// allocate whatever a forged count says, and knows few code pages.
func (p *Properties) readSummary(stream fields) {
	const (
		typeString, typeWideString = 0x1E, 0x1F
		idCodePage, idPages        = 1, 14
		idCreated, idSaved         = 12, 13
	)
	set := stream.from(stream.number(44, 4))
	values := map[uint64]fields{}
	for i := range min(set.number(4, 4), 256) {
		values[set.number(8+8*i, 4)] = set.from(set.number(12+8*i, 4))
	}
	for id, name := range map[uint64]string{2: "title", 3: "subject", 4: "creator", 5: "keywords", 6: "description", 18: "Application"} {
		switch value, length := values[id], min(values[id].number(4, 4), 16<<10); value.number(0, 2) {
		case typeString:
			p.set(name, charsets.FromCodePage(value.slice(8, length), int(values[idCodePage].number(4, 2))))
		case typeWideString:
			p.set(name, fromUTF16(value.slice(8, 2*length)))
		}
	}
	p.Created, p.Modified = fileTime(values[idCreated].number(4, 8)), fileTime(values[idSaved].number(4, 8))
	p.Pages = int(int32(values[idPages].number(4, 4)))
}

func fromUTF16(text []byte) string { return charsets.FromCodePage(text, 1200) }

// countWordPages reads cPg from the document's properties, which [MS-DOC] puts in
// one of two table streams.
func countWordPages(c *container.Container) int {
	const propertiesOffset, pageCount = 0x192, 46
	header, _ := c.Read("WordDocument", 1024) // if it is short, the count is 0
	fib := fields(header)
	if fib.number(0, 2) != word97 {
		return 0
	}
	at := fib.number(propertiesOffset, 4) + pageCount
	table, _ := c.Read(wordTable(fib), int64(min(at+2, maxMember)))
	return int(fields(table).number(at, 2))
}

// The magic number of a Word file since 1997, and where its flags are.
const word97, wordFlags = 0xA5EC, 0x0A

func wordTable(fib fields) string {
	if fib.number(wordFlags, 2)&0x0200 != 0 {
		return "1Table"
	}
	return "0Table"
}

// countSlides goes by the slide list in the last Document record of [MS-PPT];
// earlier ones are left from quick saves.
func countSlides(c *container.Container) (slides int) {
	const document, slideList, slide = 1000, 4080, 1011
	stream, _ := c.Read("PowerPoint Document", maxMember) // if it is short, the count is 0
	eachRecord(stream, document, func(_ uint64, body fields) {
		slides = 0
		eachRecord(body, slideList, func(instance uint64, list fields) {
			if instance == 0 { // the others list masters and notes
				eachRecord(list, slide, func(uint64, fields) { slides++ })
			}
		})
	})
	return slides
}

func eachRecord(records fields, kind uint64, visit func(instance uint64, body fields)) {
	for ; len(records) >= 8; records = records.from(8 + records.number(4, 4)) {
		if records.number(2, 2) == kind {
			visit(records.number(0, 2)>>4, records.slice(8, records.number(4, 4)))
		}
	}
}
