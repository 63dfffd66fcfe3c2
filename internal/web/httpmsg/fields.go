package httpmsg

import (
	"net/http"
	"net/textproto"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// cutLine ends a line at any run of CR and LF.
func cutLine(text string) (line, rest string, _ Oddities) {
	end := 0
	for end < len(text) && text[end] != '\r' && text[end] != '\n' {
		end++
	}
	next := end
	for next < len(text) && (text[next] == '\r' || text[next] == '\n') {
		next++
	}
	switch text[end:next] {
	case "\r\n", "\r\n\r\n", "":
		return text[:end], text[next:], 0
	}
	return text[:end], text[next:], OddLineEnd
}

func isFolded(line string) bool { return line != "" && (line[0] == ' ' || line[0] == '\t') }

func trimSpace(text string) string { return textproto.TrimString(text) }

// cutField returns the first line of text, joined with those that continue it.
func cutField(text string) (field, rest string, oddities Oddities) {
	field, rest, oddities = cutLine(text)
	if !isFolded(rest) {
		return field, rest, oddities
	}
	parts := []string{strings.TrimRight(field, " \t")}
	for isFolded(rest) {
		var line string
		var ofLine Oddities
		line, rest, ofLine = cutLine(rest)
		oddities |= ofLine
		parts = append(parts, trimSpace(line))
	}
	return strings.Join(parts, " "), rest, oddities | FoldedLine
}

func (h *Head) parseFields(text string) {
	// Most fields have one value, so their slices share one allocation.
	spare := make([]string, min(strings.Count(text, "\n"), 64))
	h.Header = make(http.Header, len(spare))
	for text != "" {
		field, rest, oddities := cutField(text)
		text = rest
		h.Oddities |= oddities
		name, value, ok := h.parseField(field)
		if !ok {
			continue
		}
		values := h.Header[name]
		if values == nil && len(spare) > 0 {
			values, spare = spare[:0:1], spare[1:]
		}
		h.Header[name] = append(values, value)
	}
	if types := h.Header["Content-Type"]; len(types) > 1 {
		h.Oddities |= RepeatedType
		h.Header.Set("Content-Type", effectiveType(types))
	}
}

func (h *Head) parseField(field string) (name, value string, ok bool) {
	written, value, hasColon := strings.Cut(field, ":")
	if !hasColon {
		h.Oddities |= NoColon
		return "", "", false
	}
	name = trimSpace(written)
	if !httpguts.ValidHeaderFieldName(name) {
		h.Oddities |= InvalidName
		return "", "", false
	}
	if name != written {
		h.Oddities |= SpaceAroundName
	}
	value, oddities := withoutControls(value)
	h.Oddities |= oddities
	return http.CanonicalHeaderKey(name), trimSpace(value), true
}

// withoutControls puts spaces for control characters, so that text can be sent on in replay.
func withoutControls(text string) (_ string, oddities Oddities) {
	var cleaned []byte
	for i := range len(text) {
		switch b := text[i]; {
		case b > 0x7F:
			oddities |= NonASCII
		case b == 0x7F || b < ' ' && b != '\t':
			if cleaned == nil {
				cleaned = []byte(text)
			}
			cleaned[i] = ' '
		}
	}
	if cleaned == nil {
		return text, oddities
	}
	return string(cleaned), oddities | ControlByte
}

// effectiveType picks the last media type, as browsers do. A repeat of the same
// type without parameters keeps the earlier charset.
func effectiveType(values []string) string {
	chosen := values[0]
	for _, value := range values[1:] {
		essence, _, _ := strings.Cut(chosen, ";")
		if strings.Contains(value, "/") && value != "*/*" && !strings.EqualFold(value, trimSpace(essence)) {
			chosen = value
		}
	}
	return chosen
}
