package sitemap

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
)

// Document is a sitemap that was read to its end.
type Document struct {
	Head
	Entries []Entry
}

// A SyntaxError says where a document stops being a sitemap.
type SyntaxError struct {
	Line    int
	Problem string
}

func (e *SyntaxError) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Problem) }

// Generators often pass the protocol's number of entries, but seldom its size.
const maxEntriesRead = 10 * MaxEntries

// ErrTooLarge is for a document past what is read.
var ErrTooLarge = fmt.Errorf("it has over %d MiB or %d entries; split it, and list the parts in an index", MaxSize>>20, maxEntriesRead)

// Read takes XML or a list of URLs, plain or in gzip. It gives all or nothing.
func Read(r io.Reader) (*Document, error) {
	const sniffSize = 1024
	in := bufio.NewReader(r)
	r = in
	if magic, _ := in.Peek(2); string(magic) == "\x1F\x8B" {
		unzipped, err := gzip.NewReader(in)
		if err != nil {
			return nil, err
		}
		r = unzipped
	}
	in = bufio.NewReader(&limited{r: r, left: MaxSize})
	head, err := in.Peek(sniffSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	// Past any byte-order mark, white space, and the zeros of UTF-16.
	if start := bytes.IndexFunc(head, func(c rune) bool { return c > ' ' && c < 0x7F }); start >= 0 && head[start] == '<' {
		return readXML(in)
	}
	return readText(in)
}

type limited struct {
	r    io.Reader
	left int
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	if l.left -= n; l.left < 0 {
		return 0, ErrTooLarge
	}
	return n, err
}

func (d *Document) add(e Entry) error {
	switch count := len(d.Entries); count {
	case maxEntriesRead:
		return ErrTooLarge
	case cap(d.Entries):
		// Growing by a quarter, as append does, would take five times the final size.
		d.Entries = append(make([]Entry, 0, min(max(1, 2*count), maxEntriesRead)), d.Entries...)
	}
	d.Entries = append(d.Entries, e)
	return nil
}

var beginsLikeURL = regexp.MustCompile(`^(?i:https?://|/)`)

func readText(in io.Reader) (*Document, error) {
	d, lines, number := &Document{}, charsets.Lines(in), 1
	for ; lines.Scan(); number++ {
		switch line := strings.TrimSpace(lines.Text()); {
		case line == "" || line[0] == '#':
		case !beginsLikeURL.MatchString(line) || strings.Contains(line, "\t"):
			return nil, &SyntaxError{number, fmt.Sprintf("%.60q is not a URL; a sitemap is XML, or has one whole URL on each line", line)}
		default:
			if err := d.add(Entry{URL: line, Line: number}); err != nil {
				return nil, err
			}
		}
	}
	if err := lines.Err(); err != nil {
		return nil, &SyntaxError{number, err.Error()}
	}
	return d, nil
}

// xmlReader passes over every element that it does not know, such as an image's.
type xmlReader struct {
	*xml.Decoder
	document Document
	depth    int
	space    string // of the root, since sites misspell it or leave it out
	entry    Entry
	text     []byte
}

func readXML(in io.Reader) (*Document, error) {
	r := xmlReader{Decoder: charsets.NewXMLDecoder(in)}
	for {
		token, err := r.Token()
		line, _ := r.InputPos()
		switch token := token.(type) {
		case xml.StartElement:
			err = r.open(token, line)
		case xml.CharData:
			r.text = append(r.text, token...)
		case xml.EndElement:
			if err = r.close(token.Name); err == nil && r.depth == 0 {
				return &r.document, nil
			}
		}
		if errors.Is(err, ErrTooLarge) {
			return nil, err
		} else if err != nil {
			return nil, &SyntaxError{line, explain(err)}
		}
	}
}

func explain(err error) string {
	syntax, malformed := errors.AsType[*xml.SyntaxError](err)
	switch {
	case errors.Is(err, io.EOF) || malformed && syntax.Msg == "unexpected EOF":
		return "it breaks off before its closing tag"
	case malformed && strings.Contains(syntax.Msg, "entity"):
		return syntax.Msg + "; write & as &amp;"
	case malformed:
		return syntax.Msg
	}
	return err.Error()
}

func (r *xmlReader) open(e xml.StartElement, line int) error {
	const maxDepth = 64
	r.depth, r.text = r.depth+1, r.text[:0]
	switch isSync := e.Name.Space == namespaceSync; {
	case r.depth > maxDepth:
		return errors.New("its elements nest too deeply")
	case r.depth == 1 && e.Name.Local != "urlset" && e.Name.Local != "sitemapindex":
		return fmt.Errorf("it begins with <%.40s>, where a sitemap has <urlset> or <sitemapindex>", e.Name.Local)
	case r.depth == 1:
		r.space, r.document.IsIndex = e.Name.Space, e.Name.Local == "sitemapindex"
	case r.depth == 2 && isSync && e.Name.Local == "md":
		r.document.Meta = metaOf(e)
	case r.depth == 2 && isSync && e.Name.Local == "ln":
		r.document.Links = append(r.document.Links, Link{Rel: attribute(e, "rel"), URL: attribute(e, "href")})
	case r.depth == 2:
		r.entry = Entry{Line: line}
	case r.depth == 3 && isSync && e.Name.Local == "md":
		r.entry.Meta = new(metaOf(e))
	}
	return nil
}

func (r *xmlReader) close(name xml.Name) error {
	switch r.depth--; {
	case name.Space != r.space:
	case r.depth == 2 && name.Local == "loc":
		r.entry.URL = string(bytes.TrimSpace(r.text))
	case r.depth == 2 && name.Local == "lastmod":
		r.entry.Modified = parseDate(string(r.text))
	case r.depth != 1 || name.Local != "url" && name.Local != "sitemap":
	case r.entry.URL == "":
		return fmt.Errorf("this <%s> has no <loc>; give it one, or remove it", name.Local)
	default:
		return r.document.add(r.entry)
	}
	return nil
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return strings.TrimSpace(a.Value)
		}
	}
	return ""
}

func metaOf(e xml.StartElement) Meta {
	date := func(name string) time.Time { return parseDate(attribute(e, name)) }
	m := Meta{
		Capability: Capability(attribute(e, "capability")), At: date("at"), From: date("from"), Until: date("until"),
		Change: Change(attribute(e, "change")), ChangedAt: cmp.Or(date("datetime"), date("modified")), Hash: attribute(e, "hash"), Type: attribute(e, "type"),
	}
	if length, err := strconv.ParseInt(attribute(e, "length"), 10, 64); err == nil {
		m.Length = &length
	}
	return m
}

// parseDate takes the W3C's forms, and those that databases and feeds give.
// Without a zone it assumes UTC.
func parseDate(text string) time.Time {
	if text = strings.TrimSpace(text); text == "" {
		return time.Time{}
	}
	for _, layout := range []string{
		time.RFC3339, time.DateOnly, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05",
		time.DateTime, "2006-01-02 15:04:05Z07:00", "2006-01", "2006", time.RFC1123Z, time.RFC1123,
	} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC()
		}
	}
	return time.Time{}
}
