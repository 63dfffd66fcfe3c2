package pronom

import "bytes"

// unbounded is the upper end of a gap that may be of any length. Sums of a few
// still fit in an int.
const unbounded = 1 << 28

// span is a range of lengths or positions, with both ends included.
type span struct{ min, max int }

func (s span) plus(t span) span { return span{s.min + t.min, min(s.max+t.max, unbounded)} }

func (s span) has(n int) bool { return s.min <= n && n <= s.max }

// A step is one of several patterns, after a gap.
type step struct {
	gap      span
	patterns []pattern
}

func (s step) length() span {
	length := span{unbounded, 0}
	for _, p := range s.patterns {
		length = span{min(length.min, p.length), max(length.max, p.length)}
	}
	return length
}

// literal returns the step's bytes, if it can be only those.
func (s step) literal() []byte {
	if len(s.patterns) == 1 && len(s.patterns[0].atoms) == 1 && s.patterns[0].atoms[0].test == exactly {
		return s.patterns[0].atoms[0].low
	}
	return nil
}

// A pattern matches a fixed number of bytes.
type pattern struct {
	atoms  []atom
	length int
}

type test int

const (
	exactly test = iota
	between      // low and high, as big-endian numbers
	allBits      // of low are set
	anyCase      // low, in ASCII of either case
)

type atom struct {
	test      test
	negated   bool
	low, high []byte
}

func (p *pattern) add(a atom) {
	p.length += len(a.low)
	if last := len(p.atoms) - 1; last >= 0 && a.test == exactly && p.atoms[last].test == exactly {
		p.atoms[last].low = append(p.atoms[last].low, a.low...)
		return
	}
	p.atoms = append(p.atoms, a)
}

// firstByte returns the byte that every match begins with, if there is one.
func (p *pattern) firstByte() (byte, bool) { return p.atoms[0].low[0], p.atoms[0].test == exactly }

func (p *pattern) matchesAt(data []byte, at int) bool {
	if at < 0 || at+p.length > len(data) {
		return false
	}
	for i := range p.atoms {
		a := &p.atoms[i]
		if a.matches(data[at:at+len(a.low)]) == a.negated {
			return false
		}
		at += len(a.low)
	}
	return true
}

func (a *atom) matches(data []byte) bool {
	switch a.test {
	case between:
		return bytes.Compare(a.low, data) <= 0 && bytes.Compare(data, a.high) <= 0
	case allBits:
		for i, mask := range a.low {
			if data[i]&mask != mask {
				return false
			}
		}
		return true
	case anyCase:
		return bytes.EqualFold(data, a.low)
	}
	return data[0] == a.low[0] && bytes.Equal(data, a.low)
}
