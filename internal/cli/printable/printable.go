// Package printable spells out the characters with which a server's text could
// steer a terminal, or pass for something else on a screen.
package printable

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text keeps newlines and tabs.
func Text(text string) string { return spell(text, "\n\t") }

// Line keeps only what is seen.
func Line(text string) string { return spell(text, "") }

func spell(text, kept string) string {
	var out strings.Builder
	for _, c := range text {
		if unicode.IsGraphic(c) || strings.ContainsRune(kept, c) {
			out.WriteRune(c)
		} else {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(c), "'"))
		}
	}
	return out.String()
}

// Cell keeps a spreadsheet from taking text for a formula.
func Cell(field string) string {
	first, _ := utf8.DecodeRuneInString(field)
	firstSeen, _ := utf8.DecodeRuneInString(strings.TrimLeftFunc(field, unicode.IsSpace))
	if first == '\t' || first == '\r' || strings.ContainsRune("=+-@＝＋－＠", firstSeen) {
		return "'" + field
	}
	return field
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

// ShellWord quotes an argument of a command that the user may paste.
func ShellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}
