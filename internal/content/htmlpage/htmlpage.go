// Package htmlpage reads what an HTML page says: its text, and its statements
// about itself.
package htmlpage

import (
	"bytes"
	"cmp"
	"io"
	"regexp"
	"runtime"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
	"github.com/sheaf-archive/sheaf/internal/content/memory"
)

// MaxSize is how much of a page is read.
const MaxSize = 4 << 20

// Page is what was found. All its text is UTF-8, with white space collapsed.
type Page struct {
	Title    string
	Language string
	// Statements come from meta and link elements, in order.
	Statements []Statement
	// JSONLD holds the scripts of that type, unparsed.
	JSONLD []string
	Blocks []Block
	Base   string
	// Anchors is set only by ReadWithAnchors.
	Anchors []Anchor
}

// Anchor is a link as it is written, with its text or its image's, which may be empty.
type Anchor struct{ Href, Text string }

// Statement is a meta element's name and content, or a link's rel and href.
type Statement struct {
	Name  string // in lower case
	Value string
	Link  bool
}

// Block is a paragraph, heading or the like.
type Block struct {
	Text string
	// Marginal says that it is navigation, code or other than the page's prose.
	Marginal bool
}

var declaredCharset = regexp.MustCompile(`(?i)<(?:meta\s[^>]*?charset|\?xml\s[^>]*?encoding)\s*=\s*["']?\s*([\w:.-]+)`)

// Charset names the encoding of a page that begins with source.
func Charset(source []byte, contentType string) string {
	return charsets.Choose(source, charsets.Of(contentType), declaredIn(source))
}

func declaredIn(source []byte) string {
	match := declaredCharset.FindSubmatch(source[:min(len(source), 4096)])
	if match == nil {
		return ""
	}
	return string(match[1])
}

// Read takes any HTML, however broken. It fails only if content cannot be read.
func Read(content *io.SectionReader, contentType string) (*Page, error) {
	return ReadWithin(content, contentType, nil)
}

// MinMemory returns what a meter must allow for any of a page to be read.
func MinMemory(size int64) int64 {
	// The source, and its UTF-8 of up to three times the size, which grows by copying.
	return 128<<10 + 8*min(size, MaxSize)
}

// ReadWithin is Read for as much of the page as fits in a meter.
func ReadWithin(content *io.SectionReader, contentType string, meter *memory.Meter) (*Page, error) {
	return (&reader{meter: meter}).readFrom(content, contentType)
}

func (r *reader) readFrom(content *io.SectionReader, contentType string) (*Page, error) {
	source := make([]byte, min(content.Size(), MaxSize))
	if _, err := io.ReadFull(content, source); err != nil {
		return nil, err
	}
	return r.read(source, Charset(source, contentType)), nil
}

// ReadWithAnchors is Read for a page in memory, with its links. It detects an encoding
// that the page does not declare.
func ReadWithAnchors(source []byte, contentType string) *Page {
	source = source[:min(len(source), MaxSize)]
	charset := charsets.Detect(source, charsets.Of(contentType), declaredIn(source))
	return (&reader{anchors: &anchors{}}).read(source, charset)
}

func (r *reader) read(source []byte, charset string) *Page {
	text := charsets.Decode(source, charset)
	r.charge(len(source) + cap(text))
	r.tokens = NewTokenizer(bytes.NewReader(text), r.meter)
	var last lastTags
	if r.statementsOnly {
		last = findLastTags(text)
	}
	var offset int
	for count := 1; !r.isFull; count++ {
		if r.statementsOnly && r.hasAllStatements(offset, last) {
			break
		}
		kind := r.tokens.Next()
		offset += len(r.tokens.Raw())
		switch kind {
		case html.ErrorToken:
			r.endBlock()
			r.anchors.end(&r.page)
			return &r.page
		case html.TextToken:
			r.text()
		case html.StartTagToken, html.SelfClosingTagToken:
			r.start(kind == html.SelfClosingTagToken)
		case html.EndTagToken:
			r.end()
		}
		if count%1024 == 0 {
			runtime.Gosched() // a server may have visitors waiting
		}
	}
	return &r.page
}

// What a block or a statement takes beside its text, in a list that grows by copying.
const blockMemory, statementMemory = 112, 200

// charge reports whether there is room. Once there is none, reading ends.
func (r *reader) charge(bytes int) bool {
	r.isFull = r.isFull || r.meter.Charge(int64(bytes)) != nil
	return !r.isFull
}

func (r *reader) addStatement(s Statement) {
	if r.charge(statementMemory + len(s.Name) + len(s.Value)) {
		r.page.Statements = append(r.page.Statements, s)
	}
}

// addJSONLD charges for parsing the script too, and passes over one that would not fit.
func (r *reader) addJSONLD(script []byte) {
	const perByte, perObject, perValue = 8, 500, 150
	parsing := perByte*len(script) + perObject*bytes.Count(script, []byte("{")) + perValue*(1+bytes.Count(script, []byte(",")))
	if r.meter.Charge(int64(parsing)) == nil {
		r.page.JSONLD = append(r.page.JSONLD, string(script))
	}
}

type reader struct {
	tokens *Tokenizer
	page   Page
	block  []byte
	meter  *memory.Meter
	isFull bool
	// blockPeak is what has been charged for block.
	blockPeak int64
	// rawText is the element, such as script, whose content comes next.
	rawText  atom.Atom
	isJSONLD bool
	// These count the open elements that began an area of each kind.
	marginal, foreign area
	// anchors is nil unless they are wanted.
	anchors *anchors
	// statementsOnly leaves out the blocks.
	statementsOnly bool
}

type area struct {
	element atom.Atom
	depth   int
}

func (a *area) enter(element atom.Atom, begins bool) {
	if a.depth > 0 && element == a.element {
		a.depth++
	} else if a.depth == 0 && begins {
		a.element, a.depth = element, 1
	}
}

func (a *area) leave(element atom.Atom) {
	if a.depth > 0 && element == a.element {
		a.depth--
	}
}

func collapse(text []byte) string {
	var out strings.Builder
	out.Grow(len(text))
	for word := range bytes.FieldsSeq(text) {
		if out.Len() > 0 {
			out.WriteByte(' ')
		}
		out.Write(word)
	}
	return out.String()
}

func (r *reader) text() {
	switch {
	case r.isJSONLD:
		r.addJSONLD(r.tokens.Text())
	case r.rawText == atom.Title && r.foreign.depth == 0:
		r.page.Title = cmp.Or(r.page.Title, collapse(r.tokens.Text()))
	case r.rawText == 0 && !r.statementsOnly:
		text := r.tokens.Text()
		if r.meter.Raise(&r.blockPeak, 2*int64(len(r.block)+len(text))) != nil {
			r.endBlock()
			r.isFull = true
			return
		}
		r.block = append(r.block, text...)
		r.anchors.add(text)
	}
}

func (r *reader) endBlock() {
	if len(bytes.TrimSpace(r.block)) > 0 && r.charge(blockMemory+len(r.block)) {
		r.page.Blocks = append(r.page.Blocks, Block{Text: collapse(r.block), Marginal: r.marginal.depth+r.foreign.depth > 0})
	}
	r.block = r.block[:0]
}

// attributes are those of a tag that matter here.
type attributes struct{ name, content, rel, href, kind, lang, role, alt string }

func (r *reader) attributes(more bool) (a attributes) {
	for more {
		var key, value []byte
		switch key, value, more = r.tokens.TagAttr(); string(key) {
		case "name", "property", "http-equiv":
			a.name = cmp.Or(a.name, strings.ToLower(collapse(value)))
		case "content":
			a.content = collapse(value)
		case "rel":
			a.rel = strings.ToLower(collapse(value))
		case "href":
			a.href = collapse(value)
		case "type":
			a.kind = strings.ToLower(collapse(value))
		case "lang", "xml:lang":
			a.lang = collapse(value)
		case "alt":
			a.alt = string(value)
		case "role":
			a.role = collapse(value)
		}
	}
	return a
}

func (r *reader) start(selfClosing bool) {
	name, hasAttributes := r.tokens.TagName()
	element := atom.Lookup(name)
	if element == atom.A && r.anchors != nil {
		r.anchors.begin(&r.page, r.attributes(hasAttributes).href)
	}
	if isInline(element) {
		return
	}
	r.endBlock()
	a := r.attributes(hasAttributes)
	r.anchors.addApart(a.alt)
	switch element {
	case atom.Area:
		r.anchors.addArea(&r.page, a.href, a.alt)
	case atom.Base:
		r.page.Base = cmp.Or(r.page.Base, a.href)
	case atom.Html:
		r.page.Language = cmp.Or(r.page.Language, a.lang)
	case atom.Meta:
		r.addStatement(Statement{Name: a.name, Value: a.content})
	case atom.Link:
		r.addStatement(Statement{Name: a.rel, Value: a.href, Link: true})
	case atom.Script, atom.Style, atom.Title, atom.Noscript, atom.Iframe, atom.Noframes, atom.Noembed, atom.Textarea:
		if selfClosing { // as XHTML has it
			r.tokens.NextIsNotRawText()
		} else {
			r.rawText, r.isJSONLD = element, element == atom.Script && a.kind == "application/ld+json"
		}
	case atom.Img, atom.Br, atom.Hr, atom.Input:
	default:
		if !selfClosing {
			r.marginal.enter(element, isMarginal(element) || a.role == "navigation" || a.role == "contentinfo")
			r.foreign.enter(element, element == atom.Svg || element == atom.Math || element == atom.Template)
		}
	}
}

func (r *reader) end() {
	name, _ := r.tokens.TagName()
	r.rawText, r.isJSONLD = 0, false
	if element := atom.Lookup(name); element == atom.A {
		r.anchors.end(&r.page)
	} else if !isInline(element) {
		r.endBlock()
		r.marginal.leave(element)
		r.foreign.leave(element)
	}
}

func isInline(element atom.Atom) bool {
	switch element {
	case atom.A, atom.Span, atom.B, atom.I, atom.U, atom.S, atom.Em, atom.Strong, atom.Code, atom.Tt, atom.Font, atom.Small, atom.Big,
		atom.Sub, atom.Sup, atom.Abbr, atom.Cite, atom.Q, atom.Kbd, atom.Samp, atom.Var, atom.Mark, atom.Time, atom.Wbr, atom.Dfn, atom.Ins, atom.Del:
		return true
	}
	return false
}

func isMarginal(element atom.Atom) bool {
	return element == atom.Nav || element == atom.Footer || element == atom.Aside || element == atom.Pre || element == atom.Select
}
