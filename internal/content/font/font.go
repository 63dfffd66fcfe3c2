// Package font reads and checks the web fonts WOFF and WOFF2.
//
// Tables are decompressed as a stream, and only the start of two is kept.
package font

import (
	"context"
	"io"
	"time"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/sheaf-archive/sheaf/internal/content/inflate"
	"github.com/sheaf-archive/sheaf/internal/content/structure"
)

// Memory is the most that [Read] or [Check] takes, in bytes. Brotli's window may have
// 16 MiB, and is copied as it grows.
const Memory = 28 << 20

// Tables that add up to more are not decompressed.
const maxUnpacked = 256 << 20

// Info is zero where a font does not say.
type Info struct {
	Name, Designer, Manufacturer, Description, Copyright string
	Created, Modified                                    time.Time
}

type table struct {
	tag string
	// These two are of WOFF alone.
	offset, stored int64
	size           int64
}

type walk struct {
	*structure.File
	info     Info
	thorough bool
	drain    inflate.Drain
}

// Read returns what a font's name and head tables say.
func Read(ctx context.Context, content *io.SectionReader) (Info, error) {
	w := walk{File: structure.Open(content)}
	err := w.run(ctx)
	return w.info, err
}

// Check decompresses a whole font. The error is a [structure.Fault] if it is malformed.
func Check(ctx context.Context, content *io.SectionReader) (structure.Report, error) {
	w := walk{File: structure.Open(content), thorough: true}
	w.Checks("the header and the directory of tables", "that every table decompresses to its stated length")
	w.Skips("the contents of the tables")
	err := w.run(ctx)
	return w.Report, err
}

func (w *walk) run(ctx context.Context) (err error) {
	head := w.At(0, 48)
	switch stated := head.BE(8, 4); {
	case len(head) < 48 || stated > w.Size:
		err = structure.Faultf(w.Size, "the file is cut off before the length that it states")
	case head.BE(12, 2) == 0:
		err = structure.Faultf(12, "the font has no tables")
	case stated < w.Size:
		err = structure.Faultf(8, "the file has %d bytes, and states %d", w.Size, stated)
	case head.Is(0, "wOF2"):
		err = w.woff2(ctx, head)
	default:
		err = w.woff(ctx, head)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return w.Outcome(err)
}

// mayUnpack checks the directory, and says whether the tables are small enough.
func (w *walk) mayUnpack(tables []table) bool {
	has, total := map[string]bool{}, int64(0)
	for _, t := range tables {
		has[t.tag] = true
		total += t.size
	}
	for _, tag := range []string{"cmap", "head", "maxp", "name"} {
		if !has[tag] {
			w.Invalid(12, "the font lacks the table %q", tag)
		}
	}
	if total > maxUnpacked {
		w.Checked = nil
		w.Skips("tables of over 256 MiB")
	}
	return total <= maxUnpacked
}

func isDescriptive(t table) bool { return t.tag == "name" || t.tag == "head" }

// readTable reports whether unpacked had all of the table.
func (w *walk) readTable(ctx context.Context, t table, unpacked io.Reader) bool {
	var start structure.Bytes
	if isDescriptive(t) && !w.thorough {
		start = make([]byte, min(t.size, structure.MaxRead))
		if _, err := io.ReadFull(unpacked, start); err != nil {
			return false
		}
		if t.tag == "name" {
			w.info.readNames(start)
		} else {
			w.info.Created, w.info.Modified = macTime(start.BE(20, 8)), macTime(start.BE(28, 8))
		}
	}
	rest := t.size - int64(len(start))
	size, err := w.drain.Copy(ctx, io.Discard, io.LimitReader(unpacked, rest), rest)
	return err == nil && size == rest
}

func macTime(seconds int64) time.Time {
	const secondsTo1970 = 2_082_844_800
	if seconds <= secondsTo1970 || seconds > 1<<40 {
		return time.Time{}
	}
	return time.Unix(seconds-secondsTo1970, 0).UTC()
}

// readNames takes each name in American English, or else in the first language that has it.
func (i *Info) readNames(names structure.Bytes) {
	const macintosh, english, recordSize = 1, 0x409, 12
	fields := map[int64]*string{0: &i.Copyright, 4: &i.Name, 8: &i.Manufacturer, 9: &i.Designer, 10: &i.Description}
	texts := names.From(int(names.BE(4, 2)))
	chosen := map[*string]structure.Bytes{}
	for n := range int(names.BE(2, 2)) {
		record := names.Slice(6+n*recordSize, recordSize)
		if field := fields[record.BE(6, 2)]; len(record) == recordSize && field != nil && (chosen[field] == nil || record.BE(4, 2) == english) {
			chosen[field] = record
		}
	}
	for field, record := range chosen {
		decoder := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
		if record.BE(0, 2) == macintosh {
			decoder = charmap.Macintosh.NewDecoder()
		}
		*field, _ = decoder.String(string(texts.Slice(int(record.BE(10, 2)), int(record.BE(8, 2))))) // both replace what they cannot read
	}
}
