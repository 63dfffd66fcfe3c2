package validate

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/charsets"
)

// encoding/xml holds each token whole, and the name of each open element.
const (
	maxMarkupSize = 64 << 20
	maxNesting    = 10_000
)

var (
	errMarkupTooLarge = errors.New("markup over 64 MiB or 10,000 elements deep is not validated")
	declaredEntity    = regexp.MustCompile(`<!ENTITY\s+([^\s%]+)`)
	externalDTD       = regexp.MustCompile(`^DOCTYPE\s+\S+\s+(PUBLIC|SYSTEM)\b`)
	entityReference   = regexp.MustCompile(`&([\w.:-]+);`)
)

type xmlCheck struct {
	*check
	tokens *xml.Decoder
	open   []xml.StartElement
	// prefixes counts the open elements that declare each.
	prefixes map[string]int
	hasRoot  bool
}

func (c *check) xml(context.Context) error {
	c.checks("XML 1.0 syntax and encoding", "one root, matching tags and unique attributes", "that prefixes are declared")
	c.skips("any DTD or schema")
	if c.Size > maxMarkupSize {
		return errMarkupTooLarge
	}
	x := xmlCheck{check: c, tokens: charsets.NewXMLDecoder(c.Open()), prefixes: map[string]int{"": 1, "xml": 1, "xmlns": 1}}
	x.tokens.Entity = map[string]string{}
	for {
		offset := x.tokens.InputOffset()
		token, err := x.tokens.RawToken()
		_, isSyntax := errors.AsType[*xml.SyntaxError](err)
		switch {
		case errors.Is(err, io.EOF) && (len(x.open) > 0 || !x.hasRoot):
			return malformed(c.Size, "the file is cut off before its root element ends")
		case errors.Is(err, io.EOF):
			return nil
		case isSyntax:
			return malformed(x.tokens.InputOffset(), "%v", err)
		case err == nil:
			err = x.token(token, offset)
		}
		if err != nil {
			return err
		}
	}
}

func (x *xmlCheck) token(token xml.Token, offset int64) error {
	switch t := token.(type) {
	case xml.StartElement:
		return x.start(t, offset)
	case xml.EndElement:
		if len(x.open) == 0 || x.open[len(x.open)-1].Name != t.Name {
			return malformed(offset, "</%s> does not close the element that is open", t.Name.Local)
		}
		x.countPrefixes(x.open[len(x.open)-1], -1)
		x.open = x.open[:len(x.open)-1]
	case xml.CharData:
		if len(x.open) == 0 && len(bytes.Trim(t, " \t\r\n")) > 0 {
			return malformed(offset, "there is text outside the root element")
		}
	case xml.ProcInst:
		if strings.EqualFold(t.Target, "xml") && offset > 0 {
			return malformed(offset, "the XML declaration must be the very first thing")
		}
	case xml.Directive:
		return x.declareEntities(t)
	}
	return nil
}

// declareEntities expands none of them, so they cannot be made to multiply. Since
// an outside DTD is not fetched, it is taken to declare all that are used.
func (x *xmlCheck) declareEntities(doctype xml.Directive) error {
	names := declaredEntity.FindAllSubmatch(doctype, 10_000)
	if externalDTD.Match(doctype) && !x.hasRoot && len(x.tokens.Entity) == 0 {
		document, err := io.ReadAll(x.Open())
		if err != nil {
			return err
		}
		names = append(names, entityReference.FindAllSubmatch(document, 100_000)...)
		maps.Copy(x.tokens.Entity, xml.HTMLEntity)
	}
	for _, name := range names {
		x.tokens.Entity[string(name[1])] = ""
	}
	return nil
}

func (x *xmlCheck) countPrefixes(e xml.StartElement, change int) {
	for _, a := range e.Attr {
		if a.Name.Space == "xmlns" {
			x.prefixes[a.Name.Local] += change
		}
	}
}

func (x *xmlCheck) start(e xml.StartElement, offset int64) error {
	if len(x.open) == 0 && x.hasRoot {
		return malformed(offset, "<%s> is a second root element", e.Name.Local)
	} else if len(x.open) == maxNesting {
		return errMarkupTooLarge
	}
	x.open, x.hasRoot = append(x.open, e), true
	x.countPrefixes(e, +1)
	names := []string{}
	for _, a := range append(slices.Clip(e.Attr), xml.Attr{Name: xml.Name{Space: e.Name.Space}}) {
		if names = append(names, a.Name.Space+":"+a.Name.Local); x.prefixes[a.Name.Space] == 0 {
			x.invalid(offset, "the prefix %s is not declared", a.Name.Space)
		}
	}
	if slices.Sort(names); len(slices.Compact(names)) != len(e.Attr)+1 {
		return malformed(offset, "<%s> has an attribute twice", e.Name.Local)
	}
	return nil
}
