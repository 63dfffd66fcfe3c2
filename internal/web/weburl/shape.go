package weburl

import (
	"net/url"
	"regexp"
	"strings"
)

var numbers = regexp.MustCompile(`%[0-9A-Fa-f]{2}|[0-9a-f]{16,}|\d+`)

// Shape is a URL with its numbers replaced by {n}, as a trap's pattern.
func Shape(u *url.URL) string {
	shape := numbers.ReplaceAllStringFunc(strings.ReplaceAll(u.RequestURI(), "=-", "="), func(found string) string {
		if found[0] == '%' {
			return found
		}
		return "{n}"
	})
	if u.Host == "" {
		return shape
	}
	return Origin(u) + shape
}

// IsShape reports whether text is a Shape, in which … may also stand for anything.
func IsShape(text string) bool { return strings.Contains(text, "{n}") || strings.Contains(text, "…") }

// ShapePattern returns a regular expression for the URLs of a shape, over either scheme.
func ShapePattern(shape string) string {
	pattern := strings.NewReplacer(`\{n\}`, `(?:-?\d+|[0-9a-f]{16,})`, "/…/", "/(?:.*/)?", "…", ".*").Replace(regexp.QuoteMeta(shape)) + "$"
	if _, rest, found := strings.Cut(pattern, "://"); found {
		return "^https?://" + rest
	}
	return pattern
}
