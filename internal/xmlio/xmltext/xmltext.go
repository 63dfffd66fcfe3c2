// Package xmltext makes any string safe to put in an XML document.
package xmltext

import (
	"encoding/xml"
	"strings"
	"unicode/utf8"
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

// AppendText appends s as character data. Unlike Escape, it leaves quotes, tabs
// and line feeds as they are.
func AppendText(to []byte, s string) []byte {
	plain := 0
	for plain < len(s) && s[plain] >= ' ' && s[plain] <= '~' && s[plain] != '<' && s[plain] != '>' && s[plain] != '&' {
		plain++
	}
	to = append(to, s[:plain]...)
	for _, r := range s[plain:] {
		switch {
		case r == '<':
			to = append(to, "&lt;"...)
		case r == '>':
			to = append(to, "&gt;"...)
		case r == '&':
			to = append(to, "&amp;"...)
		case r == '\r': // which a parser would drop
			to = append(to, "&#xD;"...)
		case r < ' ' && r != '\t' && r != '\n', r == 0xFFFE, r == 0xFFFF:
			to = utf8.AppendRune(to, utf8.RuneError)
		default:
			to = utf8.AppendRune(to, r)
		}
	}
	return to
}
