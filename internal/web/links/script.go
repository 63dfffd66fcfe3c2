package links

import (
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2"
	"github.com/tdewolff/parse/v2/js"
	"golang.org/x/net/html"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
	"github.com/sheaf-archive/sheaf/internal/content/format"
)

// Each error of the lexer costs a count of the lines before it.
const maxScriptErrors = 20

var (
	scriptEscape = regexp.MustCompile(`(?s)\\(?:u[[:xdigit:]]{4}|x[[:xdigit:]]{2}|.)`)
	// Written markup, as in document.write('<img src="a.png">').
	writtenMarkup = regexp.MustCompile(`(?i)<[a-z]+\s[^>]*(?:src|href)\s*=\s*(?:"[^"]+"|'[^']+')[^>]*>`)
)

func (c *collector) scriptFile(source []byte) {
	contentType := c.Header.Get("Content-Type")
	c.inScriptFile = true
	c.script(c.decode(source, charsets.Choose(source, charsets.Of(contentType), "")))
	if strings.HasSuffix(format.Essence(contentType), "manifest+json") {
		c.Page = nil // a manifest's URLs are relative to itself
	}
}

// script looks at the string literals of JavaScript or JSON.
func (c *collector) script(source []byte) {
	// To describe an error, the lexer makes runes of the line, which may be the whole script.
	const memoryPerByte = 8
	source = c.fitting(source, memoryPerByte)
	input := parse.NewInputBytes(slices.Clip(source)) // or the lexer writes its end mark into what follows source
	lexer := js.NewLexer(input)
	// After an error at the very end, the lexer would read on past it.
	previous, beforePrevious := js.SemicolonToken, js.SemicolonToken
	for faults := 0; faults < maxScriptErrors && input.Offset() < len(source); {
		kind, token := lexer.Next()
		switch kind {
		case js.ErrorToken:
			if faults++; errors.Is(lexer.Err(), io.EOF) {
				return
			}
		case js.WhitespaceToken, js.LineTerminatorToken, js.CommentToken, js.CommentLineTerminatorToken:
			continue
		case js.DivToken, js.DivEqToken:
			// A quote inside a regular expression would put all later strings out of step.
			if !endsValue(previous) {
				if kind, _ = lexer.RegExp(); kind == js.ErrorToken {
					faults++
				}
			}
		case js.StringToken, js.TemplateToken:
			if len(token) <= 2 {
				break
			}
			text := unescapeScript(string(token[1 : len(token)-1]))
			if isImport(beforePrevious, previous) {
				c.module(text)
			} else {
				c.literal(text)
			}
		default:
		}
		beforePrevious, previous = previous, kind
	}
}

// isImport reports whether a string after two such tokens names a module.
func isImport(first, second js.TokenType) bool {
	return second == js.FromToken || second == js.ImportToken || first == js.ImportToken && second == js.OpenParenToken
}

// module adds what a specifier names: through the import map, or as a path.
func (c *collector) module(specifier string) {
	if c.importedModule(specifier) {
		return
	}
	isPath := strings.HasPrefix(specifier, "./") || strings.HasPrefix(specifier, "../") || strings.HasPrefix(specifier, "/") || isAbsolute(specifier)
	if isPath && classify(specifier) == scriptFile {
		c.note(reference{text: specifier, kind: Guess, isImport: true})
	} else {
		c.guess(specifier)
	}
}

// endsValue reports whether a slash after such a token divides.
func endsValue(t js.TokenType) bool {
	switch t {
	case js.CloseParenToken, js.CloseBracketToken, js.StringToken, js.TemplateToken, js.TemplateEndToken, js.RegExpToken,
		js.IncrToken, js.DecrToken, js.ThisToken, js.PrivateIdentifierToken, js.LtToken: // the last for JSX
		return true
	default:
		return js.IsIdentifier(t) || js.IsNumeric(t)
	}
}

func unescapeScript(text string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	return scriptEscape.ReplaceAllStringFunc(text, func(escape string) string {
		if c, _, _, err := strconv.UnquoteChar(escape, '"'); err == nil {
			return string(c)
		}
		return escape[1:]
	})
}

func (c *collector) literal(text string) {
	if !strings.Contains(text, "<") {
		c.guess(text)
		return
	}
	for _, tag := range writtenMarkup.FindAllString(text, -1) {
		c.writtenTag(tag)
	}
}

// writtenTag decodes a tag's attributes as HTML. Its URLs are still guesses, since
// the script may change them.
func (c *collector) writtenTag(tag string) {
	tokens := html.NewTokenizer(strings.NewReader(tag))
	tokens.Next()
	for _, a := range tokens.Token().Attr {
		isURL := a.Key == "src" || a.Key == "href"
		if isURL && !hasPlaceholder(a.Val) {
			c.note(reference{text: a.Val, kind: Guess, alsoFromPage: c.inScriptFile})
		} else {
			c.guess(a.Val)
		}
	}
}

func hasPlaceholder(text string) bool {
	return strings.ContainsAny(text, " \t\r\n<>{}\\^*|\"`$'") || strings.Contains(text, "%s")
}

// guess adds text if it is likely to be a URL.
func (c *collector) guess(text string) {
	if len(text) < 4 || strings.ContainsAny(text, " \t\r\n<>{}\\^*|\"`") || strings.Contains(text, "%s") {
		return
	}
	file, _, _ := strings.Cut(text, "#")
	file, _, _ = strings.Cut(file, "?")
	name := path.Base(file)
	named := !strings.HasPrefix(name, ".") && classify(name) != unknownFile
	isModule := text[0] == '.' && classify(name) == scriptFile
	switch {
	case isAbsolute(text):
		// These name vocabularies, in nearly every script.
		if host, _, _ := strings.Cut(text[strings.Index(text, "//")+2:], "/"); host != "" && host != "www.w3.org" && host != "schema.org" {
			c.add(text, Guess)
		}
	case strings.HasPrefix(text, "//"):
		if host, _, _ := strings.Cut(text[2:], "/"); strings.Contains(host, ".") {
			c.add(text, Guess)
		}
	case text[0] == '/' && (named || 'a' <= text[1]|0x20 && text[1]|0x20 <= 'z' && !strings.ContainsAny(file, ":[]()$")),
		named && !strings.Contains(file, ":"):
		c.note(reference{text: text, kind: Guess, alsoFromPage: c.inScriptFile && !isModule})
	}
}

func isAbsolute(text string) bool {
	return hasPrefixFold(text, "http://") || hasPrefixFold(text, "https://")
}

type fileClass int

const (
	unknownFile fileClass = iota
	documentFile
	scriptFile
	mediaFile
)

func classify(name string) fileClass {
	switch strings.ToLower(path.Ext(name)) {
	case ".html", ".htm", ".xhtml", ".shtml", ".php", ".asp", ".aspx", ".jsp", ".cfm", ".cgi", ".xml", ".rss", ".txt", ".csv",
		".pdf", ".doc", ".docx", ".xls", ".xlsx", ".ppt", ".pptx", ".odt", ".zip":
		return documentFile
	case ".js", ".mjs", ".wasm":
		return scriptFile
	case ".css", ".json", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".svg", ".ico", ".woff", ".woff2", ".ttf", ".otf", ".eot",
		".mp3", ".mp4", ".m4a", ".ogg", ".webm", ".wav", ".vtt", ".swf", ".flv", ".m3u8", ".mpd":
		return mediaFile
	}
	return unknownFile
}

// IsPart reports whether the link is to a part of its page: an embed, or a guess
// that is named like one.
func (l Link) IsPart() bool {
	return l.Kind == Embed || l.Kind == Guess && classify(l.URL.Path) >= scriptFile
}
