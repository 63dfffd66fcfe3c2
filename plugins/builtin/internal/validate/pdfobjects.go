package validate

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/content/pdf"
)

// pdfObjects reads each object token by token, and then its stream. pdfcpu passes
// over what it cannot read, so by itself it would miss most damage.
func (c *check) pdfObjects(ctx context.Context, file *pdf.File, headerAt int64) error {
	streams := file.NewStreamCheck(maxInflated)
	source := c.Open()
	in := cursor{bufio.NewReaderSize(source, 1024), source}
	for place := range file.Places() {
		start := min(place.Offset+headerAt, c.Size)
		if _, err := source.Seek(start, io.SeekStart); err != nil {
			return err
		}
		in.Reset(source)
		hasStream, err := pdfObject(in, place.Object)
		if fault, ok := errors.AsType[problem](c.cutOff(err, "it")); ok {
			return malformed(fault.offset, "object %d: %s", place.Object, fault.reason)
		} else if err != nil {
			return err
		}
		if !hasStream {
			continue
		}
		if err := c.skipsIfLimited(streams.Check(ctx, place.Object), "a stream"); err != nil {
			return malformed(start, "%v", err)
		}
	}
	if !streams.Complete() {
		c.skips("streams beyond 512 MiB")
	}
	return nil
}

func pdfObject(in cursor, number int) (hasStream bool, err error) {
	start := in.offset()
	var header [3]string
	for i := range header {
		if header[i], err = pdfToken(in); err != nil {
			return false, err
		}
	}
	if strings.TrimLeft(header[0], "0") != strconv.Itoa(number) || header[2] != "obj" {
		return false, malformed(start, "it does not begin where the cross-reference table says")
	}
	var closers []string
	for len(closers) < 1000 {
		token, err := pdfToken(in)
		switch last := len(closers) - 1; {
		case err != nil:
			return false, err
		case token == "<<" || token == "[":
			closers = append(closers, map[string]string{"<<": ">>", "[": "]"}[token])
		case last >= 0 && token == closers[last]:
			closers = closers[:last]
		case last < 0 && (token == "endobj" || token == "stream"):
			return token == "stream", nil
		case !isPDFValue(token):
			return false, malformed(in.offset()-int64(len(token)), "%.20q cannot stand here", token)
		}
	}
	return false, malformed(start, "it nests too deeply")
}

// A string's token is only its opening bracket.
func isPDFValue(token string) bool {
	switch token {
	case "R", "true", "false", "null", "(", "<":
		return true
	}
	return token[0] == '/' || strings.Trim(token, "0123456789+-.") == ""
}

func isPDFSpace(b byte) bool {
	return b == ' ' || b == '\n' || b == '\r' || b == '\t' || b == '\f' || b == 0
}

func pdfToken(in cursor) (string, error) {
	first, err := skipPDFSpace(in)
	next, _ := in.Peek(1)
	switch {
	case err != nil:
		return "", err
	case (first == '<' || first == '>') && string(next) == string(first):
		return string([]byte{first, first}), in.skip(1)
	case first == '<':
		return "<", skipHexString(in)
	case first == '(':
		return "(", skipLiteralString(in)
	case strings.IndexByte("[]{}>)", first) >= 0:
		return string(first), nil
	}
	for token := []byte{first}; ; {
		b, err := in.ReadByte()
		if err != nil {
			return "", err
		} else if isPDFSpace(b) || strings.IndexByte("()<>[]{}/%", b) >= 0 || len(token) > 4096 {
			return string(token), in.UnreadByte()
		}
		token = append(token, b)
	}
}

// skipPDFSpace returns the first byte of the next token.
func skipPDFSpace(in cursor) (byte, error) {
	for inComment, zeros := false, 0; ; {
		b, err := in.ReadByte()
		// NUL counts as a space, but a run of them is what a lost block leaves.
		if zeros++; b != 0 {
			zeros = 0
		}
		switch inComment = b == '%' || inComment && b != '\n' && b != '\r'; {
		case err != nil:
			return 0, err
		case zeros == 8:
			return 0, malformed(in.offset()-8, "it holds a run of zero bytes")
		case !inComment && !isPDFSpace(b):
			return b, nil
		}
	}
}

func skipHexString(in cursor) error {
	for {
		b, err := skipPDFSpace(in)
		if err != nil || b == '>' {
			return err
		} else if strings.IndexByte("0123456789abcdefABCDEF", b) < 0 {
			return malformed(in.offset()-1, "a hexadecimal string holds 0x%02X", b)
		}
	}
}

func skipLiteralString(in cursor) error {
	for depth := 1; depth > 0; {
		b, err := in.ReadByte()
		switch b {
		case '\\':
			err = in.skip(1)
		case '(':
			depth++
		case ')':
			depth--
		}
		if err != nil {
			return err
		}
	}
	return nil
}
