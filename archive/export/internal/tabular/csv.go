package tabular

import (
	"bufio"
	"io"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

// Without a byte-order mark, Excel reads the file in the system's code page.
const byteOrderMark = "\uFEFF"

type csvWriter[Row any] struct {
	out  *bufio.Writer
	line []byte
}

// NewCSV writes a file for spreadsheets, in which no text is taken for a formula.
func NewCSV[Row any](w io.Writer) Writer[Row] {
	var names []string
	for field := range reflect.TypeFor[Row]().Fields() {
		names = append(names, field.Tag.Get("json"))
	}
	out := bufio.NewWriterSize(w, bufferSize)
	_, _ = out.WriteString(byteOrderMark + strings.Join(names, ",") + "\n") // the error comes again with the next write
	return &csvWriter[Row]{out: out}
}

func (w *csvWriter[Row]) Write(rows []Row) error {
	for i := range rows {
		row := reflect.ValueOf(&rows[i]).Elem()
		w.line = w.line[:0]
		for column := range row.NumField() {
			w.line = appendValue(w.line, reflect.Indirect(row.Field(column)))
			w.line = append(w.line, ',')
		}
		w.line[len(w.line)-1] = '\n'
		if _, err := w.out.Write(w.line); err != nil {
			return err
		}
	}
	return nil
}

func (w *csvWriter[Row]) Finish() error { return w.out.Flush() }

func appendValue(line []byte, value reflect.Value) []byte {
	switch value.Kind() {
	case reflect.Invalid:
		return line
	case reflect.String:
		return appendText(line, value.String())
	case reflect.Int64:
		return strconv.AppendInt(line, value.Int(), 10)
	case reflect.Float64:
		return strconv.AppendFloat(line, value.Float(), 'f', -1, 64)
	case reflect.Bool:
		return strconv.AppendBool(line, value.Bool())
	default:
		return value.Addr().Interface().(*time.Time).AppendFormat(line, time.RFC3339Nano)
	}
}

// appendText also quotes semicolons and tabs, which encoding/csv would not. LibreOffice
// splits at them by default, and what followed could then be a formula.
func appendText(line []byte, text string) []byte {
	text = printable.Cell(text)
	if !strings.ContainsAny(text, "\",;\t\r\n") {
		return append(line, text...)
	}
	line = append(line, '"')
	line = append(line, strings.ReplaceAll(text, `"`, `""`)...)
	return append(line, '"')
}
