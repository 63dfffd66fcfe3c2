package httpmsg

import (
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Redact returns a copy of the head of a request or response, with blank in place of
// the values of some fields. It also finds them in lines that ReadHead passes over,
// and leaves the head's end where it is.
func Redact(head []byte, names []string, blank string) []byte {
	out := make([]byte, 0, len(head))
	for text := string(head); text != ""; {
		line, rest, _ := cutLine(text)
		label, isSecret := secretLabel(line, names)
		if isSecret {
			_, rest, _ = cutField(text)
			field := strings.TrimRight(text[:len(text)-len(rest)], "\r\n")
			out = append(out, label+" "+blank...)
			text = text[len(field):]
		}
		out = append(out, text[:len(text)-len(rest)]...)
		text = rest
	}
	return out
}

// secretLabel returns the name with which a line begins, up to any colon, if it is one of names.
func secretLabel(line string, names []string) (label string, isSecret bool) {
	fromName := strings.TrimLeftFunc(line, func(r rune) bool { return !httpguts.IsTokenRune(r) })
	rest := strings.TrimLeftFunc(fromName, httpguts.IsTokenRune)
	name := fromName[:len(fromName)-len(rest)]
	if !slices.ContainsFunc(names, func(secret string) bool { return strings.EqualFold(secret, name) }) {
		return "", false
	}
	if value, hasColon := strings.CutPrefix(strings.TrimLeft(rest, " \t"), ":"); hasColon {
		rest = value
	}
	return line[:len(line)-len(rest)], true
}
