package oaipmh

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/xmlio/xmltext"
)

// xmlWriter writes the protocol's elements. After an error it writes nothing.
type xmlWriter struct {
	w           io.Writer
	granularity Granularity
	err         error
}

func (x *xmlWriter) raw(parts ...string) {
	for _, part := range parts {
		if x.err == nil {
			_, x.err = io.WriteString(x.w, part)
		}
	}
}

func (x *xmlWriter) text(name string, values ...string) {
	for _, value := range values {
		x.raw("<", name, ">", xmltext.Escape(value), "</", name, ">")
	}
}

func (x *xmlWriter) date(name string, t time.Time) {
	x.text(name, NewDatestamp(t, x.granularity).String())
}

func (x *xmlWriter) containers(name string, elements [][]byte) {
	for _, element := range elements {
		x.raw("<", name, ">", string(element), "</", name, ">")
	}
}

func (x *xmlWriter) envelope(now time.Time, baseURL string, echo []argument, comment string) {
	x.raw(`<?xml version="1.0" encoding="UTF-8"?>`, "\n")
	if comment != "" {
		// A comment cannot hold two hyphens, and a URL means the same with an escape.
		x.raw("<!-- ", strings.ReplaceAll(xmltext.Escape(comment), "--", "-%2D"), " -->\n")
	}
	x.raw(`<OAI-PMH xmlns="`, Namespace, `" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"`,
		` xsi:schemaLocation="`, Namespace, " ", Namespace, `OAI-PMH.xsd">`, "\n")
	x.text("responseDate", NewDatestamp(now, Seconds).String())
	x.raw("\n<request")
	for _, a := range echo {
		x.raw(" ", a.name, `="`, xmltext.Escape(a.value), `"`)
	}
	x.raw(">", xmltext.Escape(baseURL), "</request>\n")
}

func (x *xmlWriter) protocolError(e *Error) {
	x.raw(`<error code="`, xmltext.Escape(string(e.Code)), `">`, xmltext.Escape(e.Message), "</error>\n")
}

func (x *xmlWriter) identity(id Identity) {
	x.text("repositoryName", id.Name)
	x.text("baseURL", id.BaseURL)
	x.text("protocolVersion", "2.0")
	x.text("adminEmail", id.AdminEmails...)
	x.date("earliestDatestamp", id.Earliest)
	x.text("deletedRecord", string(id.Deletions))
	x.text("granularity", string(id.Granularity))
	x.text("compression", id.Compressions...)
	x.containers("description", id.Descriptions)
	x.raw("\n")
}

func (x *xmlWriter) format(f Format) {
	x.raw("<metadataFormat>")
	x.text("metadataPrefix", f.Prefix)
	x.text("schema", f.Schema)
	x.text("metadataNamespace", f.Namespace)
	x.raw("</metadataFormat>\n")
}

func (x *xmlWriter) set(s Set) {
	x.raw("<set>")
	x.text("setSpec", s.Spec)
	x.text("setName", s.Name)
	x.containers("setDescription", s.Descriptions)
	x.raw("</set>\n")
}

func (x *xmlWriter) header(h Header) {
	if h.Deleted {
		x.raw(`<header status="deleted">`)
	} else {
		x.raw("<header>")
	}
	x.text("identifier", h.Identifier)
	x.date("datestamp", h.Datestamp)
	x.text("setSpec", h.Sets...)
	x.raw("</header>\n")
}

func (x *xmlWriter) record(r Record, attributes string) {
	x.raw("<record", attributes, ">")
	x.header(r.Header)
	if !r.Deleted && r.Metadata != nil {
		x.raw("<metadata>")
		if x.err == nil {
			if _, err := r.Metadata.WriteTo(x.w); err != nil {
				x.err = fmt.Errorf("writing the metadata of %s: %w", r.Identifier, err)
			}
		}
		x.raw("</metadata>")
		x.containers("about", r.About)
	}
	x.raw("</record>\n")
}

// resumption ends a page that began at start and held sent items. The only
// page of a list has no token, and the last of several has an empty one.
func (x *xmlWriter) resumption(start bookmark, sent int, next string) {
	if next == "" && start.position == "" {
		return
	}
	after := bookmark{request: start.request, cursor: start.cursor + sent, listSize: start.listSize, position: next}
	token := ""
	switch {
	case next == "":
		after.listSize = after.cursor
	case after.listSize > 0:
		// The list may have grown, and some clients stop at the stated size.
		after.listSize = max(after.listSize, after.cursor+1)
		fallthrough
	default:
		token = after.token()
	}
	x.raw("<resumptionToken")
	if after.listSize > 0 {
		x.raw(` completeListSize="`, strconv.Itoa(after.listSize), `"`)
	}
	x.raw(` cursor="`, strconv.Itoa(start.cursor), `">`, token, "</resumptionToken>\n")
}
