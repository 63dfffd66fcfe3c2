package document

import (
	"strings"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
	"github.com/sheaf-archive/sheaf/internal/content/container"
)

// wordText follows the piece table of [MS-DOC]. Word 6 and 95 have one run of text.
func wordText(c *container.Container, limit int) (string, error) {
	const encrypted, textBegins, textEnds, piecesOffset, piecesLength, isNarrow = 0x0100, 0x18, 0x1C, 0x1A2, 0x1A6, 1 << 30
	stream, err := c.Read("WordDocument", MaxUnpacked)
	if err != nil {
		return "", errCutOff
	}
	document := fields(stream)
	if document.number(wordFlags, 2)&encrypted != 0 {
		return "", errEncrypted
	} else if document.number(0, 2) != word97 {
		begin := document.number(textBegins, 4)
		return withoutWordMarks(narrowText(document.slice(begin, min(document.number(textEnds, 4)-begin, uint64(limit)+1)))), nil
	}
	table, _ := c.Read(wordTable(document), MaxUnpacked) // if it is short, no pieces are found
	clx := fields(table).slice(document.number(piecesOffset, 4), document.number(piecesLength, 4))
	for clx.number(0, 1) == 1 { // formatting comes first
		clx = clx.from(3 + clx.number(1, 2))
	}
	pieces := clx.slice(5, clx.number(1, 4))
	if clx.number(0, 1) != 2 || len(pieces) < 16 {
		return "", errCutOff
	}
	var text strings.Builder
	// The pieces' bounds in characters, and then 8 bytes about each.
	count := uint64(len(pieces)-4) / 12
	for i, left := uint64(0), uint64(limit)+1; i < count && left > 0; i++ {
		length := min(pieces.number(4*i+4, 4)-pieces.number(4*i, 4), left)
		left -= length
		if at := pieces.number(4*(count+1)+8*i+2, 4); at&isNarrow != 0 {
			text.WriteString(narrowText(document.slice((at-isNarrow)/2, length)))
		} else {
			text.WriteString(wideText(document.slice(at, 2*length)))
		}
	}
	return withoutWordMarks(text.String()), nil
}

func narrowText(text []byte) string { return string(charsets.Decode(text, "windows-1252")) }
func wideText(text []byte) string   { return string(charsets.Decode(text, "utf-16le")) }

// withoutWordMarks keeps what a field shows, and drops its instruction.
func withoutWordMarks(text string) string {
	const fieldBegins, resultBegins, fieldEnds, hardHyphen, softHyphen = 0x13, 0x14, 0x15, 0x1E, 0x1F
	var inInstruction bool
	return strings.Map(func(c rune) rune {
		switch {
		case c == fieldBegins || c == resultBegins || c == fieldEnds:
			inInstruction = c == fieldBegins
			return -1
		case inInstruction || c == softHyphen:
			return -1
		case c == hardHyphen:
			return '-'
		case c < ' ':
			return '\n'
		}
		return c
	}, text)
}

// slideText takes the text atoms of [MS-PPT], but not those of the masters.
func slideText(c *container.Container, limit int) (string, error) {
	const master, wide, narrow, isContainer, deepest = 1016, 4000, 4008, 0xF, 32
	if c.Has("EncryptedSummary") {
		return "", errEncrypted
	}
	stream, err := c.Read("PowerPoint Document", MaxUnpacked)
	if err != nil {
		return "", errCutOff
	}
	var text strings.Builder
	var walk func(records fields, depth int)
	walk = func(records fields, depth int) {
		for ; len(records) >= 8 && text.Len() <= limit; records = records.from(8 + records.number(4, 4)) {
			switch kind, body := records.number(2, 2), records.slice(8, records.number(4, 4)); {
			case string(body) == "*" || string(body) == "*\x00": // it stands for a date or a slide's number
			case kind == wide:
				text.WriteString(wideText(body.slice(0, 2*uint64(limit))) + "\n")
			case kind == narrow:
				text.WriteString(narrowText(body.slice(0, uint64(limit))) + "\n")
			case records.number(0, 1)&isContainer == isContainer && kind != master && depth < deepest:
				walk(body, depth+1)
			}
		}
	}
	walk(stream, 0)
	return withoutWordMarks(text.String()), nil
}
