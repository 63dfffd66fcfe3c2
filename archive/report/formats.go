package report

import (
	"bufio"
	"cmp"
	"context"
	"encoding/csv"
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"

	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

// A bufio.Writer keeps its first error for Flush, so the writes here are unchecked.

// Text is aligned in blocks of so many rows, which bounds its memory.
const alignedRows = 1000

func writeText(ctx context.Context, w *bufio.Writer, tables []table) error {
	for _, t := range tables {
		if len(tables) > 1 {
			fmt.Fprintf(w, "\n%s: %s\n\n", t.Name, t.About)
		}
		aligned, count := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0), 0
		if !t.single {
			fmt.Fprintln(aligned, strings.ToUpper(strings.Join(t.Columns, "\t")))
		}
		for row, err := range t.rows(ctx) {
			if err != nil {
				return err
			}
			cells := make([]string, len(row))
			for i, c := range row {
				if cells[i] = cmp.Or(c.String(), "-"); t.single {
					fmt.Fprintf(aligned, "%s\t%s\n", label(t.Columns[i]), cells[i])
				}
			}
			if !t.single {
				fmt.Fprintln(aligned, strings.Join(cells, "\t"))
			}
			if count++; count%alignedRows == 0 {
				_ = aligned.Flush()
			}
		}
		_ = aligned.Flush()
	}
	return nil
}

func label(column string) string {
	if column == "received" {
		return "received in bodies" // the summary's figure has the headers too
	}
	return strings.NewReplacer("_", " ", "url", "URL", "mime", "MIME type", "tld", "TLD", "puid", "PUID", "robots_txt", "robots.txt").Replace(column)
}

func writeCSV(ctx context.Context, w *bufio.Writer, t table) error {
	out := csv.NewWriter(w)
	defer out.Flush()
	_ = out.Write(t.Columns)
	for row, err := range t.rows(ctx) {
		if err != nil {
			return err
		}
		fields := make([]string, len(row))
		for i, c := range row {
			if fields[i] = c.digits(); !c.IsNumber() {
				fields[i] = printable.Cell(printable.Line(c.text))
			}
		}
		if err := out.Write(fields); err != nil {
			return err
		}
	}
	return nil
}

// writeJSON gives a table as an array of objects, and several as an object of those.
func writeJSON(ctx context.Context, w *bufio.Writer, tables []table) error {
	for i, t := range tables {
		if len(tables) > 1 {
			fmt.Fprintf(w, "%s%s: ", separator(i, "{", ",\n"), quoted(t.Name))
		}
		if err := writeJSONTable(ctx, w, t); err != nil {
			return err
		}
	}
	fmt.Fprintln(w, separator(len(tables)-1, "", "}"))
	return nil
}

func writeJSONTable(ctx context.Context, w *bufio.Writer, t table) error {
	open, end, count := "[", "\n]", 0
	if t.single {
		open, end = "", ""
	}
	fmt.Fprint(w, open)
	for row, err := range t.rows(ctx) {
		if err != nil {
			return err
		}
		if !t.single {
			fmt.Fprint(w, separator(count, "\n", ",\n"))
		}
		for i, c := range row {
			value := c.digits()
			if !c.IsNumber() {
				value = quoted(c.text)
			}
			fmt.Fprintf(w, "%s%s: %s", separator(i, "{", ", "), quoted(t.Columns[i]), value)
		}
		fmt.Fprint(w, "}")
		count++
	}
	fmt.Fprint(w, end)
	return nil
}

func separator(index int, first, later string) string {
	if index == 0 {
		return first
	}
	return later
}

// quoted is a JSON string. encoding/json would leave bare the controls above
// ASCII, which some terminals obey.
func quoted(text string) string {
	var out strings.Builder
	for _, c := range text {
		switch {
		case c == '"' || c == '\\':
			out.WriteString(`\` + string(c))
		case unicode.IsGraphic(c):
			out.WriteRune(c)
		default:
			for _, unit := range utf16.AppendRune(nil, c) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		}
	}
	return `"` + out.String() + `"`
}
