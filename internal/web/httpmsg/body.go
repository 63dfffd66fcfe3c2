package httpmsg

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// A Body reads the body of a response from a connection, without chunk framing.
// It consumes nothing beyond the body's end. Once broken, it stays broken.
type Body struct {
	// Length is what the head announces, or -1.
	Length int64

	in *bufio.Reader
	// remaining is -1 if the body lasts until the connection is closed.
	remaining int64
	// mayBeChunked holds until the body's first bytes have been seen.
	mayBeChunked bool
	chunks       *chunkReader
	keepAlive    bool
	oddities     Oddities
	err          error
}

// NewBody returns the body that follows a head, in answer to a method.
func NewBody(in *bufio.Reader, head Head, method string) *Body {
	b := &Body{in: in, keepAlive: head.keepsAlive(), oddities: head.Oddities}
	length, oddities := contentLength(head.Header)
	b.oddities |= oddities
	b.remaining = length
	b.mayBeChunked = isCalledChunked(head.Header)
	if codings := head.Header["Transfer-Encoding"]; codings != nil {
		if len(codings) > 1 || !strings.EqualFold(codings[0], "chunked") || !head.isHTTP11 {
			b.oddities |= OddTransferEncoding
		}
	}

	switch {
	case head.endsInLine:
		b.err = io.ErrUnexpectedEOF
	case method == http.MethodHead || !head.allowsBody():
		b.err = io.EOF
	case head.Oddities.Has(UnendedHead):
		// A redirect or an error has said all that matters. A page has lost its content.
		b.err = io.EOF
		if head.Status/100 == 2 && length != 0 {
			b.err = io.ErrUnexpectedEOF
		}
	case b.mayBeChunked:
		b.Length = -1
	case length == 0:
		b.err = io.EOF
	default:
		b.Length = length
	}
	return b
}

func (h Head) allowsBody() bool {
	return h.Status != http.StatusNoContent && h.Status != http.StatusResetContent && h.Status != http.StatusNotModified
}

func (h Head) keepsAlive() bool {
	options := h.Header["Connection"]
	if httpguts.HeaderValuesContainsToken(options, "close") {
		return false
	}
	return h.isHTTP11 || httpguts.HeaderValuesContainsToken(options, "keep-alive")
}

// contentLength returns -1 unless all values are the same number.
func contentLength(header http.Header) (length int64, oddities Oddities) {
	length = -1
	for _, field := range header["Content-Length"] {
		for value := range strings.SplitSeq(field, ",") {
			stated, err := strconv.ParseUint(trimSpace(value), 10, 63)
			switch {
			case err != nil:
				return -1, InvalidLength
			case length < 0:
				length = int64(stated)
			case length != int64(stated):
				return -1, ConflictingLengths
			default:
				oddities = RepeatedLength
			}
		}
	}
	return length, oddities
}

func (b *Body) Read(p []byte) (n int, err error) {
	if b.err == nil && b.mayBeChunked {
		b.err = b.chooseFraming()
	}
	if b.err != nil {
		return 0, b.err
	}
	switch {
	case b.chunks != nil:
		n, b.err = b.chunks.Read(p)
	case b.remaining < 0:
		n, b.err = b.in.Read(p)
	default:
		n, b.err = b.readCounted(p)
	}
	return n, b.err
}

func (b *Body) chooseFraming() error {
	b.mayBeChunked = false
	start, err := inspectStart(b.in)
	if err != nil {
		return err
	}
	switch start {
	case chunkedStart, cutInChunk:
		b.chunks = &chunkReader{in: b.in}
		if b.remaining >= 0 {
			b.oddities |= LengthWithChunks
		}
	case plainStart:
		b.oddities |= NotChunked
	case cutInSize:
		if b.remaining < 0 {
			b.remaining = int64(b.in.Buffered()) + 1 // so that it counts as cut off
		}
	}
	return nil
}

func (b *Body) readCounted(p []byte) (int, error) {
	if b.remaining == 0 {
		return 0, io.EOF
	}
	n, err := b.in.Read(p[:min(int64(len(p)), b.remaining)])
	b.remaining -= int64(n)
	if b.remaining == 0 && err == nil {
		return n, io.EOF
	}
	return n, unexpected(err)
}

// Ended reports whether the body has been read to its end. An empty one may have from the start.
func (b *Body) Ended() bool { return errors.Is(b.err, io.EOF) }

// Oddities returns those of the head, and of the body as far as it has been read.
func (b *Body) Oddities() Oddities {
	if b.chunks != nil {
		return b.oddities | b.chunks.oddities
	}
	return b.oddities
}

// HasUnknownEnd reports whether the server's framing was unusable. Such a server
// may think that it has marked the end, and keep the connection open.
func (b *Body) HasUnknownEnd() bool {
	lastsUntilClose := b.remaining < 0 && b.chunks == nil && !b.mayBeChunked
	mayStayOpen := b.keepAlive || b.oddities.Has(NoStatusLine)
	return lastsUntilClose && mayStayOpen && b.oddities.Has(NoStatusLine|InvalidLength|ConflictingLengths|NotChunked|NoColon|InvalidName)
}

// AllowsReuse reports whether the connection can carry another request. After an
// odd response, the server may disagree about where that ended.
func (b *Body) AllowsReuse() bool {
	wasFramed := b.Length >= 0 || b.chunks != nil
	return b.Ended() && wasFramed && b.keepAlive && b.Oddities()&^(NonASCII|RepeatedType) == 0
}

// Dechunk returns a stored body without chunk framing, if it is called chunked and
// begins so. A stored body ends with its input, whatever Content-Length says.
// isPartial says that it is known to lack its end.
func Dechunk(in *bufio.Reader, header http.Header, isPartial bool) (_ io.Reader, isChunked bool) {
	if !isCalledChunked(header) {
		return in, false
	}
	start, _ := inspectStart(in) // an error comes again with the body
	if start == chunkedStart || start == cutInChunk && isPartial {
		return &chunkReader{in: in}, true
	}
	return in, false
}

// LeftInChunk returns how much data the current chunk still has, in a chunked body from Dechunk.
func LeftInChunk(body io.Reader) int64 { return body.(*chunkReader).remaining }

// ResumeChunks goes on with a chunked body after offset bytes of its data, where LeftInChunk gave left.
func ResumeChunks(in *bufio.Reader, offset, left int64) io.Reader {
	return &chunkReader{in: in, content: offset, remaining: left}
}
