package warc

import (
	"encoding/binary"
	"hash/crc32"
)

// A large record is compressed in segments, none of which refers to an earlier one. To other
// programs it is one ordinary gzip member. A seek table in the member's extra field (RFC 1952,
// 2.3.1.1), which they skip, says where the segments are.
//
// Segment 0 has the WARC header and any HTTP head. Each later one has step bytes of the
// payload, with their chunk framing. The last also has the rest of the record.
//
// All numbers are little-endian:
//
//	"Sk", and the length of what follows        2 + 2 bytes
//	version (1), and whether it is chunked      1 + 1
//	the payload's size, and step                8 + 8
//	for each segment: length, CRC-32, inChunk   4 + 4 + 4
//	the CRC-32 of all this after the length     4
type seekTable struct {
	isChunked bool
	// size is the payload's, without chunk framing.
	size, step int64
	segments   []segment
}

type segment struct {
	// length and crc are of the segment as it is stored.
	length, crc uint32
	// inChunk is how much data of an earlier segment's chunk it begins with, up to step.
	inChunk uint32
}

const (
	seekTableID      = "Sk"
	seekTableVersion = 1
	subfieldHead     = 4
	seekTableHead    = 18
	segmentSize      = 12

	leastStep = 512 << 10
	// With more, the extra field would pass 32 KiB, which not every reader may take.
	maxSteps = 2048
)

func stepFor(blockSize int64) int64 { return leastStep * (1 + (blockSize-1)/(leastStep*maxSteps)) }

// segmentsFor counts those of a payload, and the head's.
func segmentsFor(size, step int64) int64 { return 2 + (max(size, 1)-1)/step }

// marshal returns the member's extra field.
func (t *seekTable) marshal() []byte {
	le := binary.LittleEndian
	data := []byte{seekTableVersion, 0}
	if t.isChunked {
		data[1] = 1
	}
	data = le.AppendUint64(data, uint64(t.size))
	data = le.AppendUint64(data, uint64(t.step))
	for _, s := range t.segments {
		data = le.AppendUint32(data, s.length)
		data = le.AppendUint32(data, s.crc)
		data = le.AppendUint32(data, s.inChunk)
	}
	data = le.AppendUint32(data, crc32.ChecksumIEEE(data))
	return append(le.AppendUint16([]byte(seekTableID), uint16(len(data))), data...)
}

// parseSeekTable returns nil unless a member's extra field is a sound table.
func parseSeekTable(extra []byte) *seekTable {
	le := binary.LittleEndian
	if len(extra) < subfieldHead+seekTableHead+crc32.Size || string(extra[:2]) != seekTableID {
		return nil
	}
	data, sum := extra[subfieldHead:len(extra)-crc32.Size], extra[len(extra)-crc32.Size:]
	if crc32.ChecksumIEEE(data) != le.Uint32(sum) || data[0] != seekTableVersion {
		return nil
	}
	t := &seekTable{isChunked: data[1] == 1, size: int64(le.Uint64(data[2:])), step: int64(le.Uint64(data[10:]))}
	entries := data[seekTableHead:]
	count := len(entries) / segmentSize
	if t.size < 0 || t.step <= 0 || segmentsFor(t.size, t.step) != int64(count) {
		return nil
	}
	t.segments = make([]segment, count)
	for i := range t.segments {
		entry := entries[i*segmentSize:]
		t.segments[i] = segment{length: le.Uint32(entry), crc: le.Uint32(entry[4:]), inChunk: le.Uint32(entry[8:])}
	}
	return t
}
