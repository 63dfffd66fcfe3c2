package htmlpage

import (
	"io"

	"golang.org/x/net/html"

	"github.com/sheaf-archive/sheaf/internal/content/memory"
)

// NewTokenizer returns one that ends with [memory.ErrLimit] at a token too large
// for the meter. The tokenizer's own limit counts bytes, of which a script may
// have millions at little cost, while each attribute takes over a hundred.
func NewTokenizer(source io.Reader, meter *memory.Meter) *Tokenizer {
	guard := &tokenGuard{source: source, meter: meter}
	guard.tokens = html.NewTokenizer(guard)
	return &Tokenizer{Tokenizer: guard.tokens, guard: guard}
}

// A Tokenizer is an html.Tokenizer within a limit of memory.
type Tokenizer struct {
	*html.Tokenizer
	guard *tokenGuard
}

func (t *Tokenizer) Next() html.TokenType {
	t.guard.scanned, t.guard.attributes = 0, 0
	kind := t.Tokenizer.Next()
	if t.guard.err != nil {
		return html.ErrorToken // and not the part of a token that was read
	}
	return kind
}

func (t *Tokenizer) Err() error {
	if t.guard.err != nil {
		return t.guard.err
	}
	return t.Tokenizer.Err()
}

// A tokenGuard looks at the unfinished token whenever the tokenizer needs more of it.
type tokenGuard struct {
	source io.Reader
	tokens *html.Tokenizer
	meter  *memory.Meter
	peak   int64
	err    error
	// attributes is the most that the token's first scanned bytes can have.
	scanned, attributes int
}

func (g *tokenGuard) Read(p []byte) (int, error) {
	// The buffer doubles, and the token's text is copied.
	const perByte, perAttribute, step = 6, 200, 16 << 10
	raw := g.tokens.Raw()
	if len(raw) > 1 && raw[0] == '<' && raw[1] != '!' {
		for _, b := range raw[g.scanned:] {
			if b <= ' ' || b == '/' || b == '"' || b == '\'' {
				g.attributes++
			}
		}
		g.scanned = len(raw)
	}
	g.err = g.meter.Raise(&g.peak, perByte*int64(len(raw))+perAttribute*int64(g.attributes))
	if g.err != nil {
		return 0, g.err
	}
	return g.source.Read(p[:min(len(p), step)])
}
