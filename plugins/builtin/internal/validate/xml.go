package validate

import (
	"bufio"
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/content/memory"
	"github.com/sheaf-archive/sheaf/internal/xmlio/xmltoken"
)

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
	tokens *xmltoken.Decoder
	open   []xmlElement
	// prefixes counts the open elements that declare each.
	prefixes map[string]int
	hasRoot  bool
	// held is the memory that open takes, and heldPeak the most that it has taken.
	held, heldPeak int64
}

// An xmlElement is what is kept of one that is open.
type xmlElement struct {
	name     xml.Name
	declares []string // prefixes
	memory   int64
}

// What a name takes beside its text, as the key of a map.
const nameMemory = 100

func (c *check) xml(context.Context) error {
	c.checks("XML 1.0 syntax and encoding", "one root, matching tags and unique attributes", "that prefixes are declared")
	c.skips("any DTD or schema")
	if c.Size > maxMarkupSize {
		return errMarkupTooLarge
	}
	x := xmlCheck{check: c, tokens: xmltoken.NewDecoder(c.Open(), c.meter), prefixes: map[string]int{"": 1, "xml": 1, "xmlns": 1}}
	x.tokens.Entity = map[string]string{}
	for {
		offset := x.tokens.InputOffset()
		token, err := x.tokens.RawToken()
		_, isSyntax := errors.AsType[*xml.SyntaxError](err)
		switch {
		case c.meter.Refused(): // the decoder may take that for the end of a text
			return c.skipsIfLimited(memory.ErrLimit, restFrom(offset))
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
			return c.skipsIfLimited(err, restFrom(offset))
		}
	}
}

func (x *xmlCheck) token(token xml.Token, offset int64) error {
	switch t := token.(type) {
	case xml.StartElement:
		return x.start(t, offset)
	case xml.EndElement:
		if len(x.open) == 0 || x.open[len(x.open)-1].name != t.Name {
			return malformed(offset, "</%s> does not close the element that is open", t.Name.Local)
		}
		x.pop()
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
	if externalDTD.Match(doctype) && !x.hasRoot && len(x.tokens.Entity) == 0 {
		maps.Copy(x.tokens.Entity, xml.HTMLEntity)
		if err := x.declareUsedEntities(); err != nil {
			return err
		}
	}
	return x.declareAll(declaredEntity, doctype)
}

func (x *xmlCheck) declareUsedEntities() error {
	pieces := bufio.NewScanner(x.Open())
	pieces.Split(splitBeforeReference)
	for pieces.Scan() {
		if err := x.declareAll(entityReference, pieces.Bytes()); err != nil {
			return err
		}
	}
	return pieces.Err()
}

// splitBeforeReference cuts text so that no entity reference spans two pieces.
func splitBeforeReference(data []byte, atEOF bool) (advance int, piece []byte, err error) {
	end := bytes.LastIndexByte(data, '&')
	if atEOF || end < 0 || len(data)-end > bufio.MaxScanTokenSize/2 {
		end = len(data)
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

// declareAll declares the names that a pattern finds.
func (x *xmlCheck) declareAll(pattern *regexp.Regexp, text []byte) error {
	for match := pattern.FindSubmatchIndex(text); match != nil; match = pattern.FindSubmatchIndex(text) {
		name := string(text[match[2]:match[3]])
		text = text[match[1]:]
		if _, known := x.tokens.Entity[name]; known {
			continue
		}
		if err := x.meter.Charge(nameMemory + int64(len(name))); err != nil {
			return err
		}
		x.tokens.Entity[name] = ""
	}
	return nil
}

func (x *xmlCheck) push(start xml.StartElement) error {
	e := xmlElement{name: start.Name, memory: nameMemory + int64(len(start.Name.Space)+len(start.Name.Local))}
	for _, a := range start.Attr {
		if a.Name.Space == "xmlns" {
			e.declares = append(e.declares, a.Name.Local)
			e.memory += nameMemory + int64(len(a.Name.Local))
			x.prefixes[a.Name.Local]++
		}
	}
	x.open = append(x.open, e)
	x.held += e.memory
	return x.meter.Raise(&x.heldPeak, x.held)
}

func (x *xmlCheck) pop() {
	last := len(x.open) - 1
	for _, prefix := range x.open[last].declares {
		x.prefixes[prefix]--
		if x.prefixes[prefix] == 0 {
			delete(x.prefixes, prefix)
		}
	}
	x.held -= x.open[last].memory
	x.open = slices.Delete(x.open, last, last+1)
}

func (x *xmlCheck) start(e xml.StartElement, offset int64) error {
	if len(x.open) == 0 && x.hasRoot {
		return malformed(offset, "<%s> is a second root element", e.Name.Local)
	} else if len(x.open) == maxNesting {
		return errMarkupTooLarge
	}
	x.hasRoot = true
	if err := x.push(e); err != nil {
		return err
	}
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
