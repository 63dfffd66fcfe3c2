package links

import (
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
	"github.com/sheaf-archive/sheaf/internal/web/robots"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// Longer text is data, not an address. It is well above what a crawl accepts, so
// that overlong URLs still reach its log.
const maxReference = 16 << 10

// What a link takes beside its text, from being noted to being resolved.
const (
	usualBase  = 100
	linkMemory = 250 + usualBase
)

// A reference is a link as it was written.
type reference struct {
	text string
	kind Kind
	// alsoFromPage asks for it to be resolved against the embedding page too.
	alsoFromPage bool
	isImport     bool
	// isOfItem marks a link to a file of the item that the page describes.
	isOfItem bool
}

// A collector resolves only at the end, since a base element also governs the
// links before it.
type collector struct {
	Document
	base    *url.URL
	hasBase bool
	charset string
	tags    robots.Tags
	// template is nil unless that of HTML is wanted.
	template *templateReader
	// inScriptFile says that the document is a script, rather than holds one.
	inScriptFile bool

	references []reference
	noted      map[reference]struct{}
	overflowed bool
	// segmentCount counts those of a DASH manifest.
	segmentCount int
}

func (c *collector) add(text string, kind Kind) { c.note(reference{text: text, kind: kind}) }

func (c *collector) note(r reference) {
	if c.OnlyItem && !r.isOfItem && (r.kind == Navigation || r.kind == Sitemap) {
		return
	}
	r.text, _, _ = strings.Cut(r.text, "#")
	if r.text = strings.TrimFunc(r.text, func(c rune) bool { return c <= ' ' }); r.text == "" || len(r.text) > maxReference {
		return
	}
	if _, noted := c.noted[r]; noted || hasPrefixFold(r.text, "data:") {
		return
	}
	c.overflowed = c.overflowed || len(c.noted) == MaxLinks
	if c.overflowed {
		return
	}
	// Its link is paid for too, so that what has been noted can be resolved.
	cost := linkMemory + 2*len(r.text)
	if c.Meter.Charge(int64(cost)) != nil {
		return
	}
	c.noted[r] = struct{}{}
	c.references = append(c.references, r)
}

// fitting returns as much of source as a parser can take within the meter.
func (c *collector) fitting(source []byte, memoryPerByte int64) []byte {
	if c.Meter.Fits(memoryPerByte*int64(len(source))) != nil {
		return source[:c.Meter.Left()/memoryPerByte]
	}
	return source
}

// decode returns a document's text in UTF-8.
func (c *collector) decode(source []byte, charset string) []byte {
	if charset != charsets.UTF8 {
		// The text has up to three times the size, and grows by copying.
		const memoryPerByte = 8
		source = c.fitting(source, memoryPerByte)
	}
	return charsets.Decode(source, charset)
}

// resolve returns the links noted since its last call.
func (c *collector) resolve() []Link {
	found := make([]Link, 0, len(c.references))
	for _, r := range c.references {
		text := encodeQuery(r.text, c.charset)
		u, err := weburl.Resolve(c.base, text)
		if err != nil {
			continue
		}
		// An unusually long base is repeated in each link.
		unpaid := len(u.Path) + len(u.RawPath) - len(r.text) - usualBase
		if c.Meter.Charge(int64(max(0, unpaid))) != nil {
			break
		}
		found = append(found, Link{URL: u, Kind: r.kind, IsImport: r.isImport})
		if !r.alsoFromPage || c.Page == nil {
			continue
		}
		if other, err := weburl.Resolve(c.Page, text); err == nil && *other != *u {
			found = append(found, Link{URL: other, Kind: r.kind})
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
