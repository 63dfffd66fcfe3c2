package validate

import (
	"bytes"
	"context"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
	"github.com/sheaf-archive/sheaf/internal/content/format"
)

func (c *check) text(context.Context) error {
	if name := charsets.Of(c.ContentType); name != "" && name != charsets.UTF8 {
		c.skips("text in " + name)
		return nil
	}
	if served := format.Essence(c.ContentType); served != format.Plain {
		c.isUndecided = true
		c.skips("the syntax of " + served)
	}
	return c.utf8()
}

func (c *check) utf8() error {
	c.checks("that every byte sequence is UTF-8", "that there is no NUL")
	hasNUL := false
	for in := c.cursor(); in.offset() < c.Size; {
		text, err := in.Peek(in.Size())
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		} else if in.offset()+int64(len(text)) < c.Size {
			text = charsets.WholeRunes(text)
		}
		if at := bytes.IndexByte(text, 0); at >= 0 && !hasNUL {
			hasNUL = true
			c.invalid(in.offset()+int64(at), "a NUL byte, which text does not have")
		}
		if !utf8.Valid(text) {
			at := firstInvalid(text)
			return malformed(in.offset()+int64(at), "the byte 0x%02X does not begin a whole UTF-8 character", text[at])
		}
		if err := in.skip(len(text)); err != nil {
			return err
		}
	}
	return nil
}

func firstInvalid(text []byte) (at int) {
	for {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size <= 1 {
			return at
		}
		at += size
	}
}
