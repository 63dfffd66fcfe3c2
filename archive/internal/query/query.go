// Package query parses the search language. What a user types becomes tokens and
// values here, so none of it reaches a back end as syntax.
package query

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/archive/internal/words"
)

// The limits of one query.
const (
	MaxLength = 4096
	MaxTerms  = 32
	MaxTokens = 256
)

// Field is what a term is compared with.
type Field string

// The fields, by the names that users type.
const (
	Text       Field = ""
	URL        Field = "url"
	ExactURL   Field = "exacturl"
	Site       Field = "site"
	Type       Field = "type"
	Collection Field = "collection"
	Format     Field = "format"
	Date       Field = "date"

	sortField    Field = "sort"
	reverseField Field = "reverse"
)

// A Term has a Phrase if its Field is Text or URL, a Period if it is Date, and
// else a Value in normal form.
type Term struct {
	Field   Field
	Negated bool
	Phrase  words.Phrase
	Period  timestamp.Period
	Value   string
	// Typed is the term as it was written.
	Typed string
}

// Order is that of the hits.
type Order string

// The orders. A query that names none has "".
const (
	ByRelevance Order = "relevance"
	ByDate      Order = "date"
)

// A Query matches where each of its clauses has a term that does.
type Query struct {
	Clauses [][]Term
	Order   Order
	Reverse bool
}

// Error points at the fault in a query, by byte offsets.
type Error struct {
	Start, End int
	Message    string
}

func (e *Error) Error() string { return e.Message }

type parser struct {
	Query
	text          string
	at            int
	terms, tokens int
	// or is where an OR is that still lacks its second term.
	or *Error
	// joinable says that the last thing read was a term.
	joinable bool
}

// Parse returns nil or an *Error.
func Parse(text string) (Query, *Error) {
	if len(text) > MaxLength {
		return Query{}, &Error{len(text), len(text), fmt.Sprintf("the query is longer than %d bytes; shorten it", MaxLength)}
	}
	p := &parser{text: text}
	for p.skipSpace(); p.at < len(text); p.skipSpace() {
		if fault := p.next(); fault != nil {
			return Query{}, fault
		}
	}
	switch {
	case p.or != nil:
		return Query{}, p.or
	case len(p.Clauses) == 0:
		return Query{}, &Error{0, len(text), "there is nothing to search for; type a word, or a filter such as site:example.org"}
	}
	return p.Query, nil
}

func (p *parser) skipSpace() {
	p.at = len(p.text) - len(strings.TrimLeftFunc(p.text[p.at:], unicode.IsSpace))
}

func isQuote(c rune) bool { return strings.ContainsRune(`"“”„`, c) }

// until reads up to the first character that stops it, or the end.
func (p *parser) until(stops func(rune) bool) string {
	start := p.at
	if length := strings.IndexFunc(p.text[start:], stops); length >= 0 {
		p.at += length
	} else {
		p.at = len(p.text)
	}
	return p.text[start:p.at]
}

// quote passes over one, if that is what comes next.
func (p *parser) quote() bool {
	c, size := utf8.DecodeRuneInString(p.text[p.at:])
	if isQuote(c) {
		p.at += size
	}
	return isQuote(c)
}

func (p *parser) next() *Error {
	start := p.at
	fault := func(format string, args ...any) *Error { return &Error{start, p.at, fmt.Sprintf(format, args...)} }
	bare := p.until(func(c rune) bool { return unicode.IsSpace(c) || isQuote(c) })
	switch bare {
	case "OR":
		fault := fault("OR needs a term on each side, as in: levee OR dike")
		if !p.joinable || p.or != nil {
			return fault
		}
		p.or = fault
		return nil
	case "AND":
		return p.or
	}
	var term Term
	bare, term.Negated = strings.CutPrefix(bare, "-")
	field, value, err := fieldOf(bare)
	if err != nil {
		return fault("%s", err)
	}
	if value == "" && p.quote() {
		if value = p.until(isQuote); !p.quote() {
			return fault(`this quotation is never closed; end it with "`)
		}
	} else if value == "" && field == Text {
		return fault("a minus must stand right before what it leaves out, as in: -draft")
	}
	term.Field, term.Typed = field, p.text[start:p.at]
	if err := p.take(term, strings.TrimSpace(value)); err != nil {
		return fault("%s", err)
	}
	return nil
}

func (p *parser) take(term Term, value string) error {
	switch {
	case value == "" && term.Field != Text:
		return fmt.Errorf("%s: needs a value right after it, as in: %s", term.Field, example(term.Field))
	case term.Field == sortField || term.Field == reverseField:
		if p.joinable = false; p.or != nil || term.Negated {
			return fmt.Errorf("%s: cannot have OR or a minus before it; to reverse the order, add reverse:true", term.Field)
		}
		return p.setOrder(term.Field, strings.ToLower(value))
	}
	if err := term.read(value); err != nil {
		return err
	}
	// Punctuation on its own is passed over, as it is in documents.
	if term.Field == Text && len(term.Phrase.Tokens) == 0 {
		return nil
	}
	if p.terms, p.tokens = p.terms+1, p.tokens+len(term.Phrase.Tokens); p.terms > MaxTerms || p.tokens > MaxTokens {
		return fmt.Errorf("a query may have %d terms with %d words in all; shorten it", MaxTerms, MaxTokens)
	}
	if p.or == nil {
		p.Clauses = append(p.Clauses, nil)
	}
	last := &p.Clauses[len(p.Clauses)-1]
	*last, p.or, p.joinable = append(*last, term), nil, true
	return nil
}

func (p *parser) setOrder(field Field, value string) error {
	order, reversed := strings.CutPrefix(value, "-")
	switch {
	case field == reverseField && (value == "true" || value == "false"):
		p.Reverse = value == "true"
	case field == reverseField:
		return fmt.Errorf("reverse: takes true or false, not %q", value)
	case slices.Contains([]Order{ByDate, ByRelevance}, Order(order)):
		p.Order, p.Reverse = Order(order), p.Reverse || reversed
	default:
		return fmt.Errorf("cannot sort by %q; use sort:date, sort:-date or sort:relevance", value)
	}
	return nil
}

// Phrases returns those that a hit may have, for highlighting.
func (q Query) Phrases() (phrases []words.Phrase) {
	for _, term := range slices.Concat(q.Clauses...) {
		if term.Field == Text && !term.Negated {
			phrases = append(phrases, term.Phrase)
		}
	}
	return phrases
}
