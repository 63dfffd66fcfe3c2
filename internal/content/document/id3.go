package document

import (
	"bytes"
	"errors"
	"io"

	"github.com/dhowden/tag"
)

const (
	id3HeaderSize = 10
	// The tag package may make thirty times as much of a frame's text.
	maxID3      = 1 << 20
	maxID3Frame = 64 << 10
	// It also allocates up to this much for a frame before it finds the frame cut off.
	maxForgedFrame = 10 << 20
)

// readID3 reads the version 2 tag of a size, or for a size of 0 the version 1 tag.
func readID3(content *io.SectionReader, size int64) (tag.Metadata, error) {
	switch {
	case size == 0:
		return tag.ReadID3v1Tags(content)
	case size <= maxID3:
		// Some writers state too small a size.
		return tag.ReadID3v2Tags(io.NewSectionReader(content, 0, size+maxID3Frame))
	case size > maxMember:
		return nil, errors.New("the ID3 tag is over 8 MiB")
	}
	whole := make([]byte, size)
	if _, err := io.ReadFull(io.NewSectionReader(content, 0, size), whole); err != nil {
		return nil, err
	}
	return tag.ReadID3v2Tags(bytes.NewReader(withoutLargeFrames(whole)))
}

// withoutLargeFrames drops the pictures that make a tag large.
func withoutLargeFrames(whole []byte) []byte {
	const unsynchronised, extended = 0x80, 0x40
	version, flags := whole[3], whole[5]
	frames := fields(whole[id3HeaderSize:])
	if flags&unsynchronised != 0 {
		frames = bytes.ReplaceAll(frames, []byte{0xFF, 0}, []byte{0xFF})
	}
	nameSize, headerSize := uint64(4), uint64(10)
	switch {
	case version == 2:
		nameSize, headerSize = 3, 6
	case version == 3 && flags&extended != 0:
		frames = frames.from(4 + id3Number(frames.slice(0, 4), version))
	case flags&extended != 0:
		frames = frames.from(id3Number(frames.slice(0, 4), version))
	}
	kept := bytes.Clone(whole[:id3HeaderSize])
	kept[5] &^= unsynchronised | extended
	for len(frames) > 0 && frames[0] != 0 && len(kept) < maxID3 {
		size := headerSize + id3Number(frames.slice(nameSize, nameSize), version)
		if size <= maxID3Frame {
			kept = append(kept, frames.slice(0, size)...)
		}
		frames = frames.from(size)
	}
	// Padding ends the frames, whatever size the header states.
	return append(kept, make([]byte, headerSize)...)
}

// id3Number reads a size, which from version 4 on has seven bits to a byte.
func id3Number(digits []byte, version byte) (n uint64) {
	bits := 8
	if version >= 4 {
		bits = 7
	}
	for _, digit := range digits {
		n = n<<bits | uint64(digit)
	}
	return n
}
