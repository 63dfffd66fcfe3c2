package summary

import (
	_ "embed"
	"strings"
	"unicode"
	"unicode/utf8"
)

type sentence struct {
	text    string
	words   []string // in lower case
	topical []string // those that can add to its score
}

const sentenceEnds = ".!?。！？"

// isProse tells a sentence from a heading, a menu or a table's cell.
func (s sentence) isProse() bool {
	last, _ := utf8.DecodeLastRuneInString(strings.TrimRight(s.text, ` "')”’»`))
	return len(s.words) >= 5 && len(s.words) <= 80 && strings.ContainsRune(sentenceEnds, last)
}

func splitSentences(paragraphs []string) (sentences []sentence) {
	for _, rest := range paragraphs {
		for rest = strings.TrimSpace(rest); rest != ""; {
			end := sentenceEnd(rest)
			if s := (sentence{text: rest[:end], words: splitWords(rest[:end])}); len(s.words) > 0 {
				sentences = append(sentences, s)
			}
			rest = strings.TrimSpace(rest[end:])
		}
	}
	return sentences
}

func sentenceEnd(text string) int {
	for i, c := range text {
		switch c {
		case '。', '！', '？':
			return i + utf8.RuneLen(c)
		case '.', '!', '?':
			after := strings.TrimLeft(text[i+1:min(len(text), i+16)], `"')”’»`)
			next, _ := utf8.DecodeRuneInString(strings.TrimSpace(after))
			spaced := after != strings.TrimLeft(after, " \t\r\n")
			if spaced && !unicode.IsLower(next) && (c != '.' || !endsInAbbreviation(text[max(0, i-5):i])) {
				return min(len(text), i+16) - len(after)
			}
		}
	}
	return len(text)
}

// endsInAbbreviation knows initials and titles such as "J" and "Mrs".
func endsInAbbreviation(text string) bool {
	word := text[strings.LastIndexAny(text, " \n(.")+1:]
	switch word {
	case "Mr", "Mrs", "Ms", "Dr", "St", "Prof", "No", "Fig", "vs":
		return true
	}
	return len(word) == 1 && unicode.IsLetter(rune(word[0]))
}

// splitWords takes pairs of characters from scripts that have no spaces.
func splitWords(text string) (words []string) {
	text = strings.ToLower(text)
	words = make([]string, 0, min(len(text)/5+1, 100))
	start, previous := -1, -1
	for i, c := range text + " " {
		ideograph := c > unicode.MaxLatin1 && unicode.In(c, unicode.Han, unicode.Katakana)
		letter := c >= 'a' && c <= 'z' || c >= utf8.RuneSelf && !ideograph && (unicode.IsLetter(c) || unicode.IsMark(c)) && !unicode.Is(unicode.Hiragana, c)
		if letter && start < 0 {
			start = i
		} else if !letter && start >= 0 {
			words, start = append(words, text[start:i]), -1
		}
		if ideograph && previous >= 0 {
			words = append(words, text[previous:i+utf8.RuneLen(c)])
		}
		if previous = -1; ideograph {
			previous = i
		}
	}
	return words
}

//go:embed stopwords.txt
var stopWordLists string

// loadStopWords returns each language's words that say nothing about a topic.
func loadStopWords() map[string]map[string]bool {
	lists := map[string]map[string]bool{}
	for line := range strings.Lines(stopWordLists) {
		language, words, _ := strings.Cut(line, ":")
		if lists[language] == nil {
			lists[language] = map[string]bool{}
		}
		for word := range strings.FieldsSeq(words) {
			lists[language][word] = true
		}
	}
	return lists
}

// isEnglish answers at a fraction of the cost of comparing trigrams, and
// also for technical prose, where those fail.
func (p Plugin) isEnglish(sentences []sentence) bool {
	words, english, the := 0, 0, 0
	for i := 0; i < len(sentences) && words < 1000; i++ {
		for _, word := range sentences[i].words {
			if words++; len(word) > 2 && p.stopWords["en"][word] {
				english++
			}
			if word == "the" {
				the++
			}
		}
	}
	return the >= 2 && english*7 > words
}
