package pronom

import (
	"bytes"
	"cmp"
	"slices"
)

// A signature matches if all of its sequences do.
type signature []sequence

// A sequence is steps in order. Where a gap has no upper end it is cut into
// segments, each of which can then be taken at its first match.
type sequence struct {
	segments []segment
	// tail is how far from the end of the file the last segment must end.
	tail span
}

// A segment is found by its anchor, and then checked outwards from there.
type segment struct {
	lead   span // from the start of the file, or from the segment before
	steps  []step
	anchor int
	// The lengths of all before the anchor, and of the anchor with all after it.
	before, from span
	// needle is the anchor's number in a needleSet, or -1.
	needle int
}

// newSequence takes the gaps before the first step and after the last from steps
// and tail; either may be unbounded.
func newSequence(steps []step, tail span) sequence {
	s := sequence{tail: tail}
	for start, i := 0, 1; i <= len(steps); i++ {
		if i == len(steps) || steps[i].gap.max == unbounded {
			s.segments, start = append(s.segments, newSegment(steps[start:i])), i
		}
	}
	return s
}

func newSegment(steps []step) segment {
	s := segment{lead: steps[0].gap, steps: slices.Clone(steps), needle: -1}
	s.steps[0].gap = span{}
	for i := range s.steps {
		if rarity(s.steps[i].literal()) > rarity(s.steps[s.anchor].literal()) {
			s.anchor = i
		}
	}
	for i, st := range s.steps {
		switch {
		case i < s.anchor:
			s.before = s.before.plus(st.gap).plus(st.length())
		case i == s.anchor:
			s.before, s.from = s.before.plus(st.gap), st.length()
		default:
			s.from = s.from.plus(st.gap).plus(st.length())
		}
	}
	return s
}

// rarity guesses how seldom some bytes occur by chance in ordinary files.
func rarity(literal []byte) (score int) {
	for _, c := range literal {
		switch {
		case c == 0 || c == 0xFF || c == ' ':
			score++
		case bytes.IndexByte([]byte(`etaoinsrlcph<>/"=.`), c) >= 0:
			score += 2
		case c >= 'a' && c <= 'z' || c >= '0' && c <= '9':
			score += 3
		default:
			score += 4
		}
	}
	return score
}

// reach is how many positions must be tried for the sequence's first segment.
func (s sequence) reach() int {
	lead := s.segments[0].lead
	if len(s.segments) == 1 {
		return min(lead.max-lead.min, s.tail.max-s.tail.min)
	}
	return lead.max - lead.min + 1
}

// newSignature puts the sequences that are quickest to refute first.
func newSignature(sequences []sequence) signature {
	slices.SortStableFunc(sequences, func(a, b sequence) int { return cmp.Compare(a.reach(), b.reach()) })
	return sequences
}

// gate returns an offset, and the bytes of which every match has one there. It
// returns none if no step has a fixed place.
func (s signature) gate() (offset int, firsts []byte) {
	for _, seq := range s {
		at := seq.segments[0].lead
		for _, st := range seq.segments[0].steps {
			if at = at.plus(st.gap); at.min != at.max {
				break
			}
			if firsts := st.firstBytes(); firsts != nil {
				return at.min, firsts
			}
			at = at.plus(st.length())
		}
	}
	return 0, nil
}

func (s step) firstBytes() (firsts []byte) {
	for _, p := range s.patterns {
		c, fixed := p.firstByte()
		if !fixed {
			return nil
		}
		firsts = append(firsts, c)
	}
	slices.Sort(firsts)
	return slices.Compact(firsts)
}
