package charsets

import (
	"bytes"
	"cmp"
	"slices"
	"unicode/utf8"

	"github.com/gogs/chardet"
)

// The detector looks at about this much.
const sampleSize = 8 << 10

// Detect is Choose for text whose words matter. Where nothing names the encoding, it
// goes by the statistics of the bytes, which need about a sentence to be right.
func Detect(text []byte, served, declared string) string {
	name, isKnown := known(text, served, declared)
	if name == UTF8 && declared == "" && isISO2022JP(text) {
		return "iso-2022-jp"
	}
	if isKnown {
		return name
	}
	candidates, err := chardet.NewTextDetector().DetectAll(sampleOf(text))
	if err != nil {
		return webDefault
	}
	// The library orders equals by chance, and a snippet must have the words that were indexed.
	best := slices.MaxFunc(candidates, func(a, b chardet.Result) int {
		return cmp.Or(cmp.Compare(a.Confidence, b.Confidence), cmp.Compare(a.Charset, b.Charset))
	})
	return best.Charset
}

// isISO2022JP looks for an escape sequence that begins Japanese text. All bytes of that
// encoding are ASCII, so it would otherwise pass for UTF-8.
func isISO2022JP(text []byte) bool {
	hasEscape := bytes.Contains(text, []byte("\x1B$B")) || bytes.Contains(text, []byte("\x1B$@"))
	return hasEscape && !bytes.ContainsFunc(text, isBeyondASCII)
}

func isBeyondASCII(c rune) bool { return c >= utf8.RuneSelf }

// sampleOf leaves out the lines and tags that are all ASCII. A page's scripts and menus
// would otherwise fill the sample, and pass for English.
func sampleOf(text []byte) []byte {
	isBreak := func(c rune) bool { return c == '<' || c == '>' || c == '\n' }
	var sample []byte
	for part := range bytes.FieldsFuncSeq(text, isBreak) {
		first := bytes.IndexFunc(part, isBeyondASCII)
		if first < 0 {
			continue
		}
		const context = 200 // of a long line, before its first such byte
		part = part[max(0, first-context):]
		sample = append(sample, part[:min(len(part), sampleSize)]...)
		sample = append(sample, ' ')
		if len(sample) >= sampleSize {
			break
		}
	}
	return sample
}
