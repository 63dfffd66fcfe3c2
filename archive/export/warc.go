package export

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"unicode"

	"github.com/nlnwa/gowarc/v3"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/journal"
	"github.com/sheaf-archive/sheaf/internal/archive/warc"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/internal/version"
)

const bufferSize = 256 << 10

// WARC writes one WARC file, with each record in a gzip member of its own. The records
// are the archive's own, byte for byte, with their requests, metadata and screenshots.
// Rewritten are only the revisits whose originals are outside the export, the requests
// that name a closed URL, and the shapes of the first release that replay tools show
// wrongly. Metadata records at the end have the descriptions and the log.
func WARC(ctx context.Context, w io.Writer, a *archive.Archive, options Options) (Exported, error) {
	return run(ctx, a, options, func(x *exporter) error {
		out := bufio.NewWriterSize(w, bufferSize)
		file := &warcFile{to: out}
		if err := x.beginWARC(ctx, file, x.Collection); err != nil {
			return err
		}
		err := x.each(ctx, func(e archive.Entry) error {
			records, err := x.recordsOf(ctx, e)
			if err != nil {
				return err
			}
			return x.writeRecords(ctx, file, records)
		})
		if err != nil {
			return err
		}
		var encoder warc.Encoder
		err = x.eachDocument(ctx, func(name string, content *spool.Spool) error {
			return encoder.Encode(file, journal.NewRecord(name, content.Reader().SectionReader).WARC())
		})
		if err != nil {
			return err
		}
		return out.Flush()
	})
}

// A warcFile is being written.
type warcFile struct {
	// name may be empty if index is nil.
	name  string
	to    io.Writer
	size  int64
	index *cdxjIndex
}

func (f *warcFile) Write(p []byte) (int, error) {
	n, err := f.to.Write(p)
	f.size += int64(n)
	return n, err
}

// beginWARC writes the warcinfo record. collection is empty if the file may have several.
func (x *exporter) beginWARC(ctx context.Context, file *warcFile, collection string) error {
	about, err := x.about(ctx, collection)
	if err != nil {
		return err
	}
	fields := fieldLines("\r\n", [][2]string{
		{"software", "Sheaf/" + version.Number},
		{"format", "WARC File Format 1.1"},
		{"isPartOf", collection},
		{"title", about.Title},
		{"description", about.Description},
		{"operator", about.Curator},
		{"rights", about.Rights},
	})
	info := warc.New(gowarc.Warcinfo, x.created, io.NewSectionReader(strings.NewReader(fields), 0, int64(len(fields))))
	info.Set(gowarc.WarcFilename, file.name)
	info.Set(gowarc.ContentType, gowarc.ApplicationWarcFields)
	return new(warc.Encoder).Encode(file, info)
}

// fieldLines writes the fields that have a value, each on one line whatever it has in it.
func fieldLines(lineEnd string, fields [][2]string) string {
	var lines strings.Builder
	for _, field := range fields {
		words := strings.FieldsFunc(field[1], func(c rune) bool { return unicode.IsSpace(c) || unicode.IsControl(c) })
		if len(words) > 0 {
			fmt.Fprint(&lines, field[0], ": ", strings.Join(words, " "), lineEnd)
		}
	}
	return lines.String()
}

// recordsOf returns all that belongs to an entry. They are good until the next call.
func (x *exporter) recordsOf(ctx context.Context, e archive.Entry) ([]captures.ExportRecord, error) {
	renderings, err := x.renderingsOf(ctx, e)
	if err != nil {
		return nil, err
	}
	return x.records.Records(ctx, e, renderings)
}

// writeRecords also lists those that can be replayed, if the file has an index.
func (x *exporter) writeRecords(ctx context.Context, file *warcFile, records []captures.ExportRecord) error {
	for _, record := range records {
		offset := file.size
		if err := x.records.Write(ctx, file, record); err != nil {
			return err
		}
		if record.IsFilledIn {
			x.totals.Originals++
		}
		if err := file.list(record, offset); err != nil {
			return err
		}
	}
	return nil
}

// list takes the record that was last written.
func (f *warcFile) list(record captures.ExportRecord, offset int64) error {
	if f.index == nil || !record.Entry.Kind.HasPayload() {
		return nil
	}
	moved := record.Entry
	moved.WARC = f.name
	moved.Offset = offset
	moved.Length = f.size - offset
	moved.Collection = ""
	if record.IsAlias {
		return f.index.addUnsorted(moved)
	}
	return f.index.add(moved)
}
