package seeds

import (
	"bufio"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
)

// Line is a line of a list that should have held a seed.
type Line struct {
	Number int
	Seed
	// Fault, if not nil, is why Text is unusable.
	Fault error
	Text  string
}

// How many lines a list's layout is judged by, and a quoted cell may span.
const (
	sampleLines = 200
	cellLines   = 20
)

type numbered struct {
	number int
	text   string
}

// Read yields the seeds of a text, CSV, TSV or DNS zone file, and its unusable lines. It
// passes over comments, titles and headers. An error ends it.
func Read(r io.Reader) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		in := &input{lines: charsets.Lines(r)}
		in.fill(sampleLines)
		if len(in.ahead) > 0 && strings.ContainsAny(in.ahead[0].text, "\x00\x03") {
			yield(Line{}, errors.New("it is not a text file; save it as CSV or as UTF-8 text"))
			return
		}
		read := in.readList
		if isZone(in.ahead) {
			read = (&zone{in: in}).read
		}
		if read(func(line Line) bool { return yield(line, nil) }) && in.lines.Err() != nil {
			yield(Line{}, fmt.Errorf("line %d: %w", in.read+1, in.lines.Err()))
		}
	}
}

// ReadFile is Read with the file's name in its errors.
func ReadFile(file string) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		in, err := os.Open(file)
		if err != nil {
			yield(Line{}, err)
			return
		}
		defer in.Close()
		for line, err := range Read(in) {
			if err != nil {
				err = fmt.Errorf("%s: %w", file, err)
			}
			if !yield(line, err) {
				return
			}
		}
	}
}

// readList returns false if yield does.
func (in *input) readList(yield func(Line) bool) bool {
	layout := layoutOf(in.ahead)
	for in.fill(1); len(in.ahead) > 0; in.fill(1) {
		line := Line{Number: in.ahead[0].number}
		if line.Text = layout.take(in); line.Number <= layout.headerLine || line.Text == "" {
			continue
		}
		line.Seed, line.Fault = Parse(line.Text)
		if line.Text = Printable(line.Text); !yield(line) {
			return false
		}
	}
	return true
}

// input has the next few lines that are neither blank nor comments.
type input struct {
	lines *bufio.Scanner
	read  int
	ahead []numbered
}

func (in *input) fill(lines int) {
	for len(in.ahead) < lines && in.lines.Scan() {
		in.read++
		text := strings.Trim(in.lines.Text(), padding+",;")
		isHeader := strings.HasPrefix(text, "#,") || strings.HasPrefix(text, "#;") || strings.HasPrefix(text, "#\t") // a column of row numbers
		// A zone's comments can fill more lines than a sample has.
		isZoneComment := strings.HasPrefix(in.lines.Text(), "; ") && !strings.Contains(text, ";") && !looksLikeURL(text)
		if text != "" && (text[0] != '#' || isHeader) && !isZoneComment && !strings.HasPrefix(text, "// ") && !strings.HasPrefix(text, "sep=") {
			in.ahead = append(in.ahead, numbered{in.read, in.lines.Text()})
		}
	}
}

// take removes the next row from in, and returns the text of its seed.
func (l layout) take(in *input) string {
	row, span := in.ahead[0].text, 1
	if l.delimiter == 0 {
		in.ahead = in.ahead[1:]
		return inProse(row)
	}
	// A quoted cell may go on over lines, but a stray quote must not swallow them.
	for joined, lines := row, 1; lines <= cellLines; lines++ {
		if cells(joined, l.delimiter, false) != nil {
			row, span = joined, lines
			break
		}
		if in.fill(lines + 1); len(in.ahead) <= lines {
			break
		}
		joined += "\n" + in.ahead[lines].text
	}
	in.ahead = in.ahead[span:]
	all := cells(row, l.delimiter, true)
	if l.column < len(all) && looksLikeURL(all[l.column]) {
		return all[l.column]
	}
	// A delimiter in an unquoted title moves the columns.
	if i := slices.IndexFunc(all, hasScheme.MatchString); i >= 0 && len(all) != l.width {
		return all[i]
	}
	if l.column < len(all) {
		return cmp.Or(all[l.column], row)
	}
	return row
}

// cells returns nil if the row's quotes are wrong and it is not to be lenient.
func cells(row string, delimiter rune, lenient bool) []string {
	all := strings.Split(row, string(delimiter))
	if strings.Contains(row, `"`) {
		reader := csv.NewReader(strings.NewReader(row))
		reader.Comma, reader.TrimLeadingSpace = delimiter, delimiter != '\t'
		if parsed, err := reader.Read(); err == nil {
			all = parsed
		} else if !lenient && !errors.Is(err, csv.ErrBareQuote) {
			return nil
		}
	}
	for i, cell := range all {
		all[i] = strings.Trim(cell, padding)
	}
	return all
}

// inProse finds the URL in a line that may also have a title or a comment.
func inProse(line string) string {
	line, _, _ = strings.Cut(strings.Join(strings.Fields(line), " "), " #")
	words := strings.Fields(line)
	i := slices.IndexFunc(words, func(word string) bool { return hasScheme.MatchString(strings.Trim(word, padding)) })
	if i < 0 {
		if i = 0; len(words) == 0 || !looksLikeURL(strings.TrimRight(words[0], ",;")) {
			return line
		}
	}
	// A file's name may have spaces.
	if last := words[len(words)-1]; strings.Count(words[i], "/") > 2 && path.Ext(words[i]) == "" && !strings.HasSuffix(words[i], "/") &&
		slices.Contains([]string{".html", ".htm", ".pdf", ".doc", ".docx", ".php"}, strings.ToLower(path.Ext(last))) {
		return strings.Join(words[i:], " ")
	}
	return strings.TrimRight(words[i], ",;")
}
