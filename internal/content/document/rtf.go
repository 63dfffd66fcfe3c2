package document

import (
	"bytes"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A control word with its number, or an escaped symbol.
var rtfToken = regexp.MustCompile(`(?s)\\([a-z]+)(-?\d+)?|\\.`)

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
