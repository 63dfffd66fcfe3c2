package pronom

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"slices"
)

const (
	keyLength = 4
	hashBits  = 16
	// The scan goes on by this much at a time.
	scanStride = 16 << 10
	// A needle that is seen more often than this is searched for directly, from
	// there on, so that memory stays bounded.
	maxSightings = 128
)

// A needleSet holds the anchors that may lie anywhere, so that one pass over a
// file finds them all. Each is recognised by its rarest four bytes.
type needleSet struct {
	needles []needle
	numbers map[string]int
	filter  [1 << hashBits]bool
	buckets map[uint32][]int // by key
}

type needle struct {
	literal []byte
	keyAt   int
}

func hashOf(key uint32) uint16 { return uint16(key * 0x9E3779B1 >> (32 - hashBits)) }

// add gives a number to the anchors of a signature that need one.
func (set *needleSet) add(s signature) {
	for _, seq := range s {
		for i := range seq.segments {
			seg := &seq.segments[i]
			window := seg.lead.plus(seg.before)
			fromEnd := i == len(seq.segments)-1 && seq.tail.max < unbounded
			if literal := seg.steps[seg.anchor].literal(); len(literal) >= keyLength && window.max-window.min > 64 && !fromEnd {
				seg.needle = set.number(literal)
			}
		}
	}
}

func (set *needleSet) number(literal []byte) int {
	if n, known := set.numbers[string(literal)]; known {
		return n
	}
	if set.numbers == nil {
		set.numbers, set.buckets = map[string]int{}, map[uint32][]int{}
	}
	added := needle{literal: literal}
	for at := range len(literal) - keyLength + 1 {
		if rarity(literal[at:at+keyLength]) > rarity(literal[added.keyAt:added.keyAt+keyLength]) {
			added.keyAt = at
		}
	}
	n, key := len(set.needles), binary.LittleEndian.Uint32(literal[added.keyAt:])
	set.needles, set.numbers[string(literal)] = append(set.needles, added), n
	set.filter[hashOf(key)], set.buckets[key] = true, append(set.buckets[key], n)
	return n
}

// A needleScan passes over one file once, and only as far as it is asked to.
type needleScan struct {
	set       *needleSet
	data      []byte
	scanned   int
	sightings map[int][]int
}

// next returns a needle's first position within a span, or -1.
func (s *needleScan) next(n int, within span) int {
	wanted := s.set.needles[n]
	for {
		seen := s.sightings[n]
		i, _ := slices.BinarySearch(seen, within.min)
		switch {
		case i < len(seen) && seen[i] <= within.max:
			return seen[i]
		case i < len(seen):
			return -1
		case len(seen) == maxSightings:
			return indexWithin(s.data, wanted.literal, within)
		case s.scanned > within.max+wanted.keyAt || s.scanned > len(s.data)-keyLength:
			return -1
		}
		s.advance(min(s.scanned+scanStride, within.max+wanted.keyAt+1024))
	}
}

func (s *needleScan) advance(to int) {
	filter, from := &s.set.filter, s.scanned
	s.scanned = min(to, len(s.data)-keyLength+1)
	for rest := s.data[from : s.scanned+keyLength-1]; len(rest) >= keyLength; rest = rest[1:] {
		if key := binary.LittleEndian.Uint32(rest); filter[hashOf(key)] {
			s.check(key, s.scanned+keyLength-1-len(rest))
		}
	}
	if s.scanned/(4*scanStride) != from/(4*scanStride) {
		runtime.Gosched()
	}
}

func (s *needleScan) check(key uint32, keyAt int) {
	for _, n := range s.set.buckets[key] {
		candidate := &s.set.needles[n]
		if at := keyAt - candidate.keyAt; at >= 0 && bytes.HasPrefix(s.data[at:], candidate.literal) {
			if seen := s.sightings[n]; len(seen) < maxSightings {
				s.sightings[n] = append(seen, at)
			}
		}
	}
}

func indexWithin(data, literal []byte, within span) int {
	if i := bytes.Index(data[within.min:min(len(data), within.max+len(literal))], literal); i >= 0 {
		return within.min + i
	}
	return -1
}
