// Package textdiff compares two texts word by word, for a person to read.
package textdiff

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/sergi/go-diff/diffmatchpatch"
)

// A line end, one character of Chinese or Japanese, or a word, each with the spaces after it.
var token = regexp.MustCompile(`\n|[\p{Han}\p{Hiragana}\p{Katakana}] *|[^\s\p{Han}\p{Hiragana}\p{Katakana}]+ *`)

// A Comparison has the paragraphs that differ, each with its neighbours.
type Comparison struct {
	Paragraphs []Paragraph
	// Removed and Added count words.
	Removed, Added int
}

// A Paragraph has Parts, or else stands for some Omitted ones that are the same.
type Paragraph struct {
	Parts   []Part
	Omitted int
}

// A Part is in both texts unless it says otherwise.
type Part struct {
	Text           string
	Removed, Added bool
}

func (p Paragraph) differs() bool {
	return slices.ContainsFunc(p.Parts, func(part Part) bool { return part.Removed || part.Added })
}

// A vocabulary gives each word a character, since those are what the library compares.
type vocabulary struct {
	codes map[string]rune
	words map[rune]string
	next  rune
}

func (v *vocabulary) encode(text string) (codes []rune) {
	for _, word := range token.FindAllString(text, -1) {
		bare := strings.TrimRight(word, " ")
		if v.codes[bare] == 0 {
			for v.next++; utf16.IsSurrogate(v.next) || v.next == unicode.ReplacementChar; {
				v.next++
			}
			if first := []rune(bare)[0]; bare != "\n" && !unicode.In(first, unicode.Han, unicode.Hiragana, unicode.Katakana) {
				word = bare + " "
			}
			v.codes[bare], v.words[v.next] = v.next, word
		}
		codes = append(codes, v.codes[bare])
	}
	return codes
}

// Compare takes texts of up to a million words together. It takes about a second
// at most, after which the differences that it gives are coarser than need be.
func Compare(from, to string) (c Comparison) {
	v := vocabulary{codes: map[string]rune{}, words: map[rune]string{}}
	paragraphs := []Paragraph{{}}
	for _, edit := range diffmatchpatch.New().DiffMainRunes(v.encode(from), v.encode(to), false) {
		part := Part{Removed: edit.Type == diffmatchpatch.DiffDelete, Added: edit.Type == diffmatchpatch.DiffInsert}
		var text strings.Builder
		for _, code := range edit.Text {
			if text.WriteString(v.words[code]); v.words[code] == "\n" {
				continue
			} else if part.Removed {
				c.Removed++
			} else if part.Added {
				c.Added++
			}
		}
		for i, line := range strings.Split(text.String(), "\n") {
			if i > 0 && paragraphs[len(paragraphs)-1].Parts != nil {
				paragraphs = append(paragraphs, Paragraph{})
			}
			if last := &paragraphs[len(paragraphs)-1]; line != "" {
				part.Text = line
				last.Parts = append(last.Parts, part)
			}
		}
	}
	if c.Removed+c.Added > 0 {
		c.Paragraphs = abridge(paragraphs)
	}
	return c
}

func abridge(all []Paragraph) (kept []Paragraph) {
	for i, p := range all {
		switch {
		case slices.ContainsFunc(all[max(0, i-1):min(len(all), i+2)], Paragraph.differs):
			kept = append(kept, p)
		case len(kept) > 0 && kept[len(kept)-1].Omitted > 0:
			kept[len(kept)-1].Omitted++
		default:
			kept = append(kept, Paragraph{Omitted: 1})
		}
	}
	return kept
}
