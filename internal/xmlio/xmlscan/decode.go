package xmlscan

import (
	"bytes"
	"html"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

var reference = regexp.MustCompile(`&#?\w+;`)

const space = " \t\r\n"

// An Attribute has its name as it was written, with any prefix.
type Attribute struct{ Name, Value string }

// Attributes returns those of a tag, decoded as by [Unescape].
func Attributes(tag []byte) (all []Attribute) {
	if bytes.IndexByte(tag, '=') < 0 {
		return nil
	}
	rest := string(tag)
	for {
		before, after, found := strings.Cut(rest, "=")
		if !found {
			return all
		}
		before = strings.TrimRight(before, space)
		name := before[strings.LastIndexAny(before, space)+1:]
		var value string
		value, rest = cutValue(strings.TrimLeft(after, space))
		all = append(all, Attribute{Name: name, Value: Unescape(value)})
	}
}

// cutValue splits off an attribute's value, which may lack its quotes.
func cutValue(text string) (value, rest string) {
	if text != "" && (text[0] == '"' || text[0] == '\'') {
		value, rest, _ = strings.Cut(text[1:], text[:1])
		return value, rest
	}
	end := max(0, strings.IndexAny(text, space+">"))
	return text[:end], text[end:]
}

// Value returns that of the first attribute with a name, whatever its prefix, or "".
func Value(attributes []Attribute, localName string) string {
	for _, a := range attributes {
		if a.Name[strings.IndexByte(a.Name, ':')+1:] == localName {
			return a.Value
		}
	}
	return ""
}

// Unescape decodes character data. It knows the entities of HTML, leaves any other
// & as it is, reads invalid UTF-8 as Windows-1252, and drops control characters.
func Unescape(text string) string {
	if strings.Contains(text, "&") {
		text = reference.ReplaceAllStringFunc(text, resolve)
	}
	if utf8.ValidString(text) && !strings.ContainsFunc(text, IsForbidden) {
		return text
	}
	var clean strings.Builder
	for len(text) > 0 {
		c, size := utf8.DecodeRuneInString(text)
		if c == utf8.RuneError && size == 1 {
			c = charmap.Windows1252.DecodeByte(text[0])
		}
		if !IsForbidden(c) {
			clean.WriteRune(c)
		}
		text = text[size:]
	}
	return clean.String()
}

func resolve(entity string) string {
	resolved := html.UnescapeString(entity)
	// HTML would read the beginning of "&notation;" as "&not".
	if len(resolved) > 1 && strings.HasSuffix(resolved, ";") {
		return entity
	}
	return resolved
}

// IsForbidden reports whether XML 1.0 has no place for a character.
func IsForbidden(c rune) bool {
	return c < ' ' && c != '\t' && c != '\n' && c != '\r' || c == 0xFFFE || c == 0xFFFF
}

// AppendEscaped appends a piece of the kind Text or CData in the form that [Unescape] takes.
// Pieces must be joined first, since one may end within a reference or a character.
func AppendEscaped(text []byte, kind Kind, piece []byte) []byte {
	if kind == CData {
		piece = bytes.ReplaceAll(piece, []byte("&"), []byte("&amp;"))
	}
	return append(text, piece...)
}
