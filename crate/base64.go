package crate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/segmentio/asm/base64"
)

// ErrBadBase64 means that an inline resource cannot be decoded.
var ErrBadBase64 = errors.New("the resource is not valid base64")

// How much is encoded at a time: a multiple of 3 that stays in the CPU's cache.
const encodeBlock = 48 << 10

// base64Writer encodes what is written to it. After an error it writes nothing.
type base64Writer struct {
	to      io.Writer
	carry   []byte // at most 2 bytes that wait for a third
	scratch []byte
	written int64
	err     error
}

func (b *base64Writer) Write(p []byte) (int, error) {
	total := len(p)
	for len(b.carry) > 0 && len(p) > 0 {
		if b.carry, p = append(b.carry, p[0]), p[1:]; len(b.carry) == 3 {
			b.finish()
		}
	}
	for len(p) >= 3 {
		n := min(len(p)-len(p)%3, encodeBlock)
		b.encode(p[:n])
		p = p[n:]
	}
	b.carry = append(b.carry, p...)
	return total, b.err
}

func (b *base64Writer) finish() {
	b.encode(b.carry)
	b.carry = b.carry[:0]
}

func (b *base64Writer) encode(p []byte) {
	size := base64.StdEncoding.EncodedLen(len(p))
	encoded := b.space(size)[:size]
	base64.StdEncoding.Encode(encoded, p)
	b.raw(encoded)
}

// space lends the free part of a bufio.Writer where it can, which saves a copy.
func (b *base64Writer) space(size int) []byte {
	if buffered, ok := b.to.(interface {
		AvailableBuffer() []byte
		Flush() error
		Size() int
	}); ok && b.err == nil && buffered.Size() >= size {
		if cap(buffered.AvailableBuffer()) < size {
			b.err = buffered.Flush()
		}
		if b.err == nil {
			return buffered.AvailableBuffer()
		}
	}
	b.scratch = slices.Grow(b.scratch, size)
	return b.scratch
}

func (b *base64Writer) raw(p []byte) {
	if b.err == nil {
		var n int
		n, b.err = b.to.Write(p)
		b.written += int64(n)
	}
}

// base64Decoder decodes XML character data that arrives in pieces. Other
// writers wrap their lines, some with a character reference such as &#13;.
type base64Decoder struct {
	to        io.Writer
	symbols   []byte // not yet decoded
	reference []byte // an unfinished character reference
	padded    bool
	wrapped   bool
	decoded   []byte
}

// write decodes the middle of unwrapped text where it lies.
func (d *base64Decoder) write(text []byte) error {
	first := min(len(text), (4-len(d.symbols))%4)
	if err := d.writeAny(text[:first]); err != nil {
		return err
	}
	text = text[first:]
	if whole := (len(text) - 1) &^ 3; whole > 0 && len(d.symbols)+len(d.reference) == 0 && !d.padded && !d.wrapped {
		// Anything but symbols makes it fail, or give fewer bytes.
		decoded, err := d.decode(text[:whole])
		if d.wrapped = err != nil || len(decoded) != whole/4*3; !d.wrapped {
			if _, err := d.to.Write(decoded); err != nil {
				return err
			}
			text = text[whole:]
		}
	}
	return d.writeAny(text)
}

func (d *base64Decoder) decode(symbols []byte) ([]byte, error) {
	// The vector code may write a little past the end of its result.
	d.decoded = slices.Grow(d.decoded[:0], len(symbols)+32)[:len(symbols)+32]
	n, err := base64.StdEncoding.Decode(d.decoded, symbols)
	return d.decoded[:n], err
}

func (d *base64Decoder) writeAny(text []byte) error {
	if err := d.collect(text); err != nil {
		return err
	}
	whole := len(d.symbols) &^ 3
	if whole == 0 {
		return nil
	}
	if d.padded {
		return fmt.Errorf("%w: it goes on after its padding", ErrBadBase64)
	}
	decoded, err := d.decode(d.symbols[:whole])
	if err != nil {
		return fmt.Errorf("%w: it holds a character that does not belong there", ErrBadBase64)
	}
	d.padded = d.symbols[whole-1] == '='
	d.symbols = append(d.symbols[:0], d.symbols[whole:]...)
	_, err = d.to.Write(decoded)
	return err
}

func (d *base64Decoder) collect(text []byte) error {
	for _, c := range text {
		switch {
		case c == '&' || len(d.reference) > 0:
			if d.reference = append(d.reference, c); c != ';' && len(d.reference) < len("&#x000D;") {
				continue
			}
			if !isSpaceReference(d.reference) {
				return fmt.Errorf("%w: it holds %q", ErrBadBase64, d.reference)
			}
			d.reference = d.reference[:0]
		case c != '\n' && c != '\r' && c != '\t' && c != ' ':
			d.symbols = append(d.symbols, c)
		}
	}
	return nil
}

func isSpaceReference(reference []byte) bool {
	spaces := []string{"&#9;", "&#10;", "&#13;", "&#32;", "&#x9;", "&#xa;", "&#xd;", "&#x0a;", "&#x0d;", "&#x20;"}
	return slices.Contains(spaces, string(bytes.ToLower(reference)))
}

func (d *base64Decoder) finish() error {
	if len(d.symbols)+len(d.reference) > 0 {
		return fmt.Errorf("%w: its length is not a multiple of four", ErrBadBase64)
	}
	return nil
}
