package varying

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// text compares line by line, so that no part reaches across lines.
func (d *differ) text(at Place, around setting, kept, fresh string) {
	if kept == fresh {
		d.noteStable(around, kept)
		return
	}
	keptLines, freshLines := splitLines(kept, around), splitLines(fresh, around)
	if len(keptLines) != len(freshLines) {
		d.add(difference{Place: at, kind: edit, fresh: fresh})
		return
	}
	for i, keptLine := range keptLines {
		if keptLine == freshLines[i] {
			d.noteStable(around, keptLine)
		} else {
			l := line{differ: d, at: at, around: around, before: kept[:at.From], kept: tokenize(keptLine), fresh: tokenize(freshLines[i])}
			l.compare()
		}
		at.From += len(keptLine)
	}
}

func (d *differ) noteStable(around setting, text string) {
	d.hasStableText = d.hasStableText || around.visible && strings.ContainsFunc(text, unicode.IsLetter)
}

// splitLines keeps the separators, each as a line of its own.
func splitLines(text string, around setting) (lines []string) {
	separators := "\n"
	if around.isCode {
		separators = "\n\"'<>;"
	}
	for {
		end := strings.IndexAny(text, separators)
		if end < 0 {
			return append(lines, text)
		}
		lines = append(lines, text[:end], text[end:end+1])
		text = text[end+1:]
	}
}

var tokenPattern = regexp.MustCompile(`(?s)` + clockPattern + `|[\w+/=-]+|.`)

func tokenize(text string) []string { return tokenPattern.FindAllString(text, -1) }

// A line is one that differs, in tokens.
type line struct {
	differ *differ
	at     Place // of its beginning
	around setting
	before string // the kept text up to there

	kept, fresh []string
}

// compare takes values in from both ends. What is left between is prose.
func (l line) compare() {
	shorter := min(len(l.kept), len(l.fresh))
	front, back := 0, 0
	for front < shorter && correspond(l.kept[front], l.fresh[front]) {
		front++
	}
	for front+back < shorter && correspond(l.kept[len(l.kept)-1-back], l.fresh[len(l.fresh)-1-back]) {
		back++
	}
	hasProse := front < max(len(l.kept), len(l.fresh))
	if hasProse {
		front, back = l.widenToSentences(front, back)
	}
	offset := l.values(l.kept[:front], l.fresh[:front], 0)
	if hasProse {
		offset = l.prose(l.kept[front:len(l.kept)-back], l.fresh[front:len(l.fresh)-back], offset)
	}
	l.values(l.kept[len(l.kept)-back:], l.fresh[len(l.fresh)-back:], offset)
}

func correspond(kept, fresh string) bool {
	return kept == fresh || kindOf(kept) != Text && kindOf(kept) == kindOf(fresh)
}

// widenToSentences gives a rotating sentence the same bounds, whichever words
// two of its forms happen to share.
func (l line) widenToSentences(front, back int) (int, int) {
	for front > 0 && !endsSentence(l.kept[front-1]) {
		front--
	}
	for ; back > 0; back-- {
		lastKept := l.kept[max(0, len(l.kept)-back-1)]
		lastFresh := l.fresh[max(0, len(l.fresh)-back-1)]
		if endsSentence(lastKept) && endsSentence(lastFresh) {
			break
		}
	}
	return front, back
}

func endsSentence(token string) bool {
	return slices.Contains([]string{".", "!", "?", ":", "|", "…", "。"}, token)
}

// values notes the tokens that differ, and returns the offset after the last.
func (l line) values(kept, fresh []string, offset int) int {
	for i, token := range kept {
		if token == fresh[i] {
			l.differ.noteStable(l.around, token)
		} else {
			found := difference{Place: l.place(offset, len(token)), kind: kindOf(token), fresh: fresh[i]}
			found.evident = l.differ.showsTheTime(token, fresh[i]) || l.isNonce(kept[:i], token, fresh[i])
			l.differ.add(found)
		}
		offset += len(token)
	}
	return offset
}

func (l line) prose(kept, fresh []string, offset int) int {
	length := len(strings.Join(kept, ""))
	found := difference{Place: l.place(offset, length), kind: Text, fresh: strings.Join(fresh, "")}
	if l.around.isMain || len(kept) == 0 || len(fresh) == 0 || shareASentence(kept, fresh) {
		found.kind = edit
	}
	l.differ.add(found)
	return offset + length
}

func (l line) place(offset, length int) Place {
	at := l.at
	at.From += offset
	at.To = at.From + length
	return at
}

// shareASentence reports whether a part would cover text that does not vary.
func shareASentence(kept, fresh []string) bool {
	freshSentences := sentencesOf(fresh)
	return slices.ContainsFunc(sentencesOf(kept), func(sentence string) bool { return slices.Contains(freshSentences, sentence) })
}

func sentencesOf(tokens []string) (sentences []string) {
	for len(tokens) > 0 {
		end := slices.IndexFunc(tokens, endsSentence)
		if end < 0 {
			end = len(tokens)
		}
		if sentence := strings.TrimSpace(strings.Join(tokens[:end], "")); strings.Contains(sentence, " ") {
			sentences = append(sentences, sentence)
		}
		tokens = tokens[min(end+1, len(tokens)):]
	}
	return sentences
}
