package validate

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"image/jpeg"
)

// The data of an image that is not sequential is checked only if a decoder could
// hold it in this much: a byte for each sample, and four for its coefficient.
const maxDecodingMemory, memoryPerSample = 96 << 20, 5

const (
	markerBaseline, markerExtended = 0xC0, 0xC1
	markerProgressive              = 0xC2
	markerTables                   = 0xC4
	markerEnd, markerScan          = 0xD9, 0xDA
	markerRestartInterval          = 0xDD
)

type jpegCheck struct {
	*check
	jpegData
	isSequential bool
	// isProgressive is set only for an image whose data is followed.
	isProgressive bool
	firstScan     int64
	// nonzero is what the scans of a progressive image have found, by component.
	nonzero map[byte][]uint64
	// decoding is the most memory that image/jpeg may take for any of the frames.
	decoding int64
}

func (c *check) jpeg(context.Context) error {
	c.checks("markers and segment lengths up to the end of the image")
	j := jpegCheck{check: c, jpegData: jpegData{in: c.cursor(), tables: map[byte]*huffmanTable{}}}
	if start, _ := j.in.take(2); string(start) != "\xFF\xD8" {
		return c.notA("JPEG")
	}
	for {
		offset := j.in.offset()
		marker, segment, err := jpegSegment(j.in)
		if err == nil {
			err = j.segment(offset, marker, segment)
		}
		if err != nil || marker == markerEnd {
			return c.cutOff(err, "a segment, or before the end of the image")
		}
	}
}

func (j *jpegCheck) segment(offset int64, marker byte, segment []byte) error {
	switch {
	case marker == markerTables:
		if !j.defineTables(segment) {
			return malformed(offset, "a Huffman table is damaged")
		}
	case marker == markerRestartInterval && len(segment) == 2:
		j.restartInterval = int(binary.BigEndian.Uint16(segment))
	case marker <= 0xCF && marker != 0xC8 && marker != 0xCC: // the kinds of frame
		if len(segment) < 9 || len(segment) != 6+3*int(segment[5]) {
			return malformed(offset, "the frame header has a wrong length")
		}
		j.setFrame(marker, segment)
	case marker == markerScan && j.frame == nil, marker == markerEnd && j.firstScan == 0:
		return malformed(offset, "there is no frame header, or no scan after it")
	case marker == markerScan:
		j.firstScan = cmp.Or(j.firstScan, offset)
		return j.readScan(offset, segment)
	case marker == markerEnd && j.isSequential:
		j.checks("that the compressed data holds exactly the image's blocks")
	case marker == markerEnd && j.isProgressive:
		j.checks("that the compressed data decodes")
	case marker == markerEnd:
		return j.decode()
	}
	return nil
}

func (j *jpegCheck) setFrame(marker byte, frame []byte) {
	j.frame = frame
	j.nonzero = map[byte][]uint64{}
	// A height of 0 is given later, in a segment of its own.
	hasHeight := frame[1]|frame[2] != 0
	j.isSequential = hasHeight && (marker == markerBaseline || marker == markerExtended)
	j.isProgressive = hasHeight && marker == markerProgressive && frame[0] == 8 && j.decodingMemory(0) <= maxDecodingMemory
	const largestUnit = 32 // pixels, to which a decoder rounds up
	j.decoding = max(j.decoding, j.decodingMemory(largestUnit))
}

func (j *jpegCheck) decodingMemory(margin int64) int64 {
	height, width := int64(binary.BigEndian.Uint16(j.frame[1:])), int64(binary.BigEndian.Uint16(j.frame[3:]))
	return memoryPerSample * (height + margin) * (width + margin) * int64(j.frame[5])
}

const undefinedInScan = "the scan names a component or a Huffman table that is not defined"

func (j *jpegCheck) readProgressiveScan(offset int64, header []byte) error {
	if len(header) < 6 {
		return malformed(offset, undefinedInScan)
	}
	band := header[len(header)-3:]
	s := progressiveScan{jpegData: &j.jpegData, first: int(band[0]), last: int(band[1]), refines: band[2]>>4 != 0}
	isAC := s.first > 0
	if s.first > s.last || s.last > 63 || isAC && header[0] != 1 || !isAC && s.last != 0 {
		return malformed(offset, "the scan covers an impossible range of coefficients")
	}
	blocks, units := j.blocksOf(header, !isAC && !s.refines, isAC)
	if blocks == nil {
		return malformed(offset, undefinedInScan)
	}
	if component := header[1]; isAC && j.nonzero[component] == nil {
		if err := j.meter.Charge(8 * int64(units)); err != nil {
			j.isProgressive = false
			return skipScan(j.in)
		}
		j.nonzero[component] = make([]uint64, units)
	}
	s.nonzero = j.nonzero[header[1]]
	if err := j.scan(blocks, units, s.block); err != nil {
		return err
	}
	return skipScan(j.in)
}

func (j *jpegCheck) readScan(offset int64, header []byte) error {
	if j.isProgressive {
		return j.readProgressiveScan(offset, header)
	}
	if !j.isSequential {
		return skipScan(j.in)
	}
	blocks, units := j.blocksOf(header, true, true)
	if blocks == nil {
		return malformed(offset, undefinedInScan)
	}
	if err := j.scan(blocks, units, j.sequentialBlock); err != nil {
		return err
	}
	end := j.in.offset()
	err := skipScan(j.in)
	// Cameras pad their data with a few bytes.
	if extra := j.in.offset() - end; err == nil && extra > 4 {
		j.invalid(end, "%d bytes of compressed data are left over after the image, so it may be damaged before here", extra)
	}
	return err
}

func jpegMarker(in cursor) (marker byte, err error) {
	if marker, err = in.ReadByte(); err == nil && marker != 0xFF {
		return 0, malformed(in.offset()-1, "a marker was expected, not 0x%02X", marker)
	}
	for err == nil && marker == 0xFF {
		marker, err = in.ReadByte()
	}
	return marker, err
}

func jpegSegment(in cursor) (marker byte, segment []byte, err error) {
	offset := in.offset()
	if marker, err = jpegMarker(in); err != nil || marker == markerEnd {
		return marker, nil, err
	}
	length, err := in.take(2)
	size := int(binary.BigEndian.Uint16(length)) - 2
	if err != nil {
		return marker, nil, err
	} else if marker < 0xC0 || marker >= 0xD0 && marker <= 0xD8 || size < 0 {
		return marker, nil, malformed(offset, "the marker 0x%02X cannot stand here, or has a wrong length", marker)
	}
	segment, err = in.take(size)
	return marker, segment, err
}

// skipScan stops before the first marker that is not a restart.
func skipScan(in cursor) error {
	for {
		if _, err := in.ReadSlice(0xFF); errors.Is(err, bufio.ErrBufferFull) {
			continue
		} else if err != nil {
			return err
		}
		if err := in.UnreadByte(); err != nil {
			return err
		}
		next, err := in.Peek(2)
		switch {
		case err != nil:
			return err
		case next[1] != 0 && next[1] != 0xFF && next[1]&0xF8 != 0xD0:
			return nil
		}
		if err := in.skip(1); err != nil {
			return err
		}
	}
}

func (j *jpegCheck) decode() error {
	if j.decodingMemory(0) > maxDecodingMemory {
		j.skips("the compressed data, which would take over 96 MiB to decode")
		return nil
	}
	if err := j.meter.Charge(j.decoding); err != nil {
		return j.skipsIfLimited(err, "the compressed data")
	}
	_, err := jpeg.Decode(j.Open())
	if unsupported, ok := errors.AsType[jpeg.UnsupportedError](err); ok {
		j.skips("the compressed data (" + unsupported.Error() + ")")
		return nil
	}
	if j.checks("that the compressed data decodes"); err != nil {
		return malformed(j.firstScan, "the tables or the compressed data from here on are damaged: %v", err)
	}
	return nil
}
