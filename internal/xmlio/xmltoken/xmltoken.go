// Package xmltoken decodes XML within a limit of memory. The limit is for one
// token, since encoding/xml holds each one whole.
package xmltoken

import (
	"bytes"
	"encoding/xml"
	"io"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
	"github.com/sheaf-archive/sheaf/internal/content/memory"
)

// A Decoder fails at a token that is too large for its meter. It may take that for
// the end of a text, so ask the meter whether it has refused.
type Decoder struct {
	*xml.Decoder
	guard *guard
}

// NewDecoder reads XML in UTF-16 or in the encoding that it declares.
func NewDecoder(source io.Reader, meter *memory.Meter) *Decoder {
	g := &guard{source: source, meter: meter}
	g.tokens = charsets.NewXMLDecoder(g)
	return &Decoder{Decoder: g.tokens, guard: g}
}

// Token is that of xml.Decoder.
func (d *Decoder) Token() (xml.Token, error) {
	d.guard.beginToken()
	return d.Decoder.Token()
}

// RawToken is that of xml.Decoder.
func (d *Decoder) RawToken() (xml.Token, error) {
	d.guard.beginToken()
	return d.Decoder.RawToken()
}

// A guard is a decoder's source, and charges for the unfinished token.
type guard struct {
	source io.Reader
	tokens *xml.Decoder
	meter  *memory.Meter
	peak   int64
	// start is the token's offset, and attributes the most that it can have so far.
	start, attributes int64
}

func (g *guard) beginToken() {
	g.start = g.tokens.InputOffset()
	g.attributes = 0
}

func (g *guard) Read(p []byte) (int, error) {
	// The decoder's buffer doubles, and the token is copied out of it.
	const perByte, perAttribute = 4, 300
	n, err := g.source.Read(p)
	g.attributes += int64(bytes.Count(p[:n], []byte("=")))
	length := g.tokens.InputOffset() - g.start
	if err := g.meter.Raise(&g.peak, perByte*length+perAttribute*g.attributes); err != nil {
		return 0, err
	}
	return n, err
}
