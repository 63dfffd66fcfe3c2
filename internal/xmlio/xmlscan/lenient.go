package xmlscan

import (
	"bufio"
	"bytes"
	"io"
	"regexp"
)

// A Lenient scanner cuts up what is only almost XML. A < that begins no whole tag
// is text, so damage does not spread. Only its reader can make it fail.
//
// A tag that is longer than the reader's buffer also counts as text.
type Lenient struct {
	// Barrier, if not nil, matches what no comment, instruction or CDATA section
	// contains. The opening of one that would contain it is text.
	Barrier *regexp.Regexp

	in *bufio.Reader
	// inside is the section that has been opened, and after the one that follows the peeked piece.
	inside, after *section
	peeked        int
}

// A section is markup in which < has no meaning.
type section struct {
	opening, closing []byte
	content          Kind
}

var sections = []*section{
	{[]byte(cdataOpen), []byte(cdataClose), CData},
	{[]byte("<!--"), []byte("-->"), Markup},
	{[]byte("<?"), []byte("?>"), Markup},
}

// NewLenient returns a scanner that starts between two pieces of in. An error of
// in's source must repeat itself at each read.
func NewLenient(in *bufio.Reader) *Lenient { return &Lenient{in: in} }

// Next is Peek and Skip.
func (s *Lenient) Next() (Kind, []byte, error) {
	kind, piece, err := s.Peek()
	s.Skip()
	return kind, piece, err
}

// Skip steps over the piece that Peek has returned.
func (s *Lenient) Skip() {
	_, _ = s.in.Discard(s.peeked) // buffered bytes cannot fail
	s.peeked = 0
	s.inside = s.after
}

// Peek returns the next piece, which is valid until the reader is used again.
func (s *Lenient) Peek() (Kind, []byte, error) {
	s.peeked = 0
	s.after = s.inside
	window, err := s.in.Peek(max(1, s.in.Buffered()))
	if err != nil {
		return 0, nil, err
	}
	if length := plainTagLength(window); length > 0 && s.inside == nil {
		s.peeked = length
		return kindOf(window[:length]), window[:length], nil
	}
	kind, length := s.measure(window)
	s.peeked = length
	piece, err := s.in.Peek(length)
	return kind, piece, err
}

// plainTagLength is the quick way for most tags, which are whole in the buffer and
// have no > in a value. It returns 0 for anything else.
func plainTagLength(window []byte) int {
	if len(window) < 3 || window[0] != '<' || !beginsTag(window[1], window[2]) {
		return 0
	}
	quotes := 0
	for i, c := range window[1:] {
		if !isMarkup[c] {
			continue
		}
		switch {
		case c == '"':
			quotes++
		case c == '>' && quotes%2 == 0:
			return i + 2
		default:
			return 0
		}
	}
	return 0
}

var isMarkup = [256]bool{'<': true, '>': true, '"': true, '\'': true}

// atLeast returns all that is buffered. isAll says that no more than that can be seen.
func (s *Lenient) atLeast(size int) (window []byte, isAll bool) {
	_, err := s.in.Peek(size)
	window, _ = s.in.Peek(s.in.Buffered())
	return window, err != nil
}

func (s *Lenient) measure(window []byte) (Kind, int) {
	if s.inside != nil {
		return s.measureSection()
	}
	switch start := bytes.IndexByte(window, '<'); {
	case start < 0:
		return Text, len(window)
	case start > 0:
		return Text, start
	}
	window, _ = s.atLeast(2)
	if len(window) > 1 && (window[1] == '!' || window[1] == '?') {
		window, _ = s.atLeast(len(cdataOpen))
		for _, candidate := range sections {
			if bytes.HasPrefix(window, candidate.opening) {
				return s.open(candidate)
			}
		}
	}
	return s.measureTag()
}

func (s *Lenient) open(opened *section) (Kind, int) {
	if s.Barrier != nil && s.meetsBarrier(opened) {
		return Text, 1
	}
	s.after = opened
	return Markup, len(opened.opening)
}

func (s *Lenient) meetsBarrier(opened *section) bool {
	for size := len(opened.opening); ; size *= 2 {
		window, isAll := s.atLeast(size)
		content, _, isClosed := bytes.Cut(window[len(opened.opening):], opened.closing)
		if s.Barrier.Match(content) {
			return true
		}
		if isClosed || isAll {
			return false
		}
		size = len(window)
	}
}

func (s *Lenient) measureSection() (Kind, int) {
	closing := s.inside.closing
	window, isAll := s.atLeast(len(closing))
	switch end := bytes.Index(window, closing); {
	case end == 0:
		s.after = nil
		return Markup, len(closing)
	case end > 0:
		return s.inside.content, end
	case isAll:
		return s.inside.content, len(window)
	}
	return s.inside.content, len(window) - len(closing) + 1 // the rest may begin the delimiter
}

func (s *Lenient) measureTag() (Kind, int) {
	window, _ := s.atLeast(3)
	if len(window) < 3 || !beginsTag(window[1], window[2]) {
		return Text, 1
	}
	var quote byte
	for i := 1; ; i++ {
		if i == len(window) {
			window, _ = s.atLeast(i + 1)
		}
		if i == len(window) {
			return Text, i
		}
		switch c := window[i]; {
		case c == '<':
			return Text, i
		case c == quote && quote != 0:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '>':
			return kindOf(window[:i+1]), i + 1
		}
	}
}

func beginsTag(first, second byte) bool {
	if first == '/' || first == '!' {
		first = second
	}
	return first|0x20 >= 'a' && first|0x20 <= 'z' || first == '_' || first >= 0x80
}

// Name returns a tag's name with its prefix.
func Name(tag []byte) []byte {
	name := tag[1:]
	if name[0] == '/' {
		name = name[1:]
	}
	for i, c := range name {
		if c <= ' ' || c == '/' || c == '>' {
			return name[:i]
		}
	}
	return name
}

// Sticky returns a reader that repeats the first error of r.
func Sticky(r io.Reader) io.Reader { return &stickyReader{source: r} }

type stickyReader struct {
	source io.Reader
	err    error
}

func (r *stickyReader) Read(p []byte) (n int, _ error) {
	if r.err == nil {
		n, r.err = r.source.Read(p)
	}
	return n, r.err
}
