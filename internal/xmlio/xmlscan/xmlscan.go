// Package xmlscan cuts an XML stream into tags and runs of text without
// decoding them, so an element of any size passes at the speed of a copy.
// encoding/xml would hold such an element in memory whole.
//
// The pieces, put together, are the input byte for byte. Nothing checks that
// they are well-formed; that is for the parser that gets them in the end.
package xmlscan

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// Kind says what a piece is.
type Kind int

// A long text or CDATA section comes as several pieces.
const (
	Text     Kind = iota // character data, references not resolved
	CData                // the inside of a CDATA section
	StartTag             // <a>
	EmptyTag             // <a/>
	EndTag               // </a>
	Markup               // a comment, a declaration or a CDATA delimiter
)

const (
	maxMarkup  = 1 << 20
	cdataOpen  = "<![CDATA["
	cdataClose = "]]>"
)

var errLongMarkup = errors.New("an XML tag or comment is longer than 1 MiB")

// A Scanner never consumes more than the pieces it has returned, so it can
// take turns on one reader with an xml.Decoder.
type Scanner struct {
	in      *bufio.Reader
	inCData bool
	markup  []byte
}

// New returns a Scanner that starts between two pieces of in.
func New(in *bufio.Reader) *Scanner { return &Scanner{in: in} }

// Next returns the next piece, which is valid until the following call.
// The error is io.EOF only if the input ends between two pieces.
func (s *Scanner) Next() (Kind, []byte, error) {
	if s.inCData {
		return s.cdata()
	}
	window, err := s.window(1)
	if err != nil {
		return 0, nil, err
	}
	switch end := bytes.IndexByte(window, '<'); {
	case end < 0:
		return Text, s.take(window), nil
	case end > 0:
		return Text, s.take(window[:end]), nil
	}
	// Most tags are whole in the buffer, and have no > in a value.
	if tag := window[:bytes.IndexByte(window, '>')+1]; len(tag) > 2 && tag[1] != '!' && tag[1] != '?' &&
		bytes.IndexByte(tag, '\'') < 0 && bytes.Count(tag, []byte{'"'})%2 == 0 {
		return kindOf(tag), s.take(tag), nil
	}
	return s.tag()
}

// AtEndTag reports whether the next piece is an end tag.
func (s *Scanner) AtEndTag() bool {
	next, _ := s.in.Peek(2)
	return !s.inCData && string(next) == "</"
}

// LocalName returns a tag's name without its prefix.
func LocalName(tag []byte) []byte {
	start := 0
	for i, c := range tag {
		switch {
		case c == ':' || i == start && (c == '<' || c == '/'):
			start = i + 1
		case c <= ' ' || c == '/' || c == '>':
			return tag[start:i]
		}
	}
	return tag[start:]
}

// window returns all that is buffered, at least atLeast bytes.
func (s *Scanner) window(atLeast int) ([]byte, error) {
	if _, err := s.in.Peek(atLeast); err != nil {
		return nil, err
	}
	return s.in.Peek(s.in.Buffered())
}

func (s *Scanner) take(peeked []byte) []byte {
	_, _ = s.in.Discard(len(peeked)) // buffered bytes cannot fail
	return peeked
}

func (s *Scanner) cdata() (Kind, []byte, error) {
	window, err := s.window(len(cdataClose))
	if err != nil {
		return 0, nil, Unexpected(err)
	}
	end := bytes.Index(window, []byte(cdataClose))
	if end == 0 {
		s.inCData = false
		return Markup, s.take(window[:len(cdataClose)]), nil
	}
	if end < 0 {
		end = len(window) - len(cdataClose) + 1 // the rest may begin the delimiter
	}
	return CData, s.take(window[:end]), nil
}

func (s *Scanner) tag() (Kind, []byte, error) {
	s.markup = s.markup[:0]
	var quote byte
	for len(s.markup) < maxMarkup {
		c, err := s.in.ReadByte()
		if err != nil {
			return 0, nil, Unexpected(err)
		}
		s.markup = append(s.markup, c)
		switch {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case c == '>':
			return kindOf(s.markup), s.markup, nil
		case string(s.markup) == "<!--":
			return s.markupUntil("-->")
		case string(s.markup) == "<?":
			return s.markupUntil("?>")
		case string(s.markup) == cdataOpen:
			s.inCData = true
			return Markup, s.markup, nil
		}
	}
	return 0, nil, errLongMarkup
}

func (s *Scanner) markupUntil(closer string) (Kind, []byte, error) {
	opened := len(s.markup)
	for len(s.markup) < maxMarkup {
		c, err := s.in.ReadByte()
		if err != nil {
			return 0, nil, Unexpected(err)
		}
		s.markup = append(s.markup, c)
		if bytes.HasSuffix(s.markup[opened:], []byte(closer)) {
			return Markup, s.markup, nil
		}
	}
	return 0, nil, errLongMarkup
}

func kindOf(tag []byte) Kind {
	switch {
	case tag[1] == '/':
		return EndTag
	case tag[1] == '!':
		return Markup
	case tag[len(tag)-2] == '/':
		return EmptyTag
	}
	return StartTag
}

// Unexpected turns io.EOF into io.ErrUnexpectedEOF, for input that ends
// inside an element.
func Unexpected(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
