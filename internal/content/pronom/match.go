package pronom

import (
	"bytes"
	"slices"
)

// A file can be made to hold an anchor everywhere and its fragments nowhere.
// After this many comparisons, matching gives up.
const maxEffort = 20_000_000

// A matcher tries signatures on one file.
type matcher struct {
	needleScan
	effort int
}

func newMatcher(set *needleSet, data []byte) *matcher {
	return &matcher{needleScan: needleScan{set: set, data: data, sightings: map[int][]int{}}}
}

// signature returns where each segment was found, with max just past its end.
func (m *matcher) signature(s signature) (found []span, ok bool) {
	for _, seq := range s {
		after := 0
		for i := range seq.segments {
			ends := span{0, len(m.data)}
			if i == len(seq.segments)-1 {
				ends = span{len(m.data) - seq.tail.max, len(m.data) - seq.tail.min}
			}
			seg := &seq.segments[i]
			at, ok := m.segment(seg, span{after, after}.plus(seg.lead), ends)
			if !ok {
				return nil, false
			}
			found, after = append(found, at), at.max
		}
	}
	return found, true
}

// segment finds the first match that starts and ends within the given spans.
func (m *matcher) segment(seg *segment, starts, ends span) (span, bool) {
	anchors := starts.plus(seg.before)
	anchors = span{max(anchors.min, ends.min-seg.from.max), min(anchors.max, ends.max-seg.from.min)}
	for anchors.min <= anchors.max && m.effort < maxEffort {
		at := m.nextAnchor(seg, anchors)
		if at < 0 {
			break
		}
		m.effort += 16
		if start, ok := firstWithin(m.leftwards(seg, at), starts); ok {
			if end, ok := firstWithin(m.rightwards(seg, at), ends); ok {
				return span{start, end}, true
			}
		}
		anchors.min = at + 1
	}
	return span{}, false
}

func (m *matcher) nextAnchor(seg *segment, within span) int {
	anchor := &seg.steps[seg.anchor]
	if seg.needle >= 0 {
		return m.next(seg.needle, within)
	} else if literal := anchor.literal(); literal != nil {
		return indexWithin(m.data, literal, within)
	}
	first := -1
	for i := range anchor.patterns {
		if at := m.find(&anchor.patterns[i], within); at >= 0 {
			first, within.max = at, at
		}
	}
	return first
}

// find returns a pattern's first position within a span, or -1.
func (m *matcher) find(p *pattern, within span) int {
	first, fixed := p.firstByte()
	last := min(within.max, len(m.data)-p.length)
	for at := max(within.min, 0); at <= last; at++ {
		if fixed {
			skip := bytes.IndexByte(m.data[at:last+1], first)
			if skip < 0 {
				m.effort += (last - at) / 32
				break
			}
			at += skip
		}
		if m.effort++; p.matchesAt(m.data, at) {
			return at
		}
	}
	return -1
}

// rightwards returns every position at which the segment can end.
func (m *matcher) rightwards(seg *segment, anchorAt int) []int {
	ends := []int{anchorAt}
	for i := seg.anchor; i < len(seg.steps) && len(ends) > 0; i++ {
		gap := seg.steps[i].gap
		if i == seg.anchor {
			gap = span{}
		}
		ends = m.advanceAll(ends, seg.steps[i].patterns, func(length int) (span, int) { return gap, length })
	}
	return ends
}

// leftwards returns every position at which the segment can start.
func (m *matcher) leftwards(seg *segment, anchorAt int) []int {
	starts := []int{anchorAt}
	for i := seg.anchor; i > 0 && len(starts) > 0; i-- {
		gap := seg.steps[i].gap
		starts = m.advanceAll(starts, seg.steps[i-1].patterns, func(length int) (span, int) { return span{-gap.max - length, -gap.min - length}, 0 })
	}
	return starts
}

// advanceAll carries a sorted set of positions over one step. Keeping the set,
// where backtracking would keep one, tries no position twice. For a pattern's
// length, move says where it may start, and how far past that the new position is.
func (m *matcher) advanceAll(positions []int, patterns []pattern, move func(length int) (span, int)) (next []int) {
	for i := range patterns {
		offsets, beyond := move(patterns[i].length)
		tried := -1
		for _, position := range positions {
			within := span{max(position+offsets.min, tried+1), position + offsets.max}
			for at := m.find(&patterns[i], within); at >= 0; at = m.find(&patterns[i], within) {
				next, within.min = append(next, at+beyond), at+1
			}
			tried = max(tried, within.max)
		}
	}
	slices.Sort(next)
	return slices.Compact(next)
}

func firstWithin(positions []int, within span) (int, bool) {
	if i := slices.IndexFunc(positions, within.has); i >= 0 {
		return positions[i], true
	}
	return 0, false
}
