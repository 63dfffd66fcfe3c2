package httpmsg

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

const (
	maxChunkLine = 16 << 10
	// Framing and trailers may take this much, and so much more for each byte of content.
	// Otherwise a limit on the size of a body would not limit what is received.
	framingAllowance = 256 << 10
	framingPerByte   = 32
)

// ErrBadChunk means that the framing of a chunked body cannot be followed any further.
var ErrBadChunk = errors.New("malformed chunk")

func isCalledChunked(header http.Header) bool {
	for _, codings := range header["Transfer-Encoding"] {
		if strings.Contains(strings.ToLower(codings), "chunked") {
			return true
		}
	}
	return false
}

// A bodyStart is what the first bytes of a body show about its framing. Servers
// and archiving tools both call bodies chunked that are not.
type bodyStart int

const (
	plainStart bodyStart = iota
	chunkedStart
	// cutInSize means that the input ends in what could be the first chunk's size.
	cutInSize
	// cutInChunk means that it ends in a first chunk whose size line is doubtful.
	cutInChunk
)

// inspectStart consumes nothing, and waits only for bytes that a chunked body must have.
func inspectStart(in *bufio.Reader) (bodyStart, error) {
	line, err := peekSizeLine(in)
	size, isSloppy, ok := parseChunkSize(line)
	switch {
	case errors.Is(err, io.EOF) && (ok || len(line) == 0):
		return cutInSize, nil
	case err != nil && !errors.Is(err, io.EOF):
		return plainStart, err
	case !ok:
		return plainStart, nil
	case !isSloppy || bytes.HasSuffix(line, []byte("\r\n")) || size >= int64(MinBuffer-len(line)):
		return chunkedStart, nil
	}
	// A plain text may begin with a number on a line of its own, so see if a chunk ends where it should.
	end := len(line) + int(size)
	seen, err := in.Peek(end + 1)
	switch {
	case errors.Is(err, io.EOF) && size == 0:
		return plainStart, nil
	case errors.Is(err, io.EOF):
		return cutInChunk, nil
	case err == nil && (seen[end] == '\r' || seen[end] == '\n'):
		return chunkedStart, nil
	}
	return plainStart, err
}

// peekSizeLine stops early at a byte that no chunk size has.
func peekSizeLine(in *bufio.Reader) (line []byte, err error) {
	inExtension := false
	for len(line) < MinBuffer {
		line, err = in.Peek(len(line) + 1)
		if err != nil {
			return line, err
		}
		last := line[len(line)-1]
		inExtension = inExtension || last == ';'
		if last == '\n' || !inExtension && strings.IndexByte("0123456789abcdefABCDEF \t\r", last) < 0 {
			break
		}
	}
	return line, nil
}

func parseChunkSize(line []byte) (size int64, isSloppy, ok bool) {
	text, hasCRLF := bytes.CutSuffix(line, []byte("\r\n"))
	text, _, _ = bytes.Cut(text, []byte(";"))
	digits := bytes.TrimRight(text, " \t\r\n")
	parsed, err := strconv.ParseUint(string(digits), 16, 63)
	return int64(parsed), !hasCRLF || len(digits) < len(text), err == nil
}

// A chunkReader removes chunk framing, and passes over trailers.
type chunkReader struct {
	in *bufio.Reader
	// remaining is what is left of the current chunk's data.
	remaining        int64
	content, framing int64
	oddities         Oddities
	err              error
}

func (c *chunkReader) Read(p []byte) (int, error) {
	if c.err == nil && c.remaining == 0 {
		c.err = c.nextChunk()
	}
	if c.err != nil {
		return 0, c.err
	}
	n, err := c.in.Read(p[:min(int64(len(p)), c.remaining)])
	c.remaining -= int64(n)
	c.content += int64(n)
	c.err = unexpected(err)
	return n, c.err
}

// nextChunk returns io.EOF after the last one.
func (c *chunkReader) nextChunk() error {
	if c.content > 0 {
		line, err := c.readLine()
		if err != nil {
			return unexpected(err)
		}
		if !isBlank(line) {
			return fmt.Errorf("%w: it is longer than its stated size", ErrBadChunk)
		}
		if len(line) != len("\r\n") {
			c.oddities |= SloppyChunks
		}
	}
	line, err := c.readLine()
	for err == nil && isBlank(line) {
		c.oddities |= SloppyChunks
		line, err = c.readLine()
	}
	if err != nil {
		return unexpected(err)
	}
	size, isSloppy, ok := parseChunkSize(line)
	if !ok {
		return fmt.Errorf("%w: its size is not a number", ErrBadChunk)
	}
	if isSloppy {
		c.oddities |= SloppyChunks
	}
	if size == 0 {
		return c.skipTrailers()
	}
	c.remaining = size
	return nil
}

func (c *chunkReader) skipTrailers() error {
	for {
		line, err := c.readLine()
		if errors.Is(err, io.EOF) {
			c.oddities |= UnendedChunks
		}
		if err != nil {
			return err
		}
		if isBlank(line) {
			return io.EOF
		}
	}
}

// readLine returns a line with its end, which is valid until the next read.
func (c *chunkReader) readLine() ([]byte, error) {
	line, err := c.in.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		line = bytes.Clone(line)
	}
	for errors.Is(err, bufio.ErrBufferFull) && len(line) <= maxChunkLine {
		var more []byte
		more, err = c.in.ReadSlice('\n')
		line = append(line, more...)
	}
	c.framing += int64(len(line))
	if len(line) > maxChunkLine || c.framing > framingAllowance+framingPerByte*c.content {
		return nil, fmt.Errorf("%w: its framing is too long", ErrBadChunk)
	}
	return line, err
}
