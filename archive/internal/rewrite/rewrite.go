// Package rewrite makes the URLs in an archived response lead into the archive.
//
// It replaces only the scheme and host of a URL. So a document keeps its bytes,
// its character set and its escapes, however broken. Safety does not depend on
// it: what it misses, the browser's policy blocks.
package rewrite

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// FontParameter is the name under which a Rewriter adds its FontPass to a query.
const FontParameter = "_sheaf_font"

// A Rewriter is for one document.
type Rewriter struct {
	// Base is the document's original URL.
	Base *url.URL
	// Root returns where a site is replayed, without a closing slash.
	Root func(site *url.URL) string
	// InFolders says that the roots are folders of one host. URLs that begin with a
	// slash then need a root too.
	InFolders bool
	// FontPass is set where the archive needs a login, which browsers do not send
	// with a font, or with a CORS request that does not ask for it.
	FontPass string
	// NoScripts shows what a page has for browsers without scripts.
	NoScripts bool
	// Scripts may be nil.
	Scripts *ScriptCache
}

var (
	// The groups are the scheme, the slashes, and what is the host if there are two of them.
	urlStart   = regexp.MustCompile(`^((?i)https?:)?([/\\]*)([^/\\?#]*)`)
	fontFace   = regexp.MustCompile(`(?i)@font-face\s*\{[^}]*`)
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	// A URL in an HLS playlist is a line, or the value of an attribute.
	playlistURL = regexp.MustCompile(`(?m)(?:^|URI=")([^#\s"][^\s"]*)`)
)

// An edit replaces some bytes of a text.
type edit struct {
	offset, drop int
	insert       string
}

// apply takes edits in the order of their offsets.
func apply(text string, edits []edit) string {
	if len(edits) == 0 {
		return text
	}
	var out strings.Builder
	var done int
	for _, e := range edits {
		if e.offset < done {
			continue
		}
		out.WriteString(text[done:e.offset])
		out.WriteString(e.insert)
		done = e.offset + e.drop
	}
	return out.String() + text[done:]
}

// appendEdit adds the edit, if one is needed, for a reference that is written at an offset.
func (r Rewriter) appendEdit(edits []edit, offset int, reference string) []edit {
	parts := urlStart.FindStringSubmatch(reference)
	scheme, slashes, host := strings.ToLower(parts[1]), parts[2], parts[3]
	hasOtherScheme := scheme != "" && scheme != r.Base.Scheme+":"
	// In CSS and JSON, \/ is one slash.
	if len(strings.ReplaceAll(slashes, `\/`, "/")) >= 2 || hasOtherScheme {
		if scheme == "" {
			scheme = r.Base.Scheme + ":"
		}
		withoutLogin := host[strings.LastIndexByte(host, '@')+1:]
		site, err := weburl.Parse(scheme + "//" + withoutLogin)
		if err != nil {
			return edits
		}
		root := r.Root(site)
		if rest := reference[len(parts[0]):]; r.InFolders && strings.IndexAny(rest, `/\`) != 0 {
			root += "/"
		}
		return append(edits, edit{offset, len(parts[0]), root})
	}
	// A scheme that is the document's own adds nothing to a relative URL.
	change := edit{offset: offset, drop: len(scheme)}
	if r.InFolders {
		change = r.confined(change, reference[len(scheme):])
	}
	if change.drop == 0 && change.insert == "" {
		return edits
	}
	return append(edits, change)
}

// confined extends an edit so that a path stays within its site's folder.
func (r Rewriter) confined(change edit, path string) edit {
	const up = "../"
	if rest, isRooted := strings.CutPrefix(path, "/"); isRooted {
		change.insert = r.Root(r.Base)
		change.drop += len(up) * stepsUp(rest)
		return change
	}
	depth := strings.Count(r.Base.EscapedPath(), "/") - 1
	change.drop += len(up) * max(0, stepsUp(path)-depth)
	return change
}

func stepsUp(path string) (steps int) {
	for strings.HasPrefix(path[len("../")*steps:], "../") {
		steps++
	}
	return steps
}

// asWritten returns the text of a reference at an offset, with any escapes that it has there.
func asWritten(text string, offset int, reference string) string {
	rest := text[offset:]
	if strings.HasPrefix(rest, reference) {
		return reference
	}
	if end := strings.IndexAny(rest, "\"') \n"); end >= 0 {
		return rest[:end]
	}
	return rest
}

// each rewrites the references that some walk finds in text.
func (r Rewriter) each(text string, walk func(visit func(offset int, reference string))) string {
	var edits []edit
	walk(func(offset int, reference string) {
		edits = r.appendEdit(edits, offset, asWritten(text, offset, reference))
	})
	return apply(text, edits)
}

// URL rewrites one reference.
func (r Rewriter) URL(text string) string {
	isSpace := func(c rune) bool { return c <= ' ' }
	offset := len(text) - len(strings.TrimLeftFunc(text, isSpace))
	return apply(text, r.appendEdit(nil, offset, strings.TrimFunc(text, isSpace)))
}

// Refresh rewrites the value of that header.
func (r Rewriter) Refresh(text string) string {
	return r.each(text, func(visit func(int, string)) { links.InRefresh(text, visit) })
}

// CSS rewrites a style sheet or a list of declarations.
func (r Rewriter) CSS(text string) string {
	text = r.each(text, func(visit func(int, string)) { links.EachInCSS([]byte(text), visit) })
	if r.FontPass == "" {
		return text
	}
	return fontFace.ReplaceAllStringFunc(text, r.withFontPass)
}

func (r Rewriter) withFontPass(rule string) string {
	var edits []edit
	links.EachInCSS([]byte(rule), func(offset int, reference string) {
		address, _, _ := strings.Cut(asWritten(rule, offset, reference), "#")
		if address == "" || strings.HasPrefix(strings.ToLower(address), "data:") {
			return
		}
		separator := "?"
		if strings.Contains(address, "?") {
			separator = "&"
		}
		edits = append(edits, edit{offset: offset + len(address), insert: separator + FontParameter + "=" + r.FontPass})
	})
	return apply(rule, edits)
}

// Playlist rewrites an HLS playlist, for a browser that plays it without a script.
func (r Rewriter) Playlist(text string) string {
	return r.each(text, func(visit func(int, string)) {
		for _, bounds := range playlistURL.FindAllStringSubmatchIndex(text, -1) {
			visit(bounds[2], text[bounds[2]:bounds[3]])
		}
	})
}

// importMap rewrites keys as well as values, so that they still match the rewritten imports.
func (r Rewriter) importMap(text string) string {
	text = strings.ReplaceAll(text, `"integrity"`, `"`+disabled+`integrity"`)
	return r.each(text, func(visit func(int, string)) {
		for _, bounds := range jsonString.FindAllStringIndex(text, -1) {
			if value := text[bounds[0]+1 : bounds[1]-1]; isSpecifierAURL(value) {
				visit(bounds[0]+1, value)
			}
		}
	})
}

func (r Rewriter) srcset(text string) string {
	return r.each(text, func(visit func(int, string)) { links.EachInSrcset(text, visit) })
}
