// Package summary is the plugin that picks key sentences and keywords, as Open
// Text Summarizer does: the words that recur most are the topic, and the
// sentences that have most of them tell it.
package summary

import (
	"cmp"
	"context"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/abadojack/whatlanggo"
	"github.com/beevik/etree"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
	"github.com/sheaf-archive/sheaf/internal/content/htmlpage"
	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin/internal/facts"
)

const (
	maxText       = 128 << 10
	maxParagraphs = 32 << 10
	keywordCount  = 10
	sentenceCount = 5
	// What a text takes whose sentences are one letter long.
	memoryPerByte = 120
)

// Plugin gives the language, keywords and key sentences.
type Plugin struct{ stopWords map[string]map[string]bool }

// New returns the plugin.
func New() Plugin { return Plugin{stopWords: loadStopWords()} }

func (Plugin) Version() string { return "1" }

func (p Plugin) Describe(ctx context.Context, r *plugins.Resource) (plugins.Output, error) {
	text, declared, err := textOf(ctx, r)
	if err != nil {
		return plugins.Output{}, err
	}
	if err := r.Reserve(ctx, min(memoryPerByte*int64(len(text)), plugins.MaxMemory)); err != nil {
		return plugins.Output{}, err
	}
	sentences := splitSentences(blankLine.Split(text, -1))
	language, basis := p.languageOf(sentences, declared)
	weights := p.weigh(sentences, language)
	keywords := slices.SortedFunc(maps.Keys(weights), func(a, b string) int { return cmp.Or(weights[b]-weights[a], strings.Compare(a, b)) })

	out := etree.NewElement("summary")
	if e := facts.Add(out, "language", language); e != nil {
		e.CreateAttr("basis", basis)
	}
	facts.Add(out, "keyword", keywords[:min(len(keywords), keywordCount)]...)
	facts.Add(out, "sentence", keySentences(sentences, weights)...)
	return facts.Output(out)
}

var blankLine = regexp.MustCompile(`\n[ \t\r]*\n`)

// textOf puts a blank line between paragraphs.
func textOf(ctx context.Context, r *plugins.Resource) (text, language string, err error) {
	found, err := facts.Format(ctx, r)
	switch {
	case err != nil:
		return "", "", err
	case facts.IsPage(r, found):
		page, err := facts.Page(ctx, r)
		if err != nil {
			return "", "", err
		}
		return proseOf(page), strings.Clone(page.Language[:min(len(page.Language), 2*facts.MaxValue)]), nil
	case !facts.IsText(r, found):
		return "", "", facts.Mislabelled(r, found)
	}
	head, err := io.ReadAll(io.LimitReader(r.Open(), maxText))
	return string(charsets.Decode(head, charsets.Choose(head, charsets.Of(r.ContentType), ""))), "", err
}

// proseOf returns a copy, so that the page need not be kept.
func proseOf(page *htmlpage.Page) string {
	var prose strings.Builder
	size, paragraphs := 0, 0
	for _, block := range page.Blocks {
		if size >= maxText || paragraphs == maxParagraphs {
			break
		}
		if !block.Marginal {
			prose.WriteString(block.Text[:min(len(block.Text), maxText)])
			prose.WriteString("\n\n")
			size += len(block.Text)
			paragraphs++
		}
	}
	return prose.String()
}

// languageOf trusts the text over its label, which is often a template's.
func (p Plugin) languageOf(sentences []sentence, declared string) (language, basis string) {
	if p.isEnglish(sentences) {
		return "en", "detected"
	}
	var sample strings.Builder
	for _, s := range sentences {
		if sample.Len() < 600 && (s.isProse() || len(sentences) < 10) {
			sample.WriteString(s.text[:min(len(s.text), 600)] + " ")
		}
	}
	if guess := whatlanggo.Detect(sample.String()); guess.IsReliable() && sample.Len() >= 30 {
		return cmp.Or(guess.Lang.Iso6391(), guess.Lang.Iso6393()), "detected"
	}
	primary, _, _ := strings.Cut(strings.ToLower(declared), "-")
	return primary, "declared"
}

// weigh counts the words that could be keywords.
func (p Plugin) weigh(sentences []sentence, language string) map[string]int {
	common, ok := p.stopWords[language]
	if !ok {
		common = p.stopWords["en"]
	}
	weights := map[string]int{}
	for _, s := range sentences {
		for _, word := range s.words {
			if len(word) >= 3 && len(word) <= 60 && !common[word] {
				weights[word]++
			}
		}
	}
	return weights
}

// keySentences returns about one in five, in their order in the text. Words lose
// weight once a chosen sentence has them, so that the next says something else.
func keySentences(sentences []sentence, weights map[string]int) (chosen []string) {
	candidates := slices.DeleteFunc(slices.Clone(sentences), func(s sentence) bool { return !s.isProse() })
	if len(candidates) == 0 {
		candidates = sentences
	}
	scores, places := make([]float64, len(candidates)), make([]int, len(candidates))
	rank := func() {
		for _, i := range places {
			// The opening usually names the topic.
			scores[i] = candidates[i].score(weights) * (1 + 0.5/float64(i+1))
		}
		slices.SortFunc(places, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
		places = places[:min(len(places), 10*sentenceCount)]
	}
	for i := range places {
		places[i], candidates[i].topical = i, candidates[i].recurring(weights)
	}
	var picked []int
	for len(picked) < min((len(candidates)+4)/5, sentenceCount) {
		rank()
		picked, places = append(picked, places[0]), places[1:]
		for _, word := range candidates[picked[len(picked)-1]].words {
			weights[word] = int(math.Sqrt(float64(weights[word])))
		}
	}
	slices.Sort(picked)
	for _, i := range picked {
		if text := strings.Join(strings.Fields(candidates[i].text), " "); !slices.Contains(chosen, text) {
			chosen = append(chosen, text)
		}
	}
	return chosen
}

// recurring returns each of the first words once, if it has any weight to give.
func (s sentence) recurring(weights map[string]int) (words []string) {
	for _, word := range s.words[:min(len(s.words), 80)] {
		if len(word) >= 3 && weights[word] > 1 && !slices.Contains(words, word) {
			words = append(words, word)
		}
	}
	return words
}

// score does not let length alone win.
func (s sentence) score(weights map[string]int) (score float64) {
	for _, word := range s.topical {
		if weight := weights[word]; weight > 1 {
			score += math.Log(float64(weight))
		}
	}
	return score / math.Sqrt(float64(len(s.words)))
}
