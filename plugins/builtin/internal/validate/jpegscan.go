package validate

import "encoding/binary"

// A huffmanTable decodes canonical codes, as in annex F of the JPEG standard.
type huffmanTable struct {
	// By length: the first code that is too large, and what turns a code into
	// the index of its symbol.
	end, shift [17]int
	symbols    []byte
}

type blockTables struct{ dc, ac *huffmanTable }

// jpegData follows the Huffman codes of an image without
// keeping a pixel. image/jpeg would keep them all, and not notice data left over.
type jpegData struct {
	frame           []byte
	tables          map[byte]*huffmanTable // by class and number
	restartInterval int

	in    cursor
	bits  uint32
	count int
	err   error
	// emptyBlocks is what is left of a run of blocks for which a progressive scan has no new value.
	emptyBlocks int
}

func (j *jpegData) defineTables(segment []byte) (ok bool) {
	for len(segment) >= 17 {
		table, code, total := &huffmanTable{}, 0, 0
		for length := 1; length <= 16; length++ {
			table.shift[length] = total - code
			code, total = code+int(segment[length]), total+int(segment[length])
			if table.end[length] = code; code > 1<<length {
				return false
			}
			code <<= 1
		}
		if len(segment) < 17+total {
			return false
		}
		j.tables[segment[0]], table.symbols, segment = table, segment[17:17+total], segment[17+total:]
	}
	return len(segment) == 0
}

// blocksOf returns the tables for each block of a scan's unit, and the number of
// units. It returns no blocks if something that the scan needs is undefined.
func (j *jpegData) blocksOf(scan []byte, needsDC, needsAC bool) (blocks []blockTables, units int) {
	if len(scan) < 6 || len(scan) != 4+2*int(scan[0]) {
		return nil, 0
	}
	sampling, widest, tallest := map[byte][2]int{}, 1, 1
	for c := j.frame[6:]; len(c) > 0; c = c[3:] {
		sampling[c[0]] = [2]int{int(c[1] >> 4), int(c[1] & 15)}
		widest, tallest = max(widest, int(c[1]>>4)), max(tallest, int(c[1]&15))
	}
	unit := [2]int{1, 1}
	for c := scan[1 : len(scan)-3]; len(c) > 0; c = c[2:] {
		tables, factors := blockTables{j.tables[c[1]>>4], j.tables[0x10|c[1]&15]}, sampling[c[0]]
		if needsDC && tables.dc == nil || needsAC && tables.ac == nil || factors[0]*factors[1] == 0 {
			return nil, 0
		}
		if scan[0] == 1 { // a scan of one component goes block by block
			unit, factors = factors, unit
		}
		for range factors[0] * factors[1] {
			blocks = append(blocks, tables)
		}
	}
	height, width := int(binary.BigEndian.Uint16(j.frame[1:])), int(binary.BigEndian.Uint16(j.frame[3:]))
	return blocks, ((width*unit[0] + 8*widest - 1) / (8 * widest)) * ((height*unit[1] + 8*tallest - 1) / (8 * tallest))
}

// scan stops after the last unit.
func (j *jpegData) scan(blocks []blockTables, units int, block func(unit int, tables blockTables)) error {
	j.count, j.emptyBlocks = 0, 0
	for unit := 0; unit < units && j.err == nil; unit++ {
		if j.restartInterval > 0 && unit > 0 && unit%j.restartInterval == 0 {
			j.restart(0xD0 + byte((unit/j.restartInterval-1)%8))
		}
		for _, tables := range blocks {
			block(unit, tables)
		}
	}
	return j.err
}

func (j *jpegData) restart(want byte) {
	offset := j.in.offset()
	j.emptyBlocks = 0
	marker, err := jpegMarker(j.in)
	if j.count, j.err = 0, err; err == nil && marker != want {
		j.err = malformed(offset, "a restart marker is missing or out of order")
	}
}

func (j *jpegData) sequentialBlock(_ int, tables blockTables) {
	j.take(int(j.symbol(tables.dc) & 15))
	for position := 1; position < 64 && j.err == nil; position++ {
		symbol := j.symbol(tables.ac)
		zeros, size := int(symbol>>4), int(symbol&15)
		if size == 0 && zeros != 15 {
			return
		}
		if position += zeros; position > 63 && j.err == nil {
			j.err = malformed(j.in.offset(), "the compressed data is damaged here or before: a block has over 64 values")
		}
		j.take(size)
	}
}

func (j *jpegData) symbol(table *huffmanTable) byte {
	for code, length := 0, 1; length <= 16 && j.err == nil; length++ {
		if code = code<<1 | j.take(1); code < table.end[length] {
			return table.symbols[code+table.shift[length]]
		}
	}
	if j.err == nil {
		j.err = malformed(j.in.offset(), "the compressed data is damaged here or before: it has an unknown code")
	}
	return 0
}

// take returns the next n bits, at most 16.
func (j *jpegData) take(n int) int {
	for j.count < n {
		j.bits, j.count = j.bits<<8|uint32(j.dataByte()), j.count+8
	}
	j.count -= n
	return int(j.bits >> j.count & (1<<n - 1))
}

func (j *jpegData) dataByte() (b byte) {
	if j.err != nil {
		return 0
	}
	if b, j.err = j.in.ReadByte(); b == 0xFF {
		var stuffing byte
		if stuffing, j.err = j.in.ReadByte(); stuffing != 0 {
			j.err = malformed(j.in.offset()-2, "the compressed data ends before the image does")
		}
	}
	return b
}
