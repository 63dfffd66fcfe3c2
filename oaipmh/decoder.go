package oaipmh

import (
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/sheaf-archive/sheaf/internal/xmlio/xmlscan"
)

// Limits on all of a reply but the metadata, which streams.
const (
	maxEnvelopeText = 4 << 20
	maxDepth        = 64
)

var (
	declaredEncoding = regexp.MustCompile(`^\s*<\?xml[^>]*\sencoding\s*=\s*["']([^"']+)`)
	errLongText      = errors.New("the reply holds more than 4 MiB in one element outside the metadata")
)

// decoder reads the envelope of a reply with encoding/xml, and hands the
// foreign elements inside it over undecoded.
type decoder struct {
	in     *meteredReader
	tokens *xml.Decoder
	open   []xml.StartElement
}

// meteredReader keeps encoding/xml from buffering without end. As an
// io.ByteReader it also keeps it from reading ahead.
type meteredReader struct {
	*bufio.Reader
	allowance int
	lastTwo   [2]byte
}

func (m *meteredReader) ReadByte() (byte, error) {
	if m.allowance--; m.allowance < 0 {
		return 0, errLongText
	}
	c, err := m.Reader.ReadByte()
	m.lastTwo = [2]byte{m.lastTwo[1], c}
	return c, err
}

func newDecoder(r io.Reader) (*decoder, error) {
	const bufferSize = 64 << 10
	in := bufio.NewReaderSize(r, bufferSize)
	// The protocol demands UTF-8, but older servers declare Latin-1.
	start, err := in.Peek(128)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if match := declaredEncoding.FindSubmatch(start); match != nil && !strings.EqualFold(string(match[1]), "utf-8") {
		converted, err := charset.NewReaderLabel(string(match[1]), in)
		if err != nil {
			return nil, err
		}
		in = bufio.NewReaderSize(converted, bufferSize)
	}
	d := &decoder{in: &meteredReader{Reader: in}}
	d.tokens = xml.NewDecoder(d.in)
	d.tokens.Entity = xml.HTMLEntity
	d.tokens.CharsetReader = func(_ string, converted io.Reader) (io.Reader, error) { return converted, nil }
	return d, nil
}

// child enters the next child of the current element. When there is none it
// leaves that element and returns "". Text on the way goes to text.
func (d *decoder) child(text io.Writer) (name string, err error) {
	d.in.allowance = maxEnvelopeText
	for {
		token, err := d.tokens.Token()
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok && syntax.Msg == "unexpected EOF" {
			err = io.EOF
		}
		if err != nil {
			return "", xmlscan.Unexpected(err)
		}
		switch t := token.(type) {
		case xml.StartElement:
			if d.open = append(d.open, t); len(d.open) > maxDepth {
				return "", fmt.Errorf("the reply nests more than %d elements deep", maxDepth)
			}
			return t.Name.Local, nil
		case xml.EndElement:
			d.open = d.open[:len(d.open)-1]
			return "", nil
		case xml.CharData:
			_, _ = text.Write(t) // only to memory or nowhere
		}
	}
}

// children calls read inside each child of the current element, skips what
// read leaves of it, and ends after the current element.
func (d *decoder) children(read func(name string) error) error {
	for depth := len(d.open); ; {
		name, err := d.child(io.Discard)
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
		if _, err := d.child(io.Discard); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) attribute(name string) string {
	attributes := d.open[len(d.open)-1].Attr
	if i := slices.IndexFunc(attributes, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
		return attributes[i].Value
	}
	return ""
}

// text reads the rest of the current element.
func (d *decoder) text(into *string) error {
	var text strings.Builder
	for depth := len(d.open); len(d.open) >= depth; {
		if _, err := d.child(&text); err != nil {
			return err
		}
		if text.Len() > maxEnvelopeText {
			return errLongText
		}
	}
	*into = strings.TrimSpace(text.String())
	return nil
}

func (d *decoder) appendText(list *[]string) error {
	*list = append(*list, "")
	return d.text(&(*list)[len(*list)-1])
}

// fragment streams the content of the element that was just entered. It must
// be read to its end before d is used again.
func (d *decoder) fragment() io.Reader {
	if string(d.in.lastTwo[:]) == "/>" {
		return strings.NewReader("")
	}
	return &fragment{pieces: xmlscan.New(d.in.Reader), ancestors: d.open}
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
