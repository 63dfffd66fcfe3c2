package links

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/css"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
)

var (
	cssCharset = regexp.MustCompile(`^@charset "([^"]{1,40})";`)
	cssEscape  = regexp.MustCompile(`(?s)\\(?:[[:xdigit:]]{1,6}\s?|.)`)
)

func (c *collector) styleSheet(source []byte) {
	var declared string
	if match := cssCharset.FindSubmatch(source); match != nil {
		declared = string(match[1])
	}
	c.charset = charsets.Choose(source, charsets.Of(c.Header.Get("Content-Type")), declared)
	c.css(c.decode(source, c.charset))
}

// mayNameURL is false for most of the styles and colours in attributes, of which an SVG image has thousands.
func mayNameURL(source []byte) bool {
	return bytes.ContainsAny(source, `"'\`) || bytes.Contains(source, []byte("l(")) || bytes.Contains(source, []byte("L("))
}

func (c *collector) css(source []byte) {
	if !mayNameURL(source) {
		return
	}
	EachInCSS(source, func(_ int, reference string) { c.add(reference, Embed) })
}

// EachInCSS visits the URLs of a style sheet or a bare list of declarations, each
// with the offset at which it is written and without its escapes.
func EachInCSS(source []byte, visit func(offset int, reference string)) {
	input := parse.NewInputBytes(slices.Clip(source)) // or the lexer writes its end mark into what follows source
	lexer := css.NewLexer(input)
	found := func(written string) {
		inside := strings.TrimLeft(written, " \t\r\n\f\"'")
		visit(input.Offset()-len(inside), cssText(strings.TrimSuffix(written, ")")))
	}
	var rule string  // the at-rule whose prelude this is
	var inSet []bool // for each open parenthesis, whether its strings are URLs
	for {
		switch kind, token := lexer.Next(); kind {
		case css.ErrorToken:
			return
		case css.AtKeywordToken:
			rule = strings.ToLower(string(token))
		case css.SemicolonToken, css.LeftBraceToken, css.RightBraceToken:
			rule, inSet = "", inSet[:0]
		case css.FunctionToken, css.LeftParenthesisToken:
			inSet = append(inSet, hasAnySuffix(strings.ToLower(string(token)), "image-set(", "src("))
		case css.RightParenthesisToken:
			inSet = inSet[:max(0, len(inSet)-1)]
		case css.URLToken:
			if _, inside, _ := strings.Cut(string(token), "("); rule != "@namespace" && !strings.HasSuffix(rule, "document") {
				found(inside)
			}
		case css.StringToken:
			if len(inSet) == 0 && rule == "@import" || len(inSet) > 0 && inSet[len(inSet)-1] {
				found(string(token))
			}
		default:
		}
	}
}

func cssText(text string) string {
	if text = strings.TrimSpace(text); text != "" && (text[0] == '"' || text[0] == '\'') {
		text = strings.TrimSuffix(text[1:], text[:1])
	}
	if !strings.Contains(text, `\`) {
		return text
	}
	return cssEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if code, err := strconv.ParseInt(strings.TrimSpace(escape[1:]), 16, 32); err == nil {
			return string(rune(code))
		}
		return strings.TrimSuffix(escape[1:], "\n")
	})
}
