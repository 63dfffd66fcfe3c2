package robots

import (
	"fmt"
	"strconv"
	"strings"
)

// A rule is an Allow or Disallow line.
type rule struct {
	allow bool
	text  string
	// parts are what lies between the wildcards.
	parts    []string
	anchored bool
	length   int
}

func newRule(allow bool, text string) rule {
	r := rule{allow: allow, text: text}
	text, r.anchored = strings.CutSuffix(text, "$")
	r.length = len(r.text) - len(text) - 1
	for part := range strings.SplitSeq(text, "*") {
		part = normalize(part)
		r.parts, r.length = append(r.parts, part), r.length+len(part)+1
	}
	return r
}

// allows takes nil for no matching rule.
func (r *rule) allows() bool { return r == nil || r.allow }

// outranks prefers the longer rule, and of two as long the one that allows.
func (r *rule) outranks(other *rule) bool {
	return other == nil || r.length > other.length || r.length == other.length && r.allow
}

// matches never goes back, since the earliest place for a part is always the best.
func (r *rule) matches(target string) bool {
	rest, found := strings.CutPrefix(target, r.parts[0])
	for i := 1; found && i < len(r.parts); i++ {
		if r.anchored && i == len(r.parts)-1 {
			return strings.HasSuffix(rest, r.parts[i])
		}
		_, rest, found = strings.Cut(rest, r.parts[i])
	}
	return found && (!r.anchored || rest == "")
}

// normalize gives a path and query one spelling: unreserved characters bare,
// delimiters as they were written, and all else escaped.
func normalize(text string) string {
	const delimiters = ":/?#[]@!&'()+,;=" // without * and $, which rules must escape
	var out strings.Builder
	for i := 0; i < len(text); i++ {
		c, escaped := text[i], false
		if c == '%' && i+2 < len(text) {
			if decoded, err := strconv.ParseUint(text[i+1:i+3], 16, 8); err == nil {
				c, escaped, i = byte(decoded), true, i+2
			}
		}
		unreserved := 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || strings.IndexByte("-._~", c) >= 0
		if unreserved || !escaped && strings.IndexByte(delimiters, c) >= 0 {
			out.WriteByte(c)
		} else {
			fmt.Fprintf(&out, "%%%02X", c)
		}
	}
	return out.String()
}
