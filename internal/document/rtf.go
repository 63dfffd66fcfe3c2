package document

import (
	"bytes"
	"encoding/hex"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/sheaf-archive/sheaf/internal/charsets"
)

// A control word with its number, an escaped byte, an escaped symbol, a brace, or text.
var rtfToken = regexp.MustCompile(`(?s)\\([a-z]+)(-?\d+)? ?|\\'([0-9a-fA-F]{2})|\\(.)|[{}]|[^\\{}\r\n]+`)

func (p *Properties) readRTF(content *io.SectionReader) error {
	// The info group follows the tables of fonts and styles.
	head := make([]byte, min(content.Size(), 1<<20))
	if _, err := io.ReadFull(content, head); err != nil {
		return err
	}
	codePage := rtfNumber(head[:min(len(head), 256)], "ansicpg")
	p.set("Application", strings.TrimSuffix(rtfText(rtfGroup(head, `*\generator`), codePage), ";"))
	info := rtfGroup(head, "info")
	for word, name := range map[string]string{"title": "title", "subject": "subject", "author": "creator", "keywords": "keywords", "doccomm": "description"} {
		// Where a text is given twice, the later one is in Unicode.
		group := info[max(0, bytes.LastIndex(info, []byte(`{\`+word))):]
		p.set(name, rtfText(rtfGroup(group, word), codePage))
	}
	p.Created, p.Modified, p.Pages = rtfDate(rtfGroup(info, "creatim")), rtfDate(rtfGroup(info, "revtim")), rtfNumber(info, "nofpages")
	return nil
}

// rtfGroup returns the rest of the first group that begins with a control word.
func rtfGroup(rtf []byte, word string) []byte {
	_, group, _ := bytes.Cut(rtf, []byte(`{\`+word))
	for i, depth := 0, 1; i < min(len(group), 64<<10); i++ {
		switch group[i] {
		case '\\':
			i++
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return group[:i]
			}
		}
	}
	return nil
}

func rtfNumber(rtf []byte, word string) int {
	for _, token := range rtfToken.FindAllSubmatch(rtf, -1) {
		if string(token[1]) == word {
			n, _ := strconv.Atoi(string(token[2]))
			return n
		}
	}
	return 0
}

func rtfDate(group []byte) Date {
	n := func(word string) int { return rtfNumber(group, word) }
	return parseDate(time.Date(n("yr"), time.Month(n("mo")), n("dy"), n("hr"), n("min"), 0, 0, time.UTC).Format("2006-01-02T15:04"))
}

func rtfText(group []byte, codePage int) string {
	var text []uint16
	var pending []byte // in the code page, where a character may take several bytes
	flush := func() {
		text, pending = append(text, utf16.Encode([]rune(charsets.FromCodePage(pending, codePage)))...), nil
	}
	fallback, skip := 1, 0 // bytes that stand in for a Unicode character
	for _, token := range rtfToken.FindAllSubmatch(group, -1) {
		var literal []byte
		switch n, _ := strconv.Atoi(string(token[2])); {
		case string(token[1]) == "uc":
			fallback = max(n, 0)
		case string(token[1]) == "u":
			flush()
			text, skip = append(text, uint16(n)), fallback
		case token[3] != nil:
			literal, _ = hex.DecodeString(string(token[3]))
		case token[4] != nil:
			literal = bytes.Trim(token[4], "*-")
		case token[1] == nil:
			literal = bytes.Trim(token[0], "{}")
		}
		skipped := min(skip, len(literal))
		pending, skip = append(pending, literal[skipped:]...), skip-skipped
	}
	flush()
	return string(utf16.Decode(text))
}
