package search

import "github.com/sheaf-archive/sheaf/archive/search/internal/bm25"

func contentsHaving(p *postings) (having int) {
	for _, part := range inParts(len(p.body), func(from, to int) (n int) {
		titles := p.title[from:to]
		for i, count := range p.body[from:to] {
			n += oneIf(count|titles[i] != 0)
		}
		return n
	}) {
		having += part
	}
	return having
}

// A scorer has what one word adds to the length of each field that has one.
type scorer struct{ perTitleWord, perBodyWord float64 }

func newScorer(t totals) scorer {
	return scorer{float64(t.contents) / float64(max(t.titleWords, 1)), float64(t.contents) / float64(max(t.bodyWords, 1))}
}

// score calls explain, if it is not nil, with each part of the sum.
func (s scorer) score(r *row, terms []*postings, explain func(Reason)) (sum float64) {
	for _, p := range terms {
		add := func(f field, count uint8, weight, length float64) {
			if count == 0 {
				return
			}
			often := bm25.Frequency(int(count), length)
			if sum += weight * p.rarity * often; explain != nil {
				explain(Reason{p.term.Typed, string(f), int(count), weight, p.rarity, often, weight * p.rarity * often})
			}
		}
		add(fieldTitle, p.title[r.content()], bm25.WeightTitle, float64(r.titleWords())*s.perTitleWord)
		add(fieldBody, p.body[r.content()], bm25.WeightBody, float64(r.bodyWords())*s.perBodyWord)
		add(fieldURL, p.url[r.page()], bm25.WeightURL, 1)
		if p.links.mayHave(r.target()) {
			add(fieldLinks, p.links.of(r.target()), bm25.WeightLinks, 1)
		}
	}
	return sum
}
