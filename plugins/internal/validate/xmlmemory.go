package validate

import (
	"bytes"
	"encoding/xml"
	"io"

	"github.com/sheaf-archive/sheaf/internal/memory"
)

// An xmlGuard is a decoder's source. It fails at a token that is too large for
// the meter, since encoding/xml holds each one whole.
type xmlGuard struct {
	source io.Reader
	tokens *xml.Decoder
	meter  *memory.Meter
	peak   int64
	// start is the token's offset, and attributes the most that it can have so far.
	start, attributes int64
}

// next returns the next token.
func (g *xmlGuard) next() (xml.Token, error) {
	g.start = g.tokens.InputOffset()
	g.attributes = 0
	return g.tokens.RawToken()
}

func (g *xmlGuard) Read(p []byte) (int, error) {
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
