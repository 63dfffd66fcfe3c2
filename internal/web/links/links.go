// Package links finds the URLs that a response leads to, and resolves them as a
// browser would. It takes any bytes, however broken or large.
package links

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"

	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/internal/content/memory"
	"github.com/sheaf-archive/sheaf/internal/web/contentcoding"
	"github.com/sheaf-archive/sheaf/internal/web/robots"
)

// What is read of one document, after decompression.
const (
	MaxSize = 16 << 20
	// MaxListSize is for sitemaps and other XML, which is streamed.
	MaxListSize = 64 << 20
	MaxLinks    = 100_000
)

// ErrTooMany is why the later links of a document are left out.
var ErrTooMany = fmt.Errorf("it has over %d links", MaxLinks)

// Kind is how one URL leads to another. The letters are Heritrix's.
type Kind byte

// The kinds of link.
const (
	Navigation Kind = 'L'
	// Embed is a part of the page, such as an image, a style sheet or a frame.
	Embed Kind = 'E'
	// Guess is text that looks like a URL, as in a script.
	Guess    Kind = 'X'
	Redirect Kind = 'R'
	Sitemap  Kind = 'M'
)

// Link is an HTTP or HTTPS URL without a fragment.
type Link struct {
	URL  *url.URL
	Kind Kind
	// IsImport marks a Guess that a script imports as a module, so it is sure to be a URL.
	IsImport bool
}

// Document is a response to look into.
type Document struct {
	URL    *url.URL
	Status int
	Header http.Header
	// Body is still in its content encoding. It is nil to look only at Header.
	Body io.Reader

	// Page, if not nil, is what led here. A script's URLs are mostly relative to it.
	Page *url.URL
	// IsSitemap says that it was named as one, and so may be a list in plain text.
	IsSitemap bool
	// OneRendition takes only one good quality of a video, with its audio and subtitles.
	OneRendition bool
	// OnlyItem takes the document for a repository's landing page. It leaves out all
	// but its parts, its redirects and the files of its item.
	OnlyItem bool
	// ImportPrefixes are those of Page's import map.
	ImportPrefixes []ImportPrefix
	// Agent is the robot whose tags are wanted.
	Agent string
	// WantsTemplate asks for the Template of HTML.
	WantsTemplate bool
	// Text, if not nil, is given the visible text of HTML.
	Text io.Writer
	// Meter, if not nil, limits the memory beyond that of Body's first MaxSize bytes.
	Meter *memory.Meter
}

// Found is what a document holds.
type Found struct {
	Links []Link
	Tags  robots.Tags
	// ImportPrefixes are the Document's, with those of its own import map.
	ImportPrefixes []ImportPrefix
	Template       Template
	// Incomplete, if not nil, is why there may be more.
	Incomplete error
}

// Extract returns each link once for each kind, in the order of the document.
func Extract(d Document) Found {
	c := &collector{Document: d, base: d.URL, tags: robots.Tags{Agent: d.Agent}, noted: map[reference]struct{}{}}
	c.headers()
	fromHeaders := c.resolve()
	var err error
	if d.Body != nil && MayHaveLinks(d.Header.Get("Content-Type")) {
		err = c.body()
	}
	found := slices.Concat(fromHeaders, c.resolve())
	if d.OnlyItem {
		found = slices.DeleteFunc(found, func(l Link) bool { return l.Kind == Guess && !l.IsPart() })
	}
	if c.overflowed {
		err = ErrTooMany
	}
	if d.Meter.Refused() {
		err = memory.ErrLimit
	}
	return Found{Links: found, Tags: c.tags, ImportPrefixes: c.ImportPrefixes, Template: c.template.template(), Incomplete: err}
}

func (c *collector) body() (err error) {
	// Or one page that trips a parser would end a crawl each time that it goes on.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its parser crashed: %v", cause)
		}
	}()
	decoded, err := contentcoding.Decode(c.Body, c.Header.Values("Content-Encoding"))
	if err != nil {
		return unlessEmpty(err)
	}
	in := bufio.NewReaderSize(decoded, sniffSize)
	head, _ := in.Peek(sniffSize) // reading on meets the same error
	contentType := c.Header.Get("Content-Type")
	if bytes.HasPrefix(head, []byte("\x1F\x8B")) && (c.IsSitemap || namesSitemap(c.URL)) {
		if decoded, err = contentcoding.Decode(in, []string{"gzip"}); err != nil {
			return err
		}
		in, contentType = bufio.NewReaderSize(decoded, sniffSize), ""
		head, _ = in.Peek(sniffSize)
	}
	if isLinkSet(contentType) {
		return whole(in, c.linkSet)
	}
	switch c.syntaxOf(contentType, head) {
	case htmlSyntax:
		return whole(in, c.page)
	case cssSyntax:
		return whole(in, c.styleSheet)
	case scriptSyntax:
		return whole(in, c.scriptFile)
	case xmlSyntax:
		return streamed(in, MaxListSize, c.xml)
	case hlsSyntax:
		return whole(in, c.hls)
	case dashSyntax:
		return streamed(in, maxManifestSize, func(in io.Reader) error {
			source, err := io.ReadAll(in)
			if err != nil {
				return err
			}
			return c.dash(source)
		})
	case listSyntax:
		return streamed(in, MaxListSize, c.textSitemap)
	default:
		return nil
	}
}

func unlessEmpty(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// whole parses what could be read, even if that is not all.
func whole(in io.Reader, parse func([]byte)) error {
	return streamed(in, MaxSize, func(in io.Reader) error {
		source, err := io.ReadAll(in)
		parse(source)
		return err
	})
}

func streamed(in io.Reader, limit int64, parse func(io.Reader) error) error {
	limited := &io.LimitedReader{R: in, N: limit + 1}
	if err := parse(limited); limited.N > 0 {
		return err
	}
	return fmt.Errorf("only its first %s were read", bytesize.Format(limit))
}
