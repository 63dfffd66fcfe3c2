package validate

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
	"golang.org/x/net/html/charset"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/htmlpage"
)

type openElement struct {
	name   string
	offset int64
}

type htmlCheck struct {
	*check
	open []openElement
	// Within SVG or MathML, <x/> is a whole element.
	foreign int

	hasDoctype, hasTitle, closesHead, closesBody bool
}

func (c *check) html(context.Context) error {
	if c.Size > maxMarkupSize {
		return errMarkupTooLarge
	} else if c.found.Encoding == format.Binary && c.found.MIME != format.Unknown && c.found.MIME != format.Empty {
		return c.notA("HTML")
	}
	head, err := io.ReadAll(io.LimitReader(c.Open(), 64<<10))
	if err != nil {
		return err
	}
	var source io.Reader = c.Open()
	switch name := htmlpage.Charset(head, c.ContentType); name {
	case charsets.UTF8:
		err = c.utf8()
	case "utf-16le", "utf-16be":
		c.skips("the encoding; offsets count the text as UTF-8")
		source, err = charset.NewReaderLabel(name, source)
	default:
		c.skips("the encoding, " + name)
	}
	if err != nil {
		return err
	}
	c.checks("that it does not end inside a tag or comment", "that elements are closed where HTML requires it", "doctype and title")
	c.skips("which elements and attributes are allowed where")
	return (&htmlCheck{check: c}).run(htmlpage.NewTokenizer(source, c.meter))
}

func (h *htmlCheck) run(tokens *htmlpage.Tokenizer) error {
	for offset := int64(0); len(h.open) < maxNesting; {
		kind := tokens.Next()
		raw := tokens.Raw()
		switch kind {
		case html.ErrorToken:
			if !errors.Is(tokens.Err(), io.EOF) {
				return h.skipsIfLimited(tokens.Err(), restFrom(offset))
			} else if len(raw) > 0 {
				return malformed(offset, "the file is cut off inside a tag")
			}
			return h.finish()
		case html.CommentToken, html.DoctypeToken:
			if h.hasDoctype = h.hasDoctype || kind == html.DoctypeToken; !bytes.HasSuffix(raw, []byte(">")) {
				return malformed(offset, "the file is cut off inside a comment or doctype")
			}
		case html.StartTagToken, html.SelfClosingTagToken:
			h.start(tokens, kind == html.SelfClosingTagToken, offset)
		case html.EndTagToken:
			name, _ := tokens.TagName()
			h.end(elementName(name), offset)
		}
		offset += int64(len(raw))
	}
	return errMarkupTooLarge
}

// elementName cuts a name, since that of every open element is held.
func elementName(tag []byte) string { return atom.String(tag[:min(len(tag), 64)]) }

func (h *htmlCheck) start(tokens *htmlpage.Tokenizer, selfClosing bool, offset int64) {
	tag, _ := tokens.TagName()
	name := elementName(tag)
	isForeign := name == "svg" || name == "math"
	h.hasTitle = h.hasTitle || name == "title"
	switch {
	case isVoid(name) || mayOmitEnd(name):
	case selfClosing && (isForeign || h.foreign > 0):
		tokens.NextIsNotRawText()
	case selfClosing:
		tokens.NextIsNotRawText()
		h.invalid(offset, "<%s/> does not close the element in HTML", name)
	default:
		if h.open = append(h.open, openElement{name, offset}); isForeign {
			h.foreign++
		}
	}
}

func (h *htmlCheck) end(name string, offset int64) {
	h.closesHead, h.closesBody = h.closesHead || name == "head", h.closesBody || name == "body" || name == "html"
	if mayOmitEnd(name) {
		return
	}
	for i, e := range slices.Backward(h.open) {
		if e.name != name {
			continue
		}
		for _, inner := range h.open[i:] {
			if inner != e {
				h.invalid(inner.offset, "<%s> is still open at </%s>", inner.name, name)
			}
			if inner.name == "svg" || inner.name == "math" {
				h.foreign--
			}
		}
		h.open = h.open[:i]
		return
	}
	h.invalid(offset, "</%s> closes nothing", name)
}

func (h *htmlCheck) finish() error {
	if !h.hasDoctype {
		h.invalid(0, "there is no doctype")
	}
	if !h.hasTitle {
		h.invalid(0, "there is no title")
	}
	// </body> is optional, but whoever writes </head> writes that too.
	if !h.closesBody && (len(h.open) > 0 || h.closesHead) {
		return malformed(h.Size, "the file seems cut off: it ends before </body> or </html>")
	}
	for _, e := range h.open {
		h.invalid(e.offset, "<%s> is never closed", e.name)
	}
	return nil
}

func isVoid(name string) bool {
	switch name {
	case "area", "base", "basefont", "br", "col", "embed", "frame", "hr", "img", "input", "link", "meta", "param", "source", "track", "wbr":
		return true
	}
	return false
}

func mayOmitEnd(name string) bool {
	switch name {
	case "html", "head", "body", "p", "li", "dt", "dd", "option", "optgroup", "rt", "rp", "caption", "colgroup", "thead", "tbody", "tfoot", "tr", "td", "th":
		return true
	}
	return false
}
