package charsets

import (
	"bufio"
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Lines reads a text file that a person saved: in UTF-8, Windows-1252 or UTF-16
// with its byte-order mark, and with any kind of line end. It gives UTF-8.
func Lines(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, 1<<20)
	lines.Split(func(data []byte, atEOF bool) (advance int, line []byte, _ error) {
		switch end := bytes.IndexAny(data, "\r\n"); {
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
