// Package httpmsg reads HTTP/1.x responses at least as leniently as Chromium does,
// and reports what was odd about them.
//
// The fetcher and the archive both use it, so a stored response has the payload that
// was digested when it arrived. A change to how a body is found changes how stored
// records are read.
//
// It is for a client that shares no connection between users. A proxy or a server
// that guessed like this would be open to request smuggling.
package httpmsg

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
)

const (
	// MinBuffer is the smallest buffer that a reader passed to this package may have.
	MinBuffer = 1024

	maxHeadSize = 1 << 20
	// A status line may follow this much white space, and then this much of anything.
	maxLeadingSpace = 512
	maxLeadingJunk  = 4
)

// ErrLongHead means that a head has not ended after 1 MiB.
var ErrLongHead = errors.New("the headers are longer than 1 MiB")

// A Head is the status line and header fields of a response.
type Head struct {
	// Status is from 100 to 999. It is 200 if the response does not state one.
	Status int
	Reason string
	// Header has no control characters but tabs, and at most one Content-Type.
	Header http.Header
	// Length is the number of bytes read. It is 0 if the response is only a body.
	Length   int64
	Oddities Oddities

	isHTTP11 bool
	// endsInLine says that the input ended in the middle of a line.
	endsInLine bool
}

// IsInterim reports whether another response should follow this one.
func (h Head) IsInterim() bool { return h.Status < http.StatusOK }

// ReadHead reads one head, which may be an interim one. It waits for no byte after it.
// The Head is usable even with an error, and has what was read until then.
func ReadHead(in *bufio.Reader) (Head, error) {
	head := Head{Status: http.StatusOK}
	start, found, err := findStatusLine(in)
	if !found {
		head.Header = http.Header{}
		head.Oddities = NoStatusLine
		return head, err
	}
	if start > 0 {
		head.Oddities |= LeadingJunk
		_, _ = in.Discard(start) // it is in the buffer
	}

	text, err := readThroughBlankLine(in)
	head.Length = int64(start + len(text))
	if errors.Is(err, io.EOF) {
		head.Oddities |= UnendedHead
		head.endsInLine = !strings.HasSuffix(text, "\n")
		err = nil
	}
	statusLine, fields, oddities := cutLine(text)
	head.Oddities |= oddities
	head.parseStatusLine(statusLine)
	head.parseFields(fields)
	return head, err
}

// findStatusLine returns the offset of the status line, and consumes nothing.
// It fails if the input ends with nothing that could be a body.
func findStatusLine(in *bufio.Reader) (offset int, found bool, err error) {
	const protocol = "HTTP/"
	spaces := 0
	for ; spaces < maxLeadingSpace; spaces++ {
		seen, err := in.Peek(spaces + 1)
		if err != nil {
			return 0, false, unexpected(err)
		}
		if !isSpace(seen[spaces]) {
			break
		}
	}
	for offset = spaces; offset <= spaces+maxLeadingJunk; offset++ {
		seen, err := in.Peek(offset + len(protocol))
		if errors.Is(err, io.EOF) && !strings.HasPrefix(protocol, string(seen[spaces:])) {
			return 0, false, nil
		}
		if err != nil {
			return 0, false, unexpected(err)
		}
		// The fifth byte tells a status line from a body that begins with a URL.
		next := seen[offset+4]
		if bytes.EqualFold(seen[offset:offset+4], []byte("HTTP")) && (next == '/' || isSpace(next) || isDigit(next)) {
			return offset, true, nil
		}
	}
	return 0, false, nil
}

// readThroughBlankLine returns what it has read even with an error.
func readThroughBlankLine(in *bufio.Reader) (string, error) {
	text := make([]byte, 0, 1024)
	lineStart := 0
	for len(text) <= maxHeadSize {
		piece, err := in.ReadSlice('\n')
		text = append(text, piece...)
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil || isBlank(text[lineStart:]) {
			return string(text), err
		}
		lineStart = len(text)
	}
	return string(text), ErrLongHead
}

func (h *Head) parseStatusLine(line string) {
	line, _ = withoutControls(line)
	version, rest := line, ""
	if end := strings.IndexAny(line, " \t"); end >= 0 {
		version, rest = line[:end], trimSpace(line[end:])
	}
	h.isHTTP11 = version == "HTTP/1.1"
	if !h.isHTTP11 && version != "HTTP/1.0" {
		h.Oddities |= OddVersion
	}

	reason := strings.TrimLeft(rest, "0123456789")
	status, err := strconv.Atoi(rest[:len(rest)-len(reason)])
	if err != nil || status < 100 || status > 999 {
		h.Oddities |= OddStatus
		return
	}
	if reason != "" && reason[0] != ' ' {
		h.Oddities |= OddStatus
	}
	h.Status = status
	h.Reason = trimSpace(reason)
}

func unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }

func isSpace(b byte) bool { return b == ' ' || b == '\t' || b == '\r' || b == '\n' }

func isBlank(line []byte) bool { return len(bytes.TrimLeft(line, "\r\n")) == 0 }
