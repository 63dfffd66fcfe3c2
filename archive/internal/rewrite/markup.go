package rewrite

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"

	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// How far srcdoc is followed.
const maxNesting = 3

// disabled begins the name of an attribute that must have no effect.
const disabled = "data-archived-"

var noscriptTag = regexp.MustCompile(`(?i)^(</?)noscript\b`)

// Additions are markup to put into a page. Either may be empty.
type Additions struct {
	// Head goes before anything that can load or run.
	Head string
	// Body goes before the first thing that is shown.
	Body string
}

type document struct {
	Rewriter
	Additions
	// head is kept for the documents within this one. If it is empty, the archive's
	// script is absent, and so scripts are left as they are.
	head    string
	out     bytes.Buffer
	hasBase bool
	nesting int
}

// Markup rewrites HTML, XHTML or SVG in any character set that agrees with ASCII.
func (r Rewriter) Markup(source []byte, add Additions) []byte {
	return (&document{Rewriter: r, Additions: add, head: add.Head}).rewrite(source)
}

func (d *document) rewrite(source []byte) []byte {
	d.out.Grow(len(source) + len(source)/8)
	tokens := html.NewTokenizer(bytes.NewReader(source))
	var open tag // the start tag that came just before
	for {
		kind := tokens.Next()
		raw := string(tokens.Raw())
		var current tag
		switch kind {
		case html.ErrorToken:
			d.out.WriteString(d.Head + d.Body + raw)
			return d.out.Bytes()
		case html.StartTagToken, html.SelfClosingTagToken:
			current = parseTag(raw)
			d.addBefore(current.name)
			d.out.WriteString(d.unhidden(d.tag(current)))
			hasMarkup := slices.Contains([]string{"noscript", "noframes", "noembed"}, current.name)
			if hasMarkup || kind == html.SelfClosingTagToken && current.name != "script" {
				tokens.NextIsNotRawText()
			}
		case html.EndTagToken:
			d.out.WriteString(d.unhidden(raw))
		case html.TextToken:
			d.out.WriteString(d.textIn(open, raw))
		default:
			d.out.WriteString(raw)
		}
		open = current
	}
}

func (d *document) textIn(element tag, text string) string {
	scriptType := element.get("type")
	switch {
	case element.name == "style":
		return d.CSS(text)
	case element.name != "script" || d.head == "":
		return text
	case scriptType == "importmap":
		return d.importMap(text)
	case scriptType == "" || scriptType == "module" || strings.HasSuffix(scriptType, "script"):
		return d.Script(text)
	}
	return text
}

// unhidden renames a noscript tag when scripts are off. The archive's own script
// still runs then, so the browser would hide the element.
func (d *document) unhidden(rawTag string) string {
	if !d.NoScripts {
		return rawTag
	}
	return noscriptTag.ReplaceAllString(rawTag, "${1}archived-noscript")
}

func (d *document) addBefore(element string) {
	// A meta element stays near the start, where a browser looks for the encoding.
	if slices.Contains([]string{"html", "head", "meta", "title"}, element) {
		return
	}
	d.out.WriteString(d.Head)
	d.Head = ""
	if !slices.Contains([]string{"link", "base", "style", "script", "noscript", "template", "body"}, element) {
		if element != "frameset" { // which anything shown before it would cancel
			d.out.WriteString(d.Body)
		}
		d.Body = ""
	}
}

func (d *document) tag(t tag) string {
	var out strings.Builder
	var done int
	if d.FontPass != "" && usesCORS(t) {
		done = len("<") + len(t.name)
		out.WriteString(t.raw[:done] + ` crossorigin="use-credentials"`)
	}
	for _, a := range t.attributes {
		if isHarmful(t, a.name) || d.FontPass != "" && a.name == "crossorigin" {
			out.WriteString(t.raw[done:a.start] + disabled)
			done = a.start
		} else if value := d.attribute(t, a); value != a.value {
			if isQuoted := strings.ContainsAny(t.raw[a.valueStart-1:a.valueStart], `"'`); !isQuoted && strings.ContainsAny(value, space+">") {
				value = `"` + value + `"`
			}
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

// usesCORS is true of every script, since what it imports is fetched as it was itself.
func usesCORS(t tag) bool {
	hasAttribute := slices.ContainsFunc(t.attributes, func(a attribute) bool { return a.name == "crossorigin" })
	return hasAttribute || t.name == "script" || t.name == "link" && t.get("rel") == "modulepreload"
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
	case a.name == "srcdoc" && a.value != "" && d.nesting < maxNesting:
		inner := &document{Rewriter: d.Rewriter, Additions: Additions{Head: d.head}, head: d.head, nesting: d.nesting + 1}
		rewritten := inner.rewrite([]byte(html.UnescapeString(a.value)))
		return asciiOnly(html.EscapeString(string(rewritten)), a.value)
	case d.head != "" && (strings.HasPrefix(a.name, "on") || a.name == "href" && strings.HasPrefix(t.get("href"), "javascript:")):
		return unescaped(a.value, d.handler) // to the parser, javascript: is a label
	case isURL(t, a.name):
		// Some pages write even a URL's slashes as references.
		if beforeQuery, _, _ := strings.Cut(a.value, "?"); strings.Contains(beforeQuery, "&") {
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
		return asciiOnly(html.EscapeString(rewritten), value)
	}
	return value
}

// asciiOnly writes as references those characters that the original had as
// references, since the page may not be in UTF-8.
func asciiOnly(text, original string) string {
	var out strings.Builder
	for len(text) > 0 {
		c, size := utf8.DecodeRuneInString(text)
		if size > 1 && !strings.Contains(original, text[:size]) {
			fmt.Fprintf(&out, "&#%d;", c)
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}
