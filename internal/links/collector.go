package links

import (
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/sheaf-archive/sheaf/internal/robots"
	"github.com/sheaf-archive/sheaf/internal/weburl"
)

// Longer text is data, not an address. It is well above what a crawl accepts, so
// that overlong URLs still reach its log.
const maxReference = 16 << 10

// A reference is a link as it was written.
type reference struct {
	text string
	kind Kind
	// alsoFromPage asks for it to be resolved against the embedding page too.
	alsoFromPage bool
}

// A collector resolves only at the end, since a base element also governs the
// links before it.
type collector struct {
	Document
	base    *url.URL
	hasBase bool
	charset string
	tags    robots.Tags
	// inScriptFile says that the document is a script, rather than holds one.
	inScriptFile bool

	references []reference
	noted      map[reference]struct{}
	overflowed bool
}

func (c *collector) add(text string, kind Kind) { c.note(reference{text: text, kind: kind}) }

func (c *collector) note(r reference) {
	r.text, _, _ = strings.Cut(r.text, "#")
	if r.text = strings.TrimFunc(r.text, func(c rune) bool { return c <= ' ' }); r.text == "" || len(r.text) > maxReference {
		return
	}
	if _, noted := c.noted[r]; noted || hasPrefixFold(r.text, "data:") {
		return
	}
	if c.overflowed = len(c.noted) == MaxLinks; !c.overflowed {
		c.noted[r], c.references = struct{}{}, append(c.references, r)
	}
}

// resolve returns the links noted since its last call.
func (c *collector) resolve() []Link {
	found := make([]Link, 0, len(c.references))
	for _, r := range c.references {
		text := encodeQuery(r.text, c.charset)
		if u, err := weburl.Resolve(c.base, text); err == nil {
			found = append(found, Link{u, r.kind})
			if !r.alsoFromPage || c.Page == nil {
				continue
			}
			if other, err := weburl.Resolve(c.Page, text); err == nil && *other != *u {
				found = append(found, Link{other, r.kind})
			}
		}
	}
	c.references = nil
	return found
}

// encodeQuery escapes a query in the page's own charset. A path is always UTF-8.
func encodeQuery(text, charset string) string {
	path, query, _ := strings.Cut(text, "?")
	if charset == "" || strings.HasPrefix(charset, "utf-") || utf8.RuneCountInString(query) == len(query) {
		return text
	}
	encoding, err := htmlindex.Get(charset)
	if err != nil {
		return text
	}
	var out strings.Builder
	for _, c := range query {
		if c < utf8.RuneSelf {
			out.WriteRune(c)
		} else if encoded, err := encoding.NewEncoder().String(string(c)); err != nil {
			fmt.Fprintf(&out, "%%26%%23%d%%3B", c)
		} else {
			out.WriteString(escapeBytes(encoded))
		}
	}
	return path + "?" + out.String()
}

// escapeBytes escapes what is not printable ASCII, whatever its charset.
func escapeBytes(text string) string {
	var out strings.Builder
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || b == '#' {
			fmt.Fprintf(&out, "%%%02X", b)
		} else {
			out.WriteByte(b)
		}
	}
	return out.String()
}

func hasPrefixFold(text, prefix string) bool {
	return len(text) >= len(prefix) && strings.EqualFold(text[:len(prefix)], prefix)
}
