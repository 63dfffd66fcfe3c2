package export

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/export/internal/tabular"
	"github.com/sheaf-archive/sheaf/archive/internal/extract"
	"github.com/sheaf-archive/sheaf/archive/internal/survey"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/store/database"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A Table is what [CSV], [JSONLines] and [Parquet] write. The manual's page on tables has the columns.
type Table string

// The tables. The zero value is TableCaptures.
const (
	// TableCaptures has a row for each capture, with its main metadata.
	TableCaptures Table = "captures"
	// TableLinks has a row for each link in each capture of an HTML page.
	TableLinks Table = "links"
	// TableText has a row for each capture of a page or a document.
	TableText Table = "text"
)

// Validate says what is wrong with a table's name.
func (t Table) Validate() error {
	if slices.Contains([]Table{"", TableCaptures, TableLinks, TableText}, t) {
		return nil
	}
	return fmt.Errorf("there is no table %q; use captures, links or text", string(t))
}

type tableFormat int

const (
	formatCSV tableFormat = iota
	formatJSONLines
	formatParquet
)

// CSV writes the options' Table for a spreadsheet: in UTF-8 with a byte-order mark, and
// with an apostrophe before any text that would be taken for a formula.
func CSV(ctx context.Context, w io.Writer, a *archive.Archive, options Options) (Exported, error) {
	return writeTable(ctx, w, a, options, formatCSV)
}

// JSONLines writes the options' Table as an object on each line.
func JSONLines(ctx context.Context, w io.Writer, a *archive.Archive, options Options) (Exported, error) {
	return writeTable(ctx, w, a, options, formatJSONLines)
}

// Parquet writes the options' Table with typed columns.
func Parquet(ctx context.Context, w io.Writer, a *archive.Archive, options Options) (Exported, error) {
	return writeTable(ctx, w, a, options, formatParquet)
}

// A capture may have a megabyte of text, so few are read at a time.
const documentsInBatch = 16

func writeTable(ctx context.Context, w io.Writer, a *archive.Archive, options Options, format tableFormat) (Exported, error) {
	if err := options.Table.Validate(); err != nil {
		return Exported{}, err
	}
	extractor := extract.New(a)
	defer extractor.Close()
	return run(ctx, a, options, func(x *exporter) error {
		documents := documentReader{exporter: x, extractor: extractor}
		byURL := survey.ByURL(x.reader(), x.Selection, documentsInBatch)
		switch options.Table {
		case TableLinks:
			return writeRows(ctx, x, newWriter[linkRow](w, format), byURL, documents.linkRows)
		case TableText:
			return writeRows(ctx, x, newWriter[textRow](w, format), byURL, documents.textRows)
		default:
			return writeRows(ctx, x, newWriter[captureRow](w, format), survey.InAnyOrder(x.reader(), x.Selection), x.captureRows)
		}
	})
}

func newWriter[Row any](w io.Writer, format tableFormat) tabular.Writer[Row] {
	switch format {
	case formatCSV:
		return tabular.NewCSV[Row](w)
	case formatJSONLines:
		return tabular.NewJSONLines[Row](w)
	default:
		return tabular.NewParquet[Row](w, "text")
	}
}

// A tablePart is what became of one batch of captures.
type tablePart[Row any] struct {
	rows []Row
	// outcomes has one for each open capture.
	outcomes            []outcome
	closed, closedLinks int
}

// An outcome has the fault for which a capture has no rows, if it has one.
type outcome struct {
	entry archive.Entry
	fault error
}

// A rowMaker is given open captures. It is called from several goroutines at once.
type rowMaker[Row any] func(context.Context, []captures.Summary) (tablePart[Row], error)

func writeRows[Row any](ctx context.Context, x *exporter, out tabular.Writer[Row], pages survey.Pages, makeRows rowMaker[Row]) error {
	total, err := x.total(ctx)
	if err != nil {
		return err
	}
	ofOpen := func(ctx context.Context, batch []captures.Summary) (tablePart[Row], error) {
		existing := slices.DeleteFunc(batch, func(s captures.Summary) bool { return !x.existed(s.Entry) })
		open := slices.DeleteFunc(existing, func(s captures.Summary) bool { return x.isClosed(s.Entry) })
		part, err := makeRows(ctx, open)
		part.closed = len(existing) - len(open)
		return part, err
	}
	var done int
	for part, err := range survey.Batches(ctx, pages, ofOpen) {
		if err != nil {
			return err
		}
		if err := out.Write(part.rows); err != nil {
			return err
		}
		x.totals.Rows += len(part.rows)
		x.totals.Closed += part.closed
		x.totals.ClosedLinks += part.closedLinks
		for _, o := range part.outcomes {
			if err := x.count(o.entry, o.fault); err != nil {
				return err
			}
		}
		done += part.closed + len(part.outcomes)
		if x.Progress != nil {
			x.Progress(done, total)
		}
	}
	if err := x.checkAtEnd(ctx); err != nil {
		return err
	}
	return out.Finish()
}

// hostOf returns a URL's host name, without any port.
func hostOf(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		u, err = weburl.Parse(address) // it is slower, but takes all that browsers do
	}
	if err != nil {
		return ""
	}
	return validText(strings.ToLower(u.Hostname()))
}

// validText escapes the bytes for which readers of Parquet refuse a whole file.
func validText(text string) string { return database.Storable(text) }

func optionalText(text string) *string { return optional(validText(text)) }

// optional returns nil for a zero value, which is a null in the table.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return new(value)
}
