package crate

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/beevik/etree"

	"github.com/sheaf-archive/sheaf/internal/xmlio/xmltext"
)

// Headers is the head of the HTTP response that a resource came with.
type Headers struct {
	Status int
	Fields http.Header
}

// XML returns h as an http_header record, whose schema is at schemaURL.
func (h Headers) XML(schemaURL string) []byte {
	var m markup
	h.writeTo(&m, ` xmlns:xsi="`+namespaceXSI+`" xsi:schemaLocation="`+Namespace+" "+xmltext.Escape(schemaURL)+`"`)
	return m
}

// ParseHeaders reads an http_header record.
func ParseHeaders(document []byte) (Headers, error) {
	e, err := parseTree(document, Namespace, "httpHeaders")
	if err != nil {
		return Headers{}, err
	}
	return headersFrom(e)
}

func (h Headers) writeTo(m *markup, attributes string) {
	m.raw("<httpHeaders"+ourNamespace+` status="`, strconv.Itoa(h.Status), `"`, attributes, ">")
	for _, name := range slices.Sorted(maps.Keys(h.Fields)) {
		for _, value := range h.Fields[name] {
			m.raw(`<field name="`, xmltext.Escape(name), `">`)
			m.text(value)
			m.raw("</field>")
		}
	}
	m.raw("</httpHeaders>")
}

func headersFrom(e *etree.Element) (Headers, error) {
	status, err := strconv.Atoi(e.SelectAttrValue("status", ""))
	if err != nil {
		return Headers{}, fmt.Errorf("the status of httpHeaders: %w", err)
	}
	h := Headers{Status: status, Fields: http.Header{}}
	for _, field := range e.SelectElements("field") {
		h.Fields.Add(field.SelectAttrValue("name", ""), field.Text())
	}
	return h, nil
}
