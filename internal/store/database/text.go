package database

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// Storable escapes, as in a URL, the bytes that PostgreSQL and JSON take in no text.
func Storable(text string) string {
	if utf8.ValidString(text) && strings.IndexByte(text, 0) < 0 {
		return text
	}
	var out strings.Builder
	for len(text) > 0 {
		c, size := utf8.DecodeRuneInString(text)
		if c == 0 || c == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, "%%%02X", text[0])
		} else {
			out.WriteRune(c)
		}
		text = text[size:]
	}
	return out.String()
}
