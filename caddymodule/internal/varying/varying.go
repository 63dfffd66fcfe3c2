// Package varying tells an edit to a page from the parts that change by
// themselves, such as a clock, a nonce or a rotating banner.
//
// Two answers in a row show which parts vary. A later answer is the same page if
// it differs from the kept one in those parts alone. Parts are drawn as narrowly
// as possible, and any difference that is not understood counts as a change.
package varying

import (
	"bytes"
	"hash/crc32"
	"slices"
	"time"
)

// MaxSize is the size of the largest answer that is worth passing to this package.
const MaxSize = 1 << 20

const maxParts = 500

// Answer is a page as it was served once.
type Answer struct {
	Body        []byte
	ContentType string
	Time        time.Time
}

// Kind is what a Part may hold.
type Kind string

// The kinds, from the narrowest.
const (
	// Clock is a time of day, with any date.
	Clock Kind = "clock"
	// Value is one word that is no prose, such as a nonce or a counter.
	Value Kind = "value"
	// Text is some sentences, or an attribute's value.
	Text Kind = "text"
	// Element is all the content of an element.
	Element Kind = "element"
	// edit is a difference that no Part may hold.
	edit Kind = ""
)

// Place is where something is in the kept answer.
type Place struct {
	// Node and LastNode count the nodes of HTML in document order.
	Node      int    `json:"node"`
	LastNode  int    `json:"last_node,omitempty"`
	Attribute string `json:"attribute,omitempty"`
	// From and To are offsets in the node's text or the attribute's value.
	From int `json:"from"`
	To   int `json:"to"`
}

// Part is a place that changes by itself.
type Part struct {
	Place
	Kind Kind `json:"kind"`
	// Last sums up what the last answer had there. It is 0 for what the kept one has.
	Last uint32 `json:"last,omitempty"`
	// Doubted says that it has since stayed the same. It may have been an edit
	// that came between the first two answers.
	Doubted bool `json:"doubted,omitempty"`
}

func (p Part) covers(d difference) bool {
	switch p.Kind {
	case Element:
		return d.Place == p.Place || p.Node <= d.Node && d.Node <= p.LastNode
	case Text:
		return d.kind != edit && d.kind != Element && d.Node == p.Node && d.Attribute == p.Attribute && p.From <= d.From && d.To <= p.To
	default:
		return d.Place == p.Place && d.kind == p.Kind
	}
}

// Learn returns the parts of kept that differ in an answer from about the same time.
func Learn(kept, other Answer) []Part {
	var parts []Part
	for _, d := range differences(kept, other) {
		if d.kind != edit && len(parts) < maxParts {
			parts = append(parts, Part{Place: d.Place, Kind: d.kind})
		}
	}
	return parts
}

// Verdict is the outcome of a comparison.
type Verdict int

// The verdicts.
const (
	Same Verdict = iota
	// Unsure asks for one more answer. If that is Unsure too, the page has changed.
	Unsure
	Changed
)

// Compare judges a fresh answer. Unless it has changed, the parts that Compare
// returns replace the given ones.
func Compare(kept Answer, parts []Part, fresh Answer) (Verdict, []Part) {
	if kept.ContentType != fresh.ContentType {
		return Changed, nil
	}
	found := differences(kept, fresh)
	if len(found) == 0 && !bytes.Equal(kept.Body, fresh.Body) {
		return Changed, nil // in something that parsing drops
	}
	contents := make([]uint32, len(parts))
	for _, d := range found {
		i := slices.IndexFunc(parts, func(p Part) bool { return p.covers(d) })
		if i >= 0 {
			contents[i] = crc32.Update(contents[i], crc32.IEEETable, []byte(d.fresh)) | 1
		} else if !d.evident {
			return Changed, nil
		}
	}
	verdict := Same
	parts = slices.Clone(parts)
	for i := range parts {
		if !parts[i].advance(contents[i]) {
			verdict = Unsure
		}
	}
	return verdict, parts
}

// advance takes what a fresh answer has in p, and reports whether p can be trusted to vary.
func (p *Part) advance(content uint32) (trusted bool) {
	if p.Kind == Clock {
		return true
	}
	stoodStill, wasDoubted := content == p.Last, p.Doubted
	p.Last = content
	p.Doubted = stoodStill && content == 0
	return content == 0 || !stoodStill && !wasDoubted
}
