package media

import (
	"bytes"

	"github.com/sheaf-archive/sheaf/internal/content/structure"
)

type sound struct {
	codec                string
	sampleRate, channels int64
}

// readDescriptor looks into an entry of MPEG-4 audio. Its own fields name no codec,
// and most programs write two channels there whatever the sound has.
func (s *sound) readDescriptor(entry structure.Bytes) {
	const streamTag, decoderTag, specificTag = 3, 4, 5
	_, descriptors, found := bytes.Cut(entry, []byte("esds"))
	if !found {
		return
	}
	stream := descriptor(structure.Bytes(descriptors).From(4), streamTag)
	decoder := descriptor(stream.From(3), decoderTag)
	switch decoder.BE(0, 1) {
	case 0x40, 0x66, 0x67, 0x68:
		s.codec = "aac"
		config := descriptor(decoder.From(13), specificTag).BE(0, 2)
		const lowComplexity, explicitRate = 2, 15
		if channels := config >> 3 & 15; config>>11 == lowComplexity && config>>7&15 != explicitRate && channels >= 1 && channels <= 6 {
			s.channels = channels
		}
	case 0x69, 0x6B:
		s.codec = "mp3"
	}
}

// descriptor returns what follows a tag and its length, or nothing for another tag.
func descriptor(b structure.Bytes, tag int64) structure.Bytes {
	if b.BE(0, 1) != tag {
		return nil
	}
	last := 1
	for last < 4 && b.BE(last, 1)&0x80 != 0 {
		last++
	}
	return b.From(last + 1)
}
