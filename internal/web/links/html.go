package links

import (
	"bytes"
	"strings"

	"golang.org/x/net/html"

	"github.com/sheaf-archive/sheaf/internal/content/htmlpage"
)

// How far markup is followed into srcdoc and conditional comments.
const maxNesting = 3

func (c *collector) page(source []byte) {
	c.charset = htmlpage.Charset(source, c.Header.Get("Content-Type"))
	if c.WantsTemplate {
		c.template = &templateReader{features: map[uint64]struct{}{}}
	}
	c.html(c.decode(source, c.charset), 0)
}

func (c *collector) html(source []byte, nesting int) {
	if nesting > maxNesting {
		return
	}
	tokens := htmlpage.NewTokenizer(bytes.NewReader(source), c.Meter)
	e := element{collector: c, nesting: nesting}
	for {
		switch tokens.Next() {
		case html.ErrorToken:
			return
		case html.StartTagToken, html.SelfClosingTagToken:
			e.read(tokens.Tokenizer)
			c.template.startTag(&e)
			e.links()
		case html.EndTagToken:
			if c.template != nil {
				name, _ := tokens.TagName()
				c.template.endTag(name)
			}
			e.name = e.name[:0]
		case html.TextToken:
			e.text(tokens.Tokenizer)
		case html.CommentToken:
			if comment := tokens.Text(); bytes.HasPrefix(comment, []byte("[if ")) {
				c.html(comment, nesting+1)
			}
		default:
			e.name = e.name[:0]
		}
	}
}

// read keeps slices of the tokenizer's buffer, which last until its next token.
func (e *element) read(tokens *html.Tokenizer) {
	name, more := tokens.TagName()
	e.name, e.attributes = append(e.name[:0], name...), e.attributes[:0]
	for more {
		var a attribute
		a.name, a.value, more = tokens.TagAttr()
		e.attributes = append(e.attributes, a)
	}
	switch string(name) {
	case "noscript", "noframes", "noembed", "iframe":
		tokens.NextIsNotRawText() // their content is for other browsers, and an archive serves those too
	case "script":
		kind := strings.ToLower(e.get("type"))
		e.isTemplate = strings.Contains(kind, "html") || strings.Contains(kind, "template")
		e.isImportMap = strings.HasPrefix(kind, "importmap")
		e.isData = !isExecutable(kind)
	}
}

func (e *element) text(tokens *html.Tokenizer) {
	switch name := string(e.name); {
	case name == "style":
		e.css(tokens.Text())
	case name == "script" && e.isTemplate:
		// Its links are full of placeholders.
	case name == "script" && e.isImportMap:
		e.importMap(tokens.Text())
	case name == "script":
		source := tokens.Text()
		e.template.inlineScript(e, source)
		e.script(source)
	case e.Text != nil || e.template != nil:
		e.visibleText(tokens.Text())
	}
}

func (e *element) visibleText(text []byte) {
	e.template.visibleText(text)
	if e.Text != nil {
		_, _ = e.Text.Write(text) // it is a hash or a buffer
	}
}
