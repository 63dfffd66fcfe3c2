package validate

import "math/bits"

// progressiveScan follows the Huffman codes of one scan of a progressive image, as
// in annex G of the JPEG standard. For that it needs to know only which
// coefficients are not zero: a bit each, where image/jpeg would hold five bytes.
type progressiveScan struct {
	*jpegData
	// The scan covers the coefficients from first to last of each block.
	first, last int
	// refines says that earlier scans have given their higher bits.
	refines bool
	// nonzero has the bits of each block of the scan's component.
	nonzero []uint64
}

func (s *progressiveScan) block(unit int, tables blockTables) {
	switch {
	case s.first == 0 && s.refines:
		s.take(1)
	case s.first == 0:
		s.take(int(s.symbol(tables.dc) & 15))
	case s.refines:
		s.refineAC(tables.ac, &s.nonzero[unit])
	default:
		s.firstAC(tables.ac, &s.nonzero[unit])
	}
}

// nextAC returns a run of zeros and the size of the value after it. If the symbol
// begins a run of empty blocks instead, it sets emptyBlocks.
func (s *progressiveScan) nextAC(table *huffmanTable) (zeros, size int) {
	symbol := s.symbol(table)
	zeros, size = int(symbol>>4), int(symbol&15)
	if size == 0 && zeros != 15 {
		s.emptyBlocks = 1<<zeros + s.take(zeros)
	}
	return zeros, size
}

func (s *progressiveScan) firstAC(table *huffmanTable, nonzero *uint64) {
	for position := s.first; position <= s.last && s.emptyBlocks == 0 && s.err == nil; position++ {
		zeros, size := s.nextAC(table)
		position += zeros
		if size > 0 {
			s.take(size)
			s.mark(nonzero, position)
		}
	}
	s.emptyBlocks = max(0, s.emptyBlocks-1)
}

// refineAC takes one more bit for each coefficient that it passes and is not zero.
func (s *progressiveScan) refineAC(table *huffmanTable, nonzero *uint64) {
	position := s.first
	for ; position <= s.last && s.emptyBlocks == 0 && s.err == nil; position++ {
		zeros, size := s.nextAC(table)
		if s.emptyBlocks > 0 {
			break
		}
		s.take(min(size, 1)) // the sign
		for ; position <= s.last; position++ {
			if *nonzero>>position&1 == 1 {
				s.take(1)
				continue
			}
			if zeros == 0 {
				break
			}
			zeros--
		}
		if size > 0 {
			s.mark(nonzero, position)
		}
	}
	if s.emptyBlocks > 0 {
		for range bits.OnesCount64(*nonzero << (63 - s.last) >> (63 - s.last) >> position) {
			s.take(1)
		}
		s.emptyBlocks--
	}
}

func (s *progressiveScan) mark(nonzero *uint64, position int) {
	if position > s.last && s.err == nil {
		s.err = malformed(s.in.offset(), "the compressed data is damaged here or before: a block has more values than its scan")
	}
	*nonzero |= 1 << position
}
