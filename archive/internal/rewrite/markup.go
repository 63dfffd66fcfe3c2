package rewrite

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// How far srcdoc is followed.
const maxNesting = 3

// disabled begins the name of an attribute that must have no effect.
const disabled = "data-archived-"

// Additions are markup to put into a page. Either may be empty.
type Additions struct {
	// Head goes before everything but the doctype and the html and head tags.
	Head string
	// Body goes before the first thing that is shown.
	Body string
}

type document struct {
	Rewriter
	Additions
	out     bytes.Buffer
	hasBase bool
	nesting int
}

// Markup rewrites HTML, XHTML or SVG in any character set that agrees with ASCII.
func (r Rewriter) Markup(source []byte, add Additions) []byte {
	return (&document{Rewriter: r, Additions: add}).rewrite(source)
}

func (d *document) rewrite(source []byte) []byte {
	d.out.Grow(len(source) + len(source)/8)
	tokens := html.NewTokenizer(bytes.NewReader(source))
	var open tag // the start tag that came just before
	for {
		kind := tokens.Next()
		raw, current := tokens.Raw(), tag{}
		switch {
		case kind == html.ErrorToken:
			d.out.WriteString(d.Head + d.Body)
			d.out.Write(raw)
			return d.out.Bytes()
		case kind == html.StartTagToken || kind == html.SelfClosingTagToken:
			current = parseTag(string(raw))
			d.addBefore(current.name)
			d.out.WriteString(d.tag(current))
			if slices.Contains([]string{"noscript", "noframes", "noembed"}, current.name) || kind == html.SelfClosingTagToken && current.name != "script" {
				tokens.NextIsNotRawText()
			}
		case kind == html.TextToken && open.name == "style":
			d.out.WriteString(d.CSS(string(raw)))
		case kind == html.TextToken && open.name == "script" && isCode(open.get("type")):
			d.out.Write(Script(raw))
		default:
			d.out.Write(raw)
		}
		open = current
	}
}

func isCode(scriptType string) bool {
	return scriptType == "" || scriptType == "module" || strings.Contains(scriptType, "script")
}

func (d *document) addBefore(element string) {
	if element == "html" || element == "head" {
		return
	}
	d.out.WriteString(d.Head)
	d.Head = ""
	if !slices.Contains([]string{"meta", "title", "link", "base", "style", "script", "noscript", "template", "body"}, element) {
		if element != "frameset" { // which anything shown before it would cancel
			d.out.WriteString(d.Body)
		}
		d.Body = ""
	}
}

func (d *document) tag(t tag) string {
	var out strings.Builder
	var done int
	for _, a := range t.attributes {
		if isHarmful(t, a.name) {
			out.WriteString(t.raw[done:a.start] + disabled)
			done = a.start
		} else if value := d.attribute(t, a); value != a.value {
			out.WriteString(t.raw[done:a.valueStart] + value)
			done = a.valueStart + len(a.value)
		}
	}
	if base := t.get("href"); t.name == "base" && base != "" && !d.hasBase {
		resolved, _ := weburl.Resolve(d.Base, html.UnescapeString(t.written("href"))) // nil if it is no web address
		d.Base, d.hasBase = cmp.Or(resolved, d.Base), true
	}
	return out.String() + t.raw[done:]
}

// isHarmful reports whether an attribute would refuse rewritten content, or reach
// another host in a way that no policy covers.
func isHarmful(t tag, name string) bool {
	switch name {
	case "integrity", "ping", "manifest":
		return true
	case "http-equiv":
		return slices.Contains([]string{"content-security-policy", "x-dns-prefetch-control", "set-cookie"}, t.get(name))
	case "rel":
		return t.name == "link" && slices.ContainsFunc(strings.Fields(t.get(name)), func(rel string) bool {
			return rel == "preconnect" || rel == "dns-prefetch" || rel == "prerender"
		})
	}
	return false
}

func (d *document) attribute(t tag, a attribute) string {
	switch {
	case a.name == "srcset" || a.name == "imagesrcset":
		return d.srcset(a.value)
	case a.name == "style":
		return unescaped(a.value, d.CSS)
	case a.name == "content" && t.get("http-equiv") == "refresh":
		return unescaped(a.value, d.Refresh)
	case a.name == "srcdoc" && d.nesting < maxNesting:
		return unescaped(a.value, func(source string) string {
			return string((&document{Rewriter: d.Rewriter, nesting: d.nesting + 1}).rewrite([]byte(source)))
		})
	case strings.HasPrefix(a.name, "on") || a.name == "href" && strings.HasPrefix(t.get("href"), "javascript:"):
		return string(Script([]byte(a.value)))
	case isURL(t, a.name):
		// Some pages write even a URL's slashes as references.
		if start, _, _ := strings.Cut(a.value[:min(len(a.value), len("https://"))], "?"); strings.Contains(start, "&#") || strings.HasSuffix(start, "&") {
			return unescaped(a.value, d.URL)
		}
		return d.URL(a.value)
	}
	return a.value
}

func isURL(t tag, name string) bool {
	switch name {
	case "href", "xlink:href", "src", "poster", "background", "lowsrc", "dynsrc", "cite", "longdesc", "action", "formaction", "codebase":
		return true
	case "data":
		return t.name == "object"
	case "value":
		return t.name == "param" && slices.Contains([]string{"movie", "src", "url", "filename"}, t.get("name"))
	}
	return false
}

// unescaped applies rewrite to what a value stands for.
func unescaped(value string, rewrite func(string) string) string {
	if !strings.Contains(value, "&") {
		return rewrite(value)
	}
	plain := html.UnescapeString(value)
	if rewritten := rewrite(plain); rewritten != plain {
		return html.EscapeString(rewritten)
	}
	return value
}
