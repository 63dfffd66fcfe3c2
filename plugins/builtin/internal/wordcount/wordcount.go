// Package wordcount is the wc plugin. It counts as GNU wc 9.1 does in a UTF-8
// locale: a word is printable characters between spaces, and control characters
// and invalid bytes neither begin nor end one.
package wordcount

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/beevik/etree"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin/internal/facts"
)

// Plugin gives lines, words and bytes.
type Plugin struct{}

func (Plugin) Version() string { return "1" }

func (Plugin) Describe(_ context.Context, r *plugins.Resource) (plugins.Output, error) {
	var c counter
	buffer := make([]byte, min(r.Size, 32<<10))
	for offset := int64(0); offset < r.Size; {
		n, err := r.Open().ReadAt(buffer, offset)
		if err != nil && (n == 0 || !errors.Is(err, io.EOF)) {
			return plugins.Output{}, err
		}
		text := buffer[:n]
		if offset+int64(n) < r.Size {
			text = charsets.WholeRunes(text)
		}
		c.add(text)
		offset += int64(len(text))
	}
	out := etree.NewElement("wc")
	facts.Add(out, "lines", strconv.FormatInt(c.lines, 10))
	facts.Add(out, "words", strconv.FormatInt(c.words, 10))
	facts.Add(out, "bytes", strconv.FormatInt(r.Size, 10))
	return facts.Output(out)
}

type counter struct {
	lines, words int64
	inWord       bool
}

func (c *counter) add(text []byte) {
	c.lines += int64(bytes.Count(text, []byte{'\n'}))
	words, inWord := c.words, c.inWord
	for i := 0; i < len(text); i++ {
		b := text[i]
		printable, space := b > ' ' && b < 0x7F, b == ' ' || b >= '\t' && b <= '\r'
		if b >= utf8.RuneSelf {
			r, size := utf8.DecodeRune(text[i:])
			i += size - 1
			space = unicode.Is(unicode.Zs, r) || r == '\u2060'
			printable = size > 1 && !space && (unicode.IsGraphic(r) || unicode.In(r, unicode.Cf, unicode.Co))
		}
		if printable && !inWord {
			words++
		}
		inWord = printable || inWord && !space
	}
	c.words, c.inWord = words, inWord
}
