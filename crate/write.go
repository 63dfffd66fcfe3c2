package crate

import (
	"cmp"
	"encoding/hex"
	"io"
	"strconv"
	"time"

	"github.com/sheaf-archive/sheaf/internal/xmlio/xmltext"
)

const (
	didlOpen = `<didl:DIDL xmlns:didl="` + NamespaceDIDL + `" xmlns:xsi="` + namespaceXSI +
		`" xsi:schemaLocation="` + NamespaceDIDL + " " + SchemaDIDL + `"><didl:Item>` + "\n"
	didlClose       = "</didl:Resource></didl:Component></didl:Item></didl:DIDL>"
	ourNamespace    = ` xmlns="` + Namespace + `"`
	descriptorOpen  = `<didl:Descriptor><didl:Statement mimeType="application/xml">`
	descriptorClose = "</didl:Statement></didl:Descriptor>\n"
)

// XML returns the item with its resource by reference: at Ref, or else at its
// Identifier.
func (item *Item) XML() []byte {
	return append(item.head(`ref="`+xmltext.Escape(cmp.Or(item.Ref, item.Identifier))+`"`), didlClose...)
}

// WriteInline writes the item with all of content as its resource, in base64
// on one line.
func (item *Item) WriteInline(w io.Writer, content io.Reader) (int64, error) {
	out := &base64Writer{to: w}
	out.raw(item.head(`encoding="base64"`))
	if _, err := io.Copy(out, content); err != nil {
		return out.written, err
	}
	out.finish()
	out.raw([]byte(didlClose))
	return out.written, out.err
}

// head returns everything up to the inside of the Resource element. It builds
// no tree, which would cost more than all else in a small record.
func (item *Item) head(resourceAttribute string) markup {
	size := 2048
	for _, result := range item.Plugins {
		size += 288 + len(result.Text) + len(result.Markup)
	}
	m := make(markup, 0, size)
	m.raw(didlOpen, descriptorOpen, `<dii:Identifier xmlns:dii="`+namespaceDII+`">`)
	m.text(item.Identifier)
	m.raw("</dii:Identifier>", descriptorClose)
	if item.Headers != nil {
		m.raw(descriptorOpen)
		item.Headers.writeTo(&m, "")
		m.raw(descriptorClose)
	}
	if f := item.Fixity; f != nil {
		if m.raw(descriptorOpen, "<fixity"+ourNamespace); item.Volatile {
			m.raw(` volatile="true"`)
		}
		m.raw(">")
		m.element("length", strconv.FormatInt(f.Length, 10))
		m.element("sha256", hex.EncodeToString(f.SHA256[:]))
		m.raw("</fixity>", descriptorClose)
	}
	for _, result := range item.Plugins {
		m.raw(descriptorOpen)
		result.writeTo(&m)
		m.raw(descriptorClose)
	}
	mimeType := xmltext.Escape(cmp.Or(item.MIMEType, "application/octet-stream"))
	m.raw(`<didl:Component><didl:Resource mimeType="`, mimeType, `" `, resourceAttribute, ">")
	return m
}

func (r PluginResult) writeTo(m *markup) {
	m.raw("<crateplugin"+ourNamespace+` generated="`, r.Generated.UTC().Format(time.RFC3339), `">`)
	m.element("name", r.Name)
	m.element("version", r.Version)
	if r.Markup == nil && r.XML != nil {
		r.Markup = serialize(r.XML)
	}
	switch {
	case r.Error != "":
		m.element("error", r.Error)
	case r.Markup != nil:
		*m = append(append(append(*m, "<content>"...), r.Markup...), "</content>"...)
	default:
		m.element("content", r.Text)
	}
	m.raw("</crateplugin>")
}

// markup is XML as it is being written.
type markup []byte

func (m *markup) raw(parts ...string) {
	for _, part := range parts {
		*m = append(*m, part...)
	}
}

func (m *markup) text(s string) { *m = xmltext.AppendText(*m, s) }

func (m *markup) element(name, text string) {
	m.raw("<", name, ">")
	m.text(text)
	m.raw("</", name, ">")
}
