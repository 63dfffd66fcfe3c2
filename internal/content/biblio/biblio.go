// Package biblio reads a repository's OAI-PMH record: what it says, and which files
// and pages it names. It goes by the local names of elements, so it serves Dublin
// Core, METS, ORE, DIDL, MODS, MARC and their variants. It takes any bytes.
package biblio

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/xmlio/xmlscan"
)

// Limits for one record.
const (
	// MaxSize is how much of it is read.
	MaxSize  = 16 << 20
	maxLinks = 10_000
	maxDepth = 256
)

// A Record is what was found.
type Record struct {
	Title string
	// Text has a line for each field.
	Text string
	// Links are absolute URLs or paths, each once.
	Links []string
	// Fault, if not nil, is the first place where its tags do not match.
	Fault error
}

type element struct {
	name, localName string
	attributes      []xmlscan.Attribute
}

type parser struct {
	record Record
	open   []element
	// pending is the text since the last tag, still escaped.
	pending []byte
	text    strings.Builder
	linked  map[string]bool
}

// Read reads an OAI-PMH record element. Of a damaged one it returns what it can.
func Read(source []byte) Record {
	p := &parser{linked: map[string]bool{}}
	const longestTag = 64 << 10
	pieces := xmlscan.NewLenient(bufio.NewReaderSize(io.LimitReader(bytes.NewReader(source), MaxSize), min(len(source)+1, longestTag)))
	for len(p.open) < maxDepth {
		kind, piece, err := pieces.Next()
		if err != nil {
			break
		}
		p.take(kind, piece)
	}
	p.endText()
	if len(p.open) > 0 && len(source) <= MaxSize {
		p.fail("<%.40s> is not closed", p.open[len(p.open)-1].name)
	}
	p.record.Text = p.text.String()
	return p.record
}

func (p *parser) take(kind xmlscan.Kind, piece []byte) {
	switch kind {
	case xmlscan.Text, xmlscan.CData:
		if kind == xmlscan.Text && piece[0] == '<' {
			p.fail("a < begins no tag")
		}
		p.pending = xmlscan.AppendEscaped(p.pending, kind, piece)
	case xmlscan.StartTag, xmlscan.EmptyTag:
		p.endText()
		e := element{name: string(xmlscan.Name(piece)), localName: string(xmlscan.LocalName(piece)), attributes: xmlscan.Attributes(piece)}
		p.addLink(e.target())
		if kind == xmlscan.StartTag {
			p.open = append(p.open, e)
		}
	case xmlscan.EndTag:
		p.endText()
		p.close(string(xmlscan.Name(piece)))
	case xmlscan.Markup:
	}
}

func (p *parser) close(name string) {
	for depth, e := range slices.Backward(p.open) {
		if e.name != name {
			continue
		}
		if depth < len(p.open)-1 {
			p.fail("<%.40s> is not closed", p.open[len(p.open)-1].name)
		}
		p.open = p.open[:depth]
		return
	}
	p.fail("</%.40s> closes nothing", name)
}

func (p *parser) fail(format string, arguments ...any) {
	if p.record.Fault == nil {
		p.record.Fault = fmt.Errorf("it is not well-formed XML: "+format, arguments...)
	}
}

// inPart reports whether the parser is within that child of the record.
func (p *parser) inPart(name string) bool { return len(p.open) > 1 && p.open[1].localName == name }

func (p *parser) endText() {
	escaped := bytes.TrimSpace(p.pending)
	p.pending = p.pending[:0]
	if len(escaped) == 0 || len(p.open) == 0 {
		return
	}
	e := p.open[len(p.open)-1]
	if e.holdsBytes() || p.inPart("header") && e.localName != "identifier" {
		return
	}
	value := strings.TrimSpace(xmlscan.Unescape(string(escaped)))
	p.text.WriteString(value)
	p.text.WriteByte('\n')
	if p.record.Title == "" && isTitle(p.open) {
		p.record.Title = value
	}
	if e.holdsURL() && isAbsolute(value) {
		p.addLink(value)
	}
}

func (p *parser) addLink(link string) {
	link = strings.TrimSpace(link)
	isLink := isAbsolute(link) || strings.HasPrefix(link, "/")
	if isLink && !p.inPart("about") && !p.linked[link] && len(p.linked) < maxLinks {
		p.linked[link] = true
		p.record.Links = append(p.record.Links, link)
	}
}

func isAbsolute(link string) bool {
	scheme, _, found := strings.Cut(link, "://")
	return found && (strings.EqualFold(scheme, "http") || strings.EqualFold(scheme, "https")) && !strings.Contains(link, "\n")
}
