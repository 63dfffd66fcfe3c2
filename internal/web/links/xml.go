package links

import (
	"bufio"
	"encoding/xml"
	"io"
	"net/url"
	"regexp"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/web/weburl"
	"github.com/sheaf-archive/sheaf/internal/xmlio/xmltoken"
)

const maxXMLDepth = 256

var styleSheetTarget = regexp.MustCompile(`href\s*=\s*["']([^"']*)`)

// An xmlElement is one that is open.
type xmlElement struct {
	xml.StartElement
	base *url.URL
	text []byte
	// isPermalink says that an RSS guid is also an address.
	isPermalink bool
}

// xml reads sitemaps, RSS, Atom and SVG. In other XML it finds the usual attributes.
func (c *collector) xml(in io.Reader) error {
	decoder := xmltoken.NewDecoder(in, c.Meter)
	decoder.Strict, decoder.Entity = false, xml.HTMLEntity
	open := []xmlElement{{base: c.URL}} // the document
	for len(open) < maxXMLDepth && !c.overflowed {
		token, err := decoder.Token()
		if err != nil {
			return unlessEmpty(err)
		}
		switch top := &open[len(open)-1]; token := token.(type) {
		case xml.ProcInst:
			if match := styleSheetTarget.FindSubmatch(token.Inst); match != nil && token.Target == "xml-stylesheet" {
				c.add(string(match[1]), Embed)
			}
		case xml.StartElement:
			e := xmlElement{StartElement: token}
			e.base = rebase(top.base, e.get("base"))
			e.isPermalink = e.get("isPermaLink") != "false"
			c.xmlAttributes(e)
			e.Attr = nil // the open elements would hold them all
			open = append(open, e)
		case xml.CharData:
			top.text = append(top.text, token...)
		case xml.EndElement:
			c.xmlText(*top, open[len(open)-2].Name.Local)
			open = open[:len(open)-1]
		}
	}
	return nil
}

// rebase applies an xml:base attribute. A bad one changes nothing.
func rebase(outer *url.URL, written string) *url.URL {
	if written == "" {
		return outer
	}
	base, err := weburl.Resolve(outer, written)
	if err != nil || len(base.Path) > maxReference {
		return outer
	}
	return base
}

func (e xmlElement) get(name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// absolute applies xml:base.
func (c *collector) absolute(e xmlElement, text string) string {
	if text = strings.TrimSpace(text); e.base != c.URL && text != "" {
		if u, err := weburl.Resolve(e.base, text); err == nil {
			return u.String()
		}
	}
	return text
}

func (c *collector) xmlAttributes(e xmlElement) {
	for _, a := range e.Attr {
		switch name := e.Name.Local; a.Name.Local {
		case "href":
			switch {
			case name == "a":
				c.add(c.absolute(e, a.Value), Navigation)
			case name == "link" && e.get("rel") != "enclosure":
				c.related(c.absolute(e, a.Value), e.get("rel"))
			default:
				c.add(c.absolute(e, a.Value), Embed)
			}
		case "src", "url":
			c.add(c.absolute(e, a.Value), Embed)
		case "style", "fill", "stroke", "filter", "mask", "clip-path":
			c.css([]byte(a.Value))
		}
	}
}

func (c *collector) xmlText(e xmlElement, parent string) {
	switch text := string(e.text); e.Name.Local {
	case "loc", "content_loc", "thumbnail_loc":
		if parent == "sitemap" {
			c.add(text, Sitemap)
		} else {
			c.add(text, Navigation)
		}
	case "link", "comments", "guid":
		if e.Name.Local == "link" || isAbsolute(strings.TrimSpace(text)) && e.isPermalink {
			c.add(c.absolute(e, text), Navigation)
		}
	case "url", "icon", "logo":
		c.add(c.absolute(e, text), Embed)
	case "description", "encoded", "content", "summary":
		if strings.Contains(text, "<") {
			c.html(e.text, 1)
		}
	case "style":
		c.css(e.text)
	case "script":
		c.script(e.text)
	}
}

func (c *collector) textSitemap(in io.Reader) error {
	lines := bufio.NewScanner(in)
	for lines.Scan() && !c.overflowed {
		if line := strings.Trim(lines.Text(), "\uFEFF \t"); isAbsolute(line) {
			c.add(line, Navigation)
		}
	}
	return lines.Err()
}
