package oaipmh

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"

	"github.com/sheaf-archive/sheaf/internal/xmlio/xmlscan"
)

// Limits on all of a reply but the metadata, which streams.
const (
	maxEnvelopeText = 4 << 20
	maxPreamble     = 1 << 20
	maxDepth        = 64
	bufferSize      = 64 << 10
)

var (
	declaredEncoding = regexp.MustCompile(`^<\?xml[^>]*\sencoding\s*=\s*["']([^"']+)`)
	// A comment or CDATA section that would pass this was never closed.
	endOfRecord = regexp.MustCompile(`</(?:\w+:)?metadata>\s*</(?:\w+:)?record>\s*<`)
	errLongText = errors.New("the reply holds more than 4 MiB in one element outside the metadata")
)

// decoder reads the envelope of a reply, and hands the foreign elements inside it
// over undecoded. Real servers send much that is not well-formed, so it closes
// elements that were left open and ignores end tags that close nothing.
type decoder struct {
	in     *bufio.Reader
	pieces *xmlscan.Lenient
	open   []element
	// closeTo, while it is less than len(open), is the depth to which elements have ended.
	closeTo int
	// isConverted says that in has been converted to UTF-8.
	isConverted bool
}

type element struct {
	name       string // with its prefix
	attributes []xmlscan.Attribute
}

func newDecoder(r io.Reader) *decoder {
	d := &decoder{}
	d.readFrom(r)
	if mark, _ := d.in.Peek(2); string(mark) == "\xFF\xFE" || string(mark) == "\xFE\xFF" {
		d.isConverted = true
		d.readFrom(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Reader(d.in))
	}
	return d
}

func (d *decoder) readFrom(r io.Reader) {
	d.in = bufio.NewReaderSize(xmlscan.Sticky(r), bufferSize)
	d.pieces = xmlscan.NewLenient(d.in)
	d.pieces.Barrier = endOfRecord
}

// enterRoot skips what comes before the OAI-PMH element, such as PHP's warnings.
func (d *decoder) enterRoot() error {
	first := ""
	for skipped := 0; skipped < maxPreamble && !strings.EqualFold(first, "html"); {
		kind, piece, err := d.pieces.Peek()
		if err != nil && first == "" {
			return fmt.Errorf("%w: %w", ErrNotOAI, xmlscan.Unexpected(err))
		}
		if err != nil {
			break
		}
		skipped += len(piece)
		isTag := kind == xmlscan.StartTag || kind == xmlscan.EmptyTag
		switch {
		case isTag && string(xmlscan.LocalName(piece)) == "OAI-PMH":
			_, err := d.enter(kind, piece)
			return err
		case isTag && first == "":
			first = string(xmlscan.LocalName(piece))
		case kind == xmlscan.Markup && string(piece) == "<?":
			d.skipDeclaration()
			continue
		}
		d.pieces.Skip()
	}
	if first == "" {
		return ErrNotOAI
	}
	return fmt.Errorf("%w: it begins with <%s>", ErrNotOAI, first)
}

// skipDeclaration steps into a processing instruction, or past an encoding that it
// declares. The protocol demands UTF-8, but older servers declare Latin-1.
func (d *decoder) skipDeclaration() {
	start, _ := d.in.Peek(128) // the next read meets the same error
	if match := declaredEncoding.FindSubmatch(start); match != nil {
		// What could be read as ASCII is not in UTF-16, whatever it says.
		encoding, name := charset.Lookup(string(match[1]))
		if encoding != nil && !strings.HasPrefix(name, "utf-") && !d.isConverted {
			_, _ = d.in.Discard(len(match[0]))
			d.isConverted = true
			d.readFrom(encoding.NewDecoder().Reader(d.in))
			return
		}
	}
	d.pieces.Skip()
}

// enter takes the start tag that was peeked, and returns its local name.
func (d *decoder) enter(kind xmlscan.Kind, tag []byte) (string, error) {
	if len(d.open) == maxDepth {
		return "", fmt.Errorf("the reply nests more than %d elements deep", maxDepth)
	}
	name := string(xmlscan.Name(tag))
	d.open = append(d.open, element{name: name, attributes: xmlscan.Attributes(tag)})
	d.closeTo = len(d.open)
	if kind == xmlscan.EmptyTag || name == "br" {
		d.closeTo--
	}
	d.pieces.Skip()
	return name[strings.IndexByte(strings.TrimSuffix(name, ":"), ':')+1:], nil
}

// depthOf returns the number of elements around the innermost open one with a name, or -1.
func (d *decoder) depthOf(name []byte) int {
	for depth, e := range slices.Backward(d.open) {
		if e.name == string(name) {
			return depth
		}
	}
	return -1
}

// isItem reports whether an element with a name belongs directly into a list.
func isItem(name []byte) bool {
	name = name[bytes.IndexByte(name, ':')+1:]
	return string(name) == "record" || string(name) == "resumptionToken"
}

// The number of elements around a record: the root and the verb's.
const itemDepth = 2

// child enters the next child of the current element. When there is none it
// leaves that element and returns "". Text on the way is added to text, if not nil.
func (d *decoder) child(text *[]byte) (name string, err error) {
	for read := 0; d.closeTo == len(d.open); {
		kind, piece, err := d.pieces.Peek()
		if err != nil {
			return "", xmlscan.Unexpected(err)
		}
		read += len(piece)
		if read > maxEnvelopeText {
			return "", errLongText
		}
		switch kind {
		case xmlscan.StartTag, xmlscan.EmptyTag:
			if len(d.open) <= itemDepth || !isItem(xmlscan.Name(piece)) {
				return d.enter(kind, piece)
			}
			d.closeTo = itemDepth // the record before it was left open
			continue
		case xmlscan.EndTag:
			d.close(piece)
		case xmlscan.Text, xmlscan.CData:
			if text != nil {
				*text = xmlscan.AppendEscaped(*text, kind, piece)
			}
		case xmlscan.Markup:
		}
		d.pieces.Skip()
	}
	d.open = d.open[:len(d.open)-1]
	return "", nil
}

func (d *decoder) close(endTag []byte) {
	if depth := d.depthOf(xmlscan.Name(endTag)); depth >= 0 {
		d.closeTo = depth
	}
}

// children calls read inside each child of the current element, skips what
// read leaves of it, and ends after the current element.
func (d *decoder) children(read func(name string) error) error {
	for depth := len(d.open); ; {
		name, err := d.child(nil)
		if name == "" {
			return err
		}
		if err := read(name); err != nil {
			return err
		}
		if err := d.leaveTo(depth); err != nil {
			return err
		}
	}
}

func (d *decoder) leaveTo(depth int) error {
	for len(d.open) > depth {
		if _, err := d.child(nil); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) attribute(name string) string {
	return xmlscan.Value(d.open[len(d.open)-1].attributes, name)
}

// text reads the rest of the current element.
func (d *decoder) text(into *string) error {
	var text []byte
	for depth := len(d.open); len(d.open) >= depth; {
		if _, err := d.child(&text); err != nil {
			return err
		}
		if len(text) > maxEnvelopeText {
			return errLongText
		}
	}
	*into = strings.TrimSpace(xmlscan.Unescape(string(text)))
	return nil
}

func (d *decoder) appendText(list *[]string) error {
	*list = append(*list, "")
	return d.text(&(*list)[len(*list)-1])
}

// fragment streams the content of the element that was just entered. It must
// be read to its end before d is used again.
func (d *decoder) fragment() io.Reader {
	if d.closeTo < len(d.open) {
		return bytes.NewReader(nil)
	}
	return &fragment{reply: d}
}

func (d *decoder) appendFragment(list *[][]byte) error {
	element, err := io.ReadAll(io.LimitReader(d.fragment(), maxEnvelopeText))
	if len(element) == maxEnvelopeText {
		return errLongText
	}
	if len(element) > 0 {
		*list = append(*list, element)
	}
	return err
}
