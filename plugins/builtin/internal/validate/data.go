package validate

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
	"github.com/sheaf-archive/sheaf/internal/content/memory"
)

const byteOrderMark = "\uFEFF"

func (c *check) json(context.Context) error {
	const parserMemory = 256 << 10
	if err := c.meter.Charge(c.Size + parserMemory); err != nil {
		c.isUndecided = true
		return c.skipsIfLimited(err, "the syntax of JSON")
	}
	if err := c.utf8(); err != nil {
		return err
	}
	content := make([]byte, c.Size)
	if _, err := io.ReadFull(c.Open(), content); err != nil {
		return err
	}
	text, hasMark := bytes.CutPrefix(content, []byte(byteOrderMark))
	if hasMark {
		c.invalid(0, "JSON must not begin with a byte order mark")
	}
	var fault *json.SyntaxError
	if !json.Valid(text) {
		fault, _ = errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(struct{})))
	}
	if fault != nil && strings.Contains(fault.Error(), "exceeded max depth") {
		c.isUndecided = true
		c.skips("JSON that nests over 10,000 deep")
		return nil
	}
	c.checks("JSON syntax, as in RFC 8259")
	c.skips("any schema")
	switch {
	case fault == nil:
		return nil
	case strings.HasPrefix(fault.Error(), "unexpected end"):
		return malformed(c.Size, "the file is cut off before its value ends")
	}
	return malformed(int64(len(content)-len(text))+fault.Offset-1, "%v", fault)
}

func (c *check) csv(context.Context) error {
	switch name := charsets.Of(c.ContentType); {
	case strings.HasPrefix(c.found.Encoding, "utf-16"):
		c.skips("CSV in UTF-16")
		return nil
	case name != "" && name != charsets.UTF8:
		c.skips("the encoding " + name)
	default:
		if err := c.utf8(); err != nil {
			return err
		}
	}
	c.checks("quoting, as in RFC 4180", "that all rows have the same number of fields")
	in := c.cursor()
	head, _ := in.Peek(in.Size()) // the next read reports any error
	skipped := int64(len(head) - len(bytes.TrimPrefix(head, []byte(byteOrderMark))))
	source := &rowLimiter{Reader: io.NewSectionReader(c.Content, skipped, c.Size-skipped), meter: c.meter}
	rows := csv.NewReader(source)
	rows.Comma, rows.ReuseRecord = separatorOf(head), true
	for {
		offset := skipped + rows.InputOffset()
		source.inRow = 0
		row, err := rows.Read()
		fault, isFault := errors.AsType[*csv.ParseError](err)
		switch {
		case c.meter.Refused():
			c.isUndecided = true
			return c.skipsIfLimited(memory.ErrLimit, restFrom(offset))
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, csv.ErrFieldCount):
			c.invalid(offset, "line %d has %d fields, and the first has %d", fault.StartLine, len(row), rows.FieldsPerRecord)
		case isFault:
			return malformed(offset, "%v", fault)
		case err != nil:
			return err
		}
	}
}

// separatorOf allows for the semicolons that spreadsheets write where a comma marks decimals.
func separatorOf(head []byte) rune {
	isQuoted, counts := false, map[byte]int{}
	for _, c := range head {
		if c == '\n' && !isQuoted {
			break
		}
		isQuoted = isQuoted != (c == '"')
		if !isQuoted {
			counts[c]++
		}
	}
	separator := byte(',')
	for _, other := range []byte(";\t") {
		if counts[other] > counts[separator] {
			separator = other
		}
	}
	return rune(separator)
}

// A rowLimiter stops encoding/csv, which holds a row whole.
type rowLimiter struct {
	io.Reader
	meter *memory.Meter
	inRow int64
}

func (r *rowLimiter) Read(p []byte) (int, error) {
	const memoryPerByte = 96 // of a row of nothing but separators
	n, err := r.Reader.Read(p)
	r.inRow += int64(n)
	if refusal := r.meter.Fits(memoryPerByte * r.inRow); refusal != nil {
		return 0, refusal
	}
	return n, err
}
