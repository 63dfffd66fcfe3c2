package opensearch

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/internal/query"
	"github.com/sheaf-archive/sheaf/archive/search/internal/bm25"
)

// A term finds no more pages than this by the links to them: those with the most.
const mostTargets = 10_000

// A scoredTerm is a term of text, with what the index knows of it.
type scoredTerm struct {
	query.Term
	rarity float64
	// links counts, for each target, the links that have the term.
	links map[string]int
}

type weightedField struct {
	field
	weight float64
}

func scoredFields() []weightedField {
	return []weightedField{{fieldTitle, bm25.WeightTitle}, {fieldBody, bm25.WeightBody}, {fieldURL, bm25.WeightURL}, {fieldLinks, bm25.WeightLinks}}
}

// scoreName is what the server calls the score of one term in one field.
func scoreName(term int, f field) string { return fmt.Sprint(term, " ", f) }

func (s *inquiry) translate(ctx context.Context) error {
	s.matches = boolean{Filter: []clause{is(fieldKind, kindCapture)}}
	all, err := s.search(ctx, request{Query: s.matches.Filter[0], Counts: true})
	if err != nil {
		return err
	}
	s.captures = all.Hits.Total.Value
	if len(s.Closed.Closures()) > 0 {
		// openOf takes one of a rendered capture's two documents.
		s.matches.Filter[0] = isOneOf(fieldKind, []string{kindCapture, kindPlain})
	}
	for _, terms := range s.parsed.Clauses {
		options := make([]clause, len(terms))
		for i, t := range terms {
			if t.Field != query.Text {
				options[i] = unscored(filterOf(t))
			} else if options[i], err = s.textOf(ctx, t); err != nil {
				return err
			}
			if t.Negated {
				options[i] = clause{Bool: &boolean{Filter: s.matches.Filter[:1], MustNot: []clause{options[i]}}}
			}
		}
		s.matches.Must = append(s.matches.Must, anyOf(options...))
	}
	if closures := s.Closed.Closures(); len(closures) > 0 {
		s.matches.Filter = append(s.matches.Filter, openOf(closures, time.Now()))
	}
	return nil
}

func filterOf(t query.Term) clause {
	switch t.Field {
	case query.Site:
		return is(fieldSiteNames, t.Value)
	case query.Type:
		return is(fieldTypeNames, t.Value)
	case query.Collection:
		return clause{Term: map[field]term{fieldCollection: {t.Value, true}}}
	case query.Format:
		return clause{Term: map[field]term{fieldFormat: {t.Value, true}}}
	case query.Date:
		return clause{Range: map[field]bounds{fieldMicros: {t.Period.First.UnixMicro(), t.Period.Last.UnixMicro()}}}
	case query.ExactURL:
		return is(fieldPage, fmt.Sprint(pageOf(t.Value)))
	}
	return phraseIn(fieldURL, t, 0)
}

func phraseIn(f field, t query.Term, boost float64) clause {
	// The server scores a phrase once for each of its tokens.
	return clause{Phrase: map[field]phrase{f: {strings.Join(t.Phrase.Tokens, " "), boost / float64(max(1, len(t.Phrase.Tokens)))}}}
}

// textOf asks first how rare a term is and where the links that have it lead, since the server cannot join.
func (s *inquiry) textOf(ctx context.Context, t query.Term) (clause, error) {
	inText, inLinks := anyOf(phraseIn(fieldTitle, t, 0), phraseIn(fieldBody, t, 0)), phraseIn(fieldLinks, t, 0)
	inText = clause{Bool: &boolean{Filter: []clause{inText, is(fieldKind, kindCapture)}}}
	if closures := s.Closed.Closures(); len(closures) > 0 {
		inLinks = clause{Bool: &boolean{Filter: []clause{inLinks, openOf(closures, time.Now())}}}
	}
	known, err := s.search(ctx, request{Query: anyOf(inText, inLinks), Aggs: map[string]aggregation{
		"having": {Filter: &inText}, "links": {Filter: &inLinks, Aggs: inner(aggregation{Terms: topValues(fieldTarget, mostTargets)})},
	}})
	if err != nil {
		return clause{}, err
	}
	having := known.Aggregations["having"].Documents
	scored, byTarget := scoredTerm{t, bm25.Rarity(having, max(having, s.captures)), map[string]int{}}, map[string]float64{}
	for _, b := range known.Aggregations["links"].within() {
		count := min(b.Documents, bm25.MaxCount)
		scored.links[string(b.Key)], byTarget[string(b.Key)] = count, bm25.WeightLinks*scored.rarity*bm25.Frequency(count, 1)
	}
	var fields []clause
	for _, f := range scoredFields() {
		c := phraseIn(f.field, t, f.weight*scored.rarity)
		if f.field == fieldLinks {
			if len(byTarget) == 0 {
				continue
			}
			c = clause{ScriptScore: &scripted{new(isOneOf(fieldTarget, slices.Sorted(maps.Keys(byTarget)))), script{"params.by_target[Long.toString(doc['target'].value)]", params{ByTarget: byTarget}}}}
		}
		if !t.Negated {
			c = clause{Bool: &boolean{Must: []clause{c}, Name: scoreName(len(s.scored), f.field)}}
		}
		fields = append(fields, c)
	}
	if !t.Negated {
		s.scored = append(s.scored, scored)
	}
	return anyOf(fields...), nil
}

const isOpenScript = `boolean isOpen(Map params, String key, long micros) {
	int at = Collections.binarySearch(params.bounds, key);
	if (at < 0) at = -at - 2;
	return at < 0 || micros <= params.open_until[at];
}
def keys = doc['key'];
long micros = doc['micros'].value;
if (keys.size() == 0 || !isOpen(params, keys.get(0), micros)) return false;
int last = keys.size() - 1;
boolean areSourcesOpen = true;
for (int i = 1; i < last && areSourcesOpen; i++) areSourcesOpen = isOpen(params, keys.get(i).substring(1), micros);
return areSourcesOpen != (keys.get(last) == '` + markPlain + `');`

// openOf cuts the keys into stretches, each with the time of its last open
// capture. A clause for each rule would pass the server's limit at a thousand.
func openOf(closures []access.Closure, now time.Time) clause {
	var p params
	for _, c := range closures {
		p.Bounds = append(p.Bounds, sortable(c.First), sortable(c.End))
	}
	slices.Sort(p.Bounds)
	p.Bounds = slices.Compact(p.Bounds)
	p.OpenUntil = slices.Repeat([]int64{math.MaxInt64}, len(p.Bounds))
	for _, c := range closures {
		last := int64(math.MinInt64)
		if c.For > 0 {
			last = now.Add(-c.For).UnixMicro()
		} else if !c.Closes(now, now) {
			continue
		}
		first, _ := slices.BinarySearch(p.Bounds, sortable(c.First))
		end, _ := slices.BinarySearch(p.Bounds, sortable(c.End))
		// The ends of a very long rule are cut to the same, and it closes too much rather than nothing.
		for at := first; at < max(end, first+1); at++ {
			p.OpenUntil[at] = min(p.OpenUntil[at], last)
		}
	}
	return clause{Script: &scripted{Script: script{isOpenScript, p}}}
}
