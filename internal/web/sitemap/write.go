package sitemap

import (
	"bufio"
	"io"
	"strconv"
	"time"

	"github.com/sheaf-archive/sheaf/internal/xmlio/xmltext"
)

// Declaration begins every document.
const Declaration = `<?xml version="1.0" encoding="UTF-8"?>` + "\n"

// A Writer writes one document. After an error it writes nothing.
type Writer struct {
	out         *bufio.Writer
	root, entry string
}

// NewWriter begins a document, which is a plain sitemap if head has no capability.
func NewWriter(to io.Writer, head Head) *Writer {
	w := &Writer{out: bufio.NewWriterSize(to, 32<<10), root: "urlset", entry: "url"}
	if head.IsIndex {
		w.root, w.entry = "sitemapindex", "sitemap"
	}
	w.raw(Declaration, "<", w.root, ` xmlns="`+namespace+`"`)
	if head.Meta.Capability != "" {
		w.attribute("xmlns:rs", namespaceSync)
	}
	w.raw(">")
	for _, link := range head.Links {
		w.raw("\n<rs:ln")
		w.attribute("rel", link.Rel)
		w.attribute("href", link.URL)
		w.raw("/>")
	}
	w.meta(head.Meta)
	return w
}

// Add writes an entry.
func (w *Writer) Add(e Entry) error {
	w.raw("\n<", w.entry, "><loc>", xmltext.Escape(e.URL), "</loc>")
	if !e.Modified.IsZero() {
		w.raw("<lastmod>", formatDate(e.Modified), "</lastmod>")
	}
	w.meta(e.MetaOrEmpty())
	_, err := w.out.WriteString("</" + w.entry + ">")
	return err
}

// Close ends the document.
func (w *Writer) Close() error {
	w.raw("\n</", w.root, ">\n")
	return w.out.Flush()
}

func (w *Writer) meta(m Meta) {
	if m == (Meta{}) {
		return
	}
	w.raw("<rs:md")
	w.attribute("capability", string(m.Capability))
	w.attribute("at", formatDate(m.At))
	w.attribute("from", formatDate(m.From))
	w.attribute("until", formatDate(m.Until))
	w.attribute("change", string(m.Change))
	w.attribute("datetime", formatDate(m.ChangedAt))
	w.attribute("hash", m.Hash)
	if m.Length != nil {
		w.attribute("length", strconv.FormatInt(*m.Length, 10))
	}
	w.attribute("type", m.Type)
	w.raw("/>")
}

func (w *Writer) attribute(name, value string) {
	if value != "" {
		w.raw(" ", name, `="`, xmltext.Escape(value), `"`)
	}
}

func (w *Writer) raw(parts ...string) {
	for _, part := range parts {
		_, _ = w.out.WriteString(part) // it keeps its error
	}
}

func formatDate(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}
