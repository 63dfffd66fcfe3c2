package media

import (
	"math/bits"

	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/structure"
)

type streamInfo struct{ maxBlock, sampleRate, channels, samples int64 }

func parseStreamInfo(b structure.Bytes) streamInfo {
	return streamInfo{maxBlock: b.BE(2, 2), sampleRate: b.BE(10, 3) >> 4, channels: b.BE(12, 1)>>1&7 + 1, samples: b.BE(13, 5) & (1<<36 - 1)}
}

func (w *walk) flac() error {
	const streamInfoBlock, commentBlock, streamInfoSize = 0, 4, 34
	w.Checks("the lengths of the metadata blocks", "the CRC of every frame", "that the frames reach the stated number of samples")
	w.Skips("the MD5 of the decoded sound")
	var stream streamInfo
	first := format.ID3Size(w.At(0, 10)) + int64(len("fLaC"))
	offset := first
	for isLast := false; !isLast; {
		head := w.At(offset, 4)
		kind, size := head.BE(0, 1)&0x7F, head.BE(1, 3)
		switch {
		case len(head) < 4 || offset+4+size > w.Size:
			return w.Overrun(offset, w.Size, "a metadata block")
		case (offset == first) != (kind == streamInfoBlock && size == streamInfoSize):
			return structure.Faultf(offset, "STREAMINFO must be the first block, and only that")
		case offset == first:
			stream = parseStreamInfo(w.At(offset+4, size))
			w.info.addCodec("flac")
			w.info.addSound(stream.sampleRate, stream.channels)
			w.info.Duration = playingTime(float64(stream.samples), float64(stream.sampleRate))
		case kind == commentBlock && !w.thorough:
			w.info.addVorbisComments(w.At(offset+4, size))
		}
		offset, isLast = offset+4+size, head[0]&0x80 != 0
	}
	if !w.thorough {
		return nil
	}
	return w.checkFLACFrames(offset, stream)
}

var flacCRC = func() (table [256]uint16) {
	for i := range table {
		crc := uint16(i) << 8
		for range 8 {
			crc = crc<<1 ^ 0x8005*(crc>>15)
		}
		table[i] = crc
	}
	return table
}()

func isFLACSync(b structure.Bytes) bool { return b.BE(0, 2)&^1 == 0xFFF8 }

// checkFLACFrames needs no decoder. A frame ends with its CRC, so the CRC of all
// bytes so far is zero wherever a sound frame ends.
func (w *walk) checkFLACFrames(start int64, stream streamInfo) error {
	const id3v1Size, step = 128, 32 << 10
	end := w.Size
	if end-id3v1Size >= start && w.At(end-id3v1Size, 3).Is(0, "TAG") {
		end -= id3v1Size
	}
	switch {
	case start == end && stream.samples == 0:
		return nil
	case !isFLACSync(w.At(start, 2)):
		return structure.Faultf(start, "no frame follows the metadata")
	}
	crc, lastFrame := uint16(0), start
	for offset := start; offset < end; offset += step {
		part := w.At(offset, step+1)
		if part == nil {
			break
		}
		for i, c := range part[:min(step, end-offset)] {
			if crc == 0 && isFLACSync(part[i:]) {
				lastFrame = offset + int64(i)
			}
			crc = crc<<8 ^ flacCRC[byte(crc>>8)^c]
		}
	}
	if crc != 0 {
		return structure.Faultf(lastFrame, "a frame is cut off, or its CRC is wrong")
	}
	if firstSample(w.At(lastFrame, 16), stream)+stream.maxBlock < stream.samples {
		return structure.Faultf(w.Size, "the file is cut off before the last of its %d samples", stream.samples)
	}
	return nil
}

// firstSample reads a frame's number, which is coded as UTF-8 codes a character.
func firstSample(frame structure.Bytes, stream streamInfo) int64 {
	size := bits.LeadingZeros8(^uint8(frame.BE(4, 1)))
	number := frame.BE(4, 1) & (0x7F >> size)
	for _, c := range frame.Slice(5, size-1) {
		number = number<<6 | int64(c&0x3F)
	}
	if countsSamples := frame.BE(1, 1)&1 != 0; countsSamples {
		return number
	}
	return number * stream.maxBlock
}
