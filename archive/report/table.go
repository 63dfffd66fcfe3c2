package report

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

// A table is a report before it has a format.
type table struct {
	Name, About string
	Columns     []string
	// single says that it has exactly one row, best read downwards.
	single bool
	// onRequest keeps it out of All, and ofArchive says that it needs no harvest.
	onRequest, ofArchive bool
	// ofFiles says that it is about the captures of a collection, and not about a harvest's log.
	ofFiles bool
	// namesClosed keeps the rows that name closed URLs.
	namesClosed bool
	// isList says that its rows are lines of the log, which a request may narrow.
	isList bool
	// reading, if not nil, is another order of the columns of a single row.
	reading []string
	// charted, if not 0, is the column to draw against the first.
	charted int
	// barLabel, if not nil, names a row's bar in place of the first column.
	barLabel func(row []cell) cell
	rows     func(context.Context) rows
}

// forPeople puts the columns of a table in the order of reading, less those that most harvests have nothing for.
func (t *table) forPeople(ctx context.Context) error {
	if t.reading == nil {
		return nil
	}
	var columns []string
	var cells []cell
	for row, err := range t.rows(ctx) {
		if err != nil {
			return err
		}
		for _, column := range t.reading {
			c := row[slices.Index(t.Columns, column)]
			if c.IsNumber() && c.number != 0 || c.text != "" || !slices.Contains([]string{"of", "counted", "variants", "variants_reached"}, column) {
				columns = append(columns, column)
				cells = append(cells, c)
			}
		}
	}
	t.Columns = columns
	t.rows = func(context.Context) rows { return listed([][]cell{cells}, nil) }
	return nil
}

type rows = iter.Seq2[[]cell, error]

type cellKind int

const (
	textCell cellKind = iota
	numberCell
	sizeCell
	timeCell
	// A decimalCell has its number in tenths.
	decimalCell
)

type cell struct {
	kind   cellKind
	text   string
	number int64
	link   link
}

func text[T ~string](s T) cell       { return cell{text: string(s)} }
func number[T int | int64](n T) cell { return cell{kind: numberCell, number: int64(n)} }
func size(n int64) cell              { return cell{kind: sizeCell, number: n} }

func ratio(a, b int64) cell          { return cell{kind: decimalCell, number: mean(10*a, b)} }
func percent(part, whole int64) cell { return ratio(100*part, whole) }

func moment(t time.Time) cell {
	if t.IsZero() {
		return cell{}
	}
	return cell{kind: timeCell, text: t.UTC().Format("2006-01-02T15:04:05.000Z"), number: t.Unix()}
}

// IsNumber is for the page's template.
func (c cell) IsNumber() bool {
	return c.kind == numberCell || c.kind == sizeCell || c.kind == decimalCell
}

// digits is a number for a program.
func (c cell) digits() string {
	if c.kind == decimalCell {
		return strconv.FormatFloat(float64(c.number)/10, 'f', 1, 64)
	}
	return strconv.FormatInt(c.number, 10)
}

// String is the cell for a person.
func (c cell) String() string {
	switch c.kind {
	case sizeCell:
		return bytesize.Format(c.number)
	case numberCell, decimalCell:
		return c.digits()
	case timeCell:
		return time.Unix(c.number, 0).UTC().Format("2006-01-02 15:04:05 UTC")
	default:
		return printable.Line(c.text)
	}
}

// each makes a row of each value, unless row returns none. An error ends the rows.
func each[T any](values iter.Seq2[T, error], row func(T) ([]cell, error)) rows {
	return func(yield func([]cell, error) bool) {
		for value, err := range values {
			var cells []cell
			if err == nil {
				cells, err = row(value)
			}
			if (cells != nil || err != nil) && !yield(cells, err) || err != nil {
				return
			}
		}
	}
}

// listed yields rows that are at hand, or else the error.
func listed(all [][]cell, err error) rows {
	return func(yield func([]cell, error) bool) {
		if err != nil {
			yield(nil, err)
			return
		}
		for _, row := range all {
			if !yield(row, nil) {
				return
			}
		}
	}
}
