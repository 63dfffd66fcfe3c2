package htmlpage

import (
	"bytes"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
)

// A title is looked for in a page's first titleWithin bytes. Most end within titleUsually.
const titleUsually, titleWithin = 4 << 10, 64 << 10

// Title returns that of a page, and reads little more than it must. If content fails,
// what came before will do.
func Title(content io.Reader, contentType string) string {
	start := make([]byte, titleUsually)
	n, err := io.ReadFull(content, start)
	start = start[:n]
	if title := titleInASCII(start); title != "" {
		return title
	}
	if err == nil {
		rest, _ := io.ReadAll(io.LimitReader(content, titleWithin-titleUsually))
		start = append(start, rest...)
	}
	text := charsets.Decode(start, charsets.Detect(start, charsets.Of(contentType), declaredIn(start)))
	return titleIn(text)
}

// titleInASCII spares most pages the search for their encoding.
func titleInASCII(start []byte) string {
	const escape = 0x1B // ISO-2022-JP has only ASCII bytes
	head := start[:afterTitle(start, 0)]
	if slices.ContainsFunc(head, func(b byte) bool { return b >= utf8.RuneSelf || b == escape }) {
		return ""
	}
	return titleIn(head)
}

// titleIn parses no further than the first end tag of a title, unless that was in a script or the like.
func titleIn(text []byte) string {
	end := afterTitle(text, 0)
	if end == 0 {
		return ""
	}
	title := (&reader{}).read(text[:end], charsets.UTF8).Title
	if title == "" && afterTitle(text, end) > 0 {
		return (&reader{}).read(text, charsets.UTF8).Title
	}
	return title
}

// afterTitle returns the offset after the next end tag of a title, or 0.
func afterTitle(text []byte, from int) int {
	const name = "title"
	for {
		at := bytes.Index(text[from:], []byte("</"))
		if at < 0 {
			return 0
		}
		from += at + len("</")
		rest := text[from:]
		if len(rest) < len(name) || !bytes.EqualFold(rest[:len(name)], []byte(name)) {
			continue
		}
		end := bytes.IndexByte(rest, '>')
		if end < 0 {
			return 0
		}
		return from + end + 1
	}
}
