package htmlpage

import (
	"bytes"
	"io"

	"github.com/sheaf-archive/sheaf/internal/content/memory"
)

// ReadStatements is ReadWithin without the Blocks. It stops after the last tag that may
// say something about the page, which in most is the end of the head.
func ReadStatements(content *io.SectionReader, contentType string, meter *memory.Meter) (*Page, error) {
	return (&reader{meter: meter, statementsOnly: true}).readFrom(content, contentType)
}

// lastTags has the offsets of the last things in a page that look like certain tags, or -1.
// Only the tokenizer can tell whether they are tags.
type lastTags struct{ statement, title int }

func findLastTags(text []byte) lastTags {
	last := lastTags{statement: -1, title: -1}
	for offset := 0; ; offset++ {
		next := bytes.IndexByte(text[offset:], '<')
		if next < 0 {
			return last
		}
		offset += next
		switch tag := text[offset+1:]; {
		case hasName(tag, "meta"), hasName(tag, "link"), hasName(tag, "html"), hasName(tag, "base"):
			last.statement = offset
		case hasName(tag, "script") && mayBeJSON(tag):
			last.statement = offset
		case hasName(tag, "title"):
			last.title = offset
		}
	}
}

// hasName takes a name in lower case.
func hasName(tag []byte, name string) bool {
	const lowerCase = 0x20
	return len(tag) >= len(name) && tag[0]|lowerCase == name[0] && bytes.EqualFold(tag[:len(name)], []byte(name))
}

// mayBeJSON reports whether a start tag has that word in it, or is too long to tell.
func mayBeJSON(tag []byte) bool {
	const maxTag = 1 << 10
	var quote byte
	for i, c := range tag[:min(len(tag), maxTag)] {
		switch {
		case hasName(tag[i:], "json"):
			return true
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '"' || c == '\'':
			quote = c
		case c == '>':
			return false
		}
	}
	return true
}

// hasAllStatements takes the offset of the next token.
func (r *reader) hasAllStatements(offset int, last lastTags) bool {
	hasTitle := r.page.Title != "" || offset > last.title
	return hasTitle && offset > last.statement && r.rawText == 0
}
