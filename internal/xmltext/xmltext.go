// Package xmltext makes any string safe to put in an XML document.
package xmltext

import (
	"encoding/xml"
	"strings"
)

// Escape returns s as character data or as a quoted attribute's value. Invalid
// UTF-8 and characters that XML forbids become U+FFFD.
func Escape(s string) string {
	if !strings.ContainsFunc(s, needsCare) {
		return s
	}
	var escaped strings.Builder
	_ = xml.EscapeText(&escaped, []byte(s)) // a Builder cannot fail
	return escaped.String()
}

func needsCare(r rune) bool {
	return r < ' ' || r > '~' || r == '<' || r == '>' || r == '&' || r == '"' || r == '\''
}
