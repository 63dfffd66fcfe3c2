package crate

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"io"
	"strconv"
	"time"

	"github.com/beevik/etree"

	"github.com/sheaf-archive/sheaf/internal/xmltext"
)

const (
	didlOpen = `<didl:DIDL xmlns:didl="` + NamespaceDIDL + `" xmlns:xsi="` + namespaceXSI +
		`" xsi:schemaLocation="` + NamespaceDIDL + " " + SchemaDIDL + `"><didl:Item>` + "\n"
	didlClose       = "</didl:Resource></didl:Component></didl:Item></didl:DIDL>"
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

// head returns everything up to the inside of the Resource element.
func (item *Item) head(resourceAttribute string) []byte {
	head := bytes.NewBuffer(make([]byte, 0, 2048))
	head.WriteString(didlOpen)
	for _, statement := range item.statements() {
		head.WriteString(descriptorOpen)
		writeTree(head, statement)
		head.WriteString(descriptorClose)
	}
	mimeType := xmltext.Escape(cmp.Or(item.MIMEType, "application/octet-stream"))
	head.WriteString(`<didl:Component><didl:Resource mimeType="` + mimeType + `" ` + resourceAttribute + ">")
	return head.Bytes()
}

func (item *Item) statements() []*etree.Element {
	identifier := etree.NewElement("dii:Identifier")
	identifier.CreateAttr("xmlns:dii", namespaceDII)
	identifier.SetText(item.Identifier)
	statements := []*etree.Element{identifier}
	if item.Headers != nil {
		statements = append(statements, item.Headers.element())
	}
	if item.Fixity != nil {
		statements = append(statements, item.Fixity.element())
	}
	for _, result := range item.Plugins {
		statements = append(statements, result.element())
	}
	return statements
}

func (f Fixity) element() *etree.Element {
	e := newElement("fixity")
	e.CreateElement("length").SetText(strconv.FormatInt(f.Length, 10))
	e.CreateElement("sha256").SetText(hex.EncodeToString(f.SHA256[:]))
	return e
}

func (r PluginResult) element() *etree.Element {
	e := newElement("crateplugin")
	e.CreateAttr("generated", r.Generated.UTC().Format(time.RFC3339))
	e.CreateElement("name").SetText(r.Name)
	e.CreateElement("version").SetText(r.Version)
	switch {
	case r.Error != "":
		e.CreateElement("error").SetText(r.Error)
	case r.XML != nil:
		e.CreateElement("content").AddChild(r.XML.Copy())
	default:
		e.CreateElement("content").SetText(r.Text)
	}
	return e
}
