package charsets

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const longestLine = 1 << 20

var errLongLine = errors.New("a line is longer than 1 MiB; check that this is the right file, and that it is text")

// Lines reads a text file that a person saved: in UTF-8, Windows-1252 or UTF-16
// with its byte-order mark, and with any kind of line end. It gives UTF-8.
func Lines(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, 2*longestLine)
	lines.Split(func(data []byte, atEOF bool) (advance int, line []byte, _ error) {
		switch end := bytes.IndexAny(data, "\r\n"); {
		case end > longestLine || end < 0 && len(data) > longestLine:
			return 0, nil, errLongLine
		case end >= 0 && bytes.HasPrefix(data[end:], []byte("\r\n")):
			advance, line = end+2, data[:end]
		case end >= 0 && (end+1 < len(data) || atEOF):
			advance, line = end+1, data[:end]
		case atEOF && len(data) > 0:
			advance, line = len(data), data
		}
		if !utf8.Valid(line) {
			line = Decode(line, "windows-1252")
		}
		return advance, line, nil
	})
	return lines
}

// RequireUTF8 is for a file that another program will read, and would misread if it were in UTF-16 or had only CR for line ends.
func RequireUTF8(name string, text []byte) error {
	switch {
	case Choose(text, "", UTF8) != UTF8 || bytes.IndexByte(text, 0) >= 0:
		return fmt.Errorf("%s is in UTF-16, or is not text; save it as UTF-8", name)
	case bytes.Count(text, []byte("\r")) > 1 && !bytes.Contains(text, []byte("\n")):
		return fmt.Errorf("%s ends its lines with CR alone; save it with the line ends of Unix or Windows", name)
	}
	return nil
}
