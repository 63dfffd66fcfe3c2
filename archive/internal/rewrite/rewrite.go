// Package rewrite makes the URLs in an archived response lead into the archive.
//
// It only puts a prefix before a URL, and leaves relative ones alone. So a
// document keeps its bytes, its character set and its escapes, however broken.
// Safety does not depend on it: what it misses, the browser's policy blocks.
package rewrite

import (
	"bytes"
	"net/url"
	"regexp"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A Rewriter is for one document.
type Rewriter struct {
	// Prefix is a path that ends in a slash, and that an absolute URL can follow.
	Prefix string
	Base   *url.URL
}

// edit returns what to put before a reference, and how many of its bytes to drop.
func (r Rewriter) edit(reference string) (insert string, drop int) {
	start := strings.ToLower(strings.ReplaceAll(reference[:min(len(reference), len("https:"))], `\`, "/"))
	switch {
	case strings.HasPrefix(start, "http:") || start == "https:":
		return r.Prefix, 0
	case strings.HasPrefix(start, "//"):
		return r.Prefix + r.Base.Scheme + ":", 0
	case strings.HasPrefix(start, "/"):
		return r.Prefix + weburl.Origin(r.Base), len("../") * stepsUp(reference[1:])
	}
	// A browser stops at a site's root, but here would climb on out of the site.
	return "", len("../") * max(0, stepsUp(reference)-strings.Count(r.Base.EscapedPath(), "/")+1)
}

func stepsUp(reference string) (steps int) {
	for strings.HasPrefix(reference[len("../")*steps:], "../") {
		steps++
	}
	return steps
}

// each rewrites the references that some walk finds in text.
func (r Rewriter) each(text string, walk func(visit func(offset int, reference string))) string {
	var out strings.Builder
	var done int
	walk(func(offset int, reference string) {
		insert, drop := r.edit(reference)
		if offset < done || !strings.HasPrefix(text[offset:], reference[:drop]) {
			return
		}
		if insert != "" || drop > 0 {
			out.WriteString(text[done:offset])
			out.WriteString(insert)
			done = offset + drop
		}
	})
	if out.Len()+done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// URL rewrites one reference.
func (r Rewriter) URL(text string) string {
	return r.each(text, func(visit func(int, string)) {
		reference := strings.TrimLeftFunc(text, func(c rune) bool { return c <= ' ' })
		visit(len(text)-len(reference), reference)
	})
}

// Refresh rewrites the value of that header.
func (r Rewriter) Refresh(text string) string {
	return r.each(text, func(visit func(int, string)) { links.InRefresh(text, visit) })
}

// CSS rewrites a style sheet or a list of declarations.
func (r Rewriter) CSS(text string) string {
	return r.each(text, func(visit func(int, string)) { links.EachInCSS([]byte(text), visit) })
}

func (r Rewriter) srcset(text string) string {
	return r.each(text, func(visit func(int, string)) { links.EachInSrcset(text, visit) })
}

var (
	useOfLocation = regexp.MustCompile(`location(?:\.href\s*=[^=]|\.assign\(|\.replace\(|\s*=[^=>]|\b)`)
	ownWindow     = regexp.MustCompile(`\b(?:window|document|self)\.$`)
	outerWindow   = regexp.MustCompile(`(?:^|[^\w.$]|window\.|self\.)((?:top|parent)\.)$`)
)

// Script renames the ways of setting location, which no script can wrap, to
// properties that the page's own script defines. On any other object they do what
// the old names did.
func Script(source []byte) []byte {
	const mark, outer = "_sheaf_", "_sheaf_top."
	var out []byte
	var done int
	for _, bounds := range useOfLocation.FindAllIndex(source, -1) {
		before, rest := source[max(done, bounds[0]-len("xwindow.parent.")):bounds[0]], source[bounds[0]+len("location"):bounds[1]]
		switch window := outerWindow.FindSubmatch(before); {
		case window != nil:
			out, done = append(append(out, source[done:bounds[0]-len(window[1])]...), outer...), bounds[0]
		case bytes.HasPrefix(rest, []byte(".")):
			at := bounds[0] + len("location.")
			out, done = append(append(out, source[done:at]...), mark...), at
		case len(rest) > 0 && ownWindow.Match(before):
			out, done = append(append(out, source[done:bounds[0]]...), mark...), bounds[0]
		}
	}
	return append(out, source[done:]...)
}
