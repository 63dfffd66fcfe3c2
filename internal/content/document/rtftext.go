package document

import (
	"bytes"
	"cmp"
	"math"
	"strconv"
	"unicode/utf16"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
)

// Deeper groups share the state of this one.
const deepestRTFGroup = 256

// rtfState is what a group inherits.
type rtfState struct {
	hidden   bool
	codePage int
	// fallback is how many bytes stand in for a Unicode character.
	fallback int
}

type rtfReader struct {
	rtfState
	outer []rtfState
	depth int
	rest  []byte

	defaultPage int
	fontPages   map[int]int
	font, skip  int
	text        []uint16
	// pending is in the code page, where a character may take several bytes.
	pending []byte
}

func rtfText(group []byte, codePage int) string { return rtfBody(group, codePage, math.MaxInt) }

func rtfBody(source []byte, codePage, limit int) string {
	r := rtfReader{rtfState: rtfState{codePage: codePage, fallback: 1}, defaultPage: codePage, rest: source, fontPages: map[int]int{}}
	for len(r.rest) > 0 && len(r.text)+len(r.pending) <= limit {
		c := r.rest[0]
		switch r.rest = r.rest[1:]; c {
		case '{':
			if r.depth++; r.depth <= deepestRTFGroup {
				r.outer = append(r.outer, r.rtfState)
			}
		case '}':
			if r.flush(); r.depth > 0 && r.depth <= deepestRTFGroup {
				r.rtfState, r.outer = r.outer[r.depth-1], r.outer[:r.depth-1]
			}
			r.depth, r.skip = max(0, r.depth-1), 0
		case '\\':
			r.control()
		case '\r', '\n', 0:
		default:
			r.literal(c)
		}
	}
	r.flush()
	return string(utf16.Decode(r.text))
}

func (r *rtfReader) literal(c byte) {
	if r.skip > 0 {
		r.skip--
	} else if !r.hidden {
		r.pending = append(r.pending, c)
	}
}

func (r *rtfReader) unit(code uint16) {
	if r.flush(); !r.hidden {
		r.text = append(r.text, code)
	}
}

func (r *rtfReader) flush() {
	if len(r.pending) > 0 {
		r.text, r.pending = append(r.text, utf16.Encode([]rune(charsets.FromCodePage(r.pending, r.codePage)))...), r.pending[:0]
	}
}

// take removes the longest beginning whose bytes are all among some.
func (r *rtfReader) take(among string) []byte {
	taken := r.rest[:len(r.rest)-len(bytes.TrimLeft(r.rest, among))]
	r.rest = r.rest[len(taken):]
	return taken
}

func (r *rtfReader) control() {
	if word := r.take("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"); len(word) > 0 {
		var n int
		if digits := bytes.TrimPrefix(r.rest, []byte("-")); len(digits) > 0 && '0' <= digits[0] && digits[0] <= '9' {
			n, _ = strconv.Atoi(string(r.take("-")) + string(r.take("0123456789"))) // one too large is as good as any
		}
		r.rest = bytes.TrimPrefix(r.rest, []byte(" "))
		r.word(word, n)
		return
	} else if len(r.rest) == 0 {
		return
	}
	symbol := r.rest[0]
	switch r.rest = r.rest[1:]; symbol {
	case '\'':
		if code, err := strconv.ParseUint(string(r.rest[:min(len(r.rest), 2)]), 16, 8); err == nil {
			r.literal(byte(code))
			r.rest = r.rest[min(len(r.rest), 2):]
		}
	case '*':
		r.hidden = true
	case '~', '\r', '\n':
		r.unit(' ')
	case '_':
		r.unit('-')
	case '\\', '{', '}':
		r.literal(symbol)
	}
}

func (r *rtfReader) word(word []byte, n int) {
	switch string(word) {
	case "fonttbl", "colortbl", "stylesheet", "info", "pict", "object", "fldinst", "listtable", "revtbl":
		r.hidden = true
	case "par", "line", "row", "cell", "sect", "page":
		r.unit('\n')
	case "tab", "emspace", "enspace", "bullet":
		r.unit(' ')
	case "emdash", "endash":
		r.unit('–')
	case "lquote", "rquote":
		r.unit('’')
	case "ldblquote", "rdblquote":
		r.unit('"')
	case "uc":
		r.fallback = max(n, 0)
	case "u":
		r.unit(uint16(n))
		r.skip = r.fallback
	case "bin":
		r.rest = r.rest[min(max(n, 0), len(r.rest)):]
	case "f":
		r.flush()
		r.font, r.codePage = n, cmp.Or(r.fontPages[n], r.defaultPage)
	case "fcharset":
		if len(r.fontPages) < 1<<16 {
			r.fontPages[r.font] = codePageOf(n)
		}
	}
}

// codePageOf returns 0 for the document's own.
func codePageOf(charset int) int {
	return map[int]int{77: 10000, 128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258, 177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250}[charset]
}
