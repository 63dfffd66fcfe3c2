package papersite

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"
)

// Most frequent first.
//
//go:embed words.txt
var vocabulary string

// An author makes up one file, and depends on nothing but the seed and its path.
type author struct {
	*rand.Rand
	source *rand.ChaCha8
	words  []string
	zipf   *rand.Zipf

	title   string
	creator string
	created time.Time
}

func newAuthor(seed uint64, path string) *author {
	source := rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, seed, "/", path)))
	a := &author{Rand: rand.New(source), source: source, words: strings.Fields(vocabulary)}
	a.zipf = rand.NewZipf(a.Rand, 1.1, 3, uint64(len(a.words)-1))
	a.title = capitalized(a.topic()) + " and " + a.topic() + " " + a.topic()
	a.creator = capitalized(a.topic()) + " office"
	a.created = time.Date(2007, time.January, 1, 0, 0, a.IntN(365*24*3600), 0, time.UTC)
	return a
}

func capitalized(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

// topic returns a word from the second half, which are nouns.
func (a *author) topic() string { return a.words[len(a.words)-1-a.IntN(len(a.words)/2)] }

func (a *author) sentence() string {
	words := make([]string, 5+a.IntN(14))
	for i := range words {
		words[i] = a.words[a.zipf.Uint64()]
	}
	return capitalized(strings.Join(words, " ")) + "."
}

// paragraph returns at least one sentence, and about size bytes.
func (a *author) paragraph(size int) string {
	const halfSentence = 28
	text := a.sentence()
	for len(text)+halfSentence < size {
		text += " " + a.sentence()
	}
	return text
}

// lines returns about size bytes of text, wrapped for a page.
func (a *author) lines(size int) (lines []string) {
	const width = 70
	line := ""
	for word := range strings.FieldsSeq(a.paragraph(size)) {
		if len(line)+len(word) > width {
			lines, line = append(lines, strings.TrimSpace(line)), ""
		}
		line += word + " "
	}
	return append(lines, strings.TrimSpace(line))
}

func (a *author) noise(size int) []byte {
	noise := make([]byte, size)
	_, _ = a.source.Read(noise) // it cannot fail
	return noise
}
