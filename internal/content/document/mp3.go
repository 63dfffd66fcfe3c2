package document

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"time"

	"github.com/dhowden/tag"
)

func (p *Properties) readMP3(content *io.SectionReader) error {
	var tagSize int64
	if header := make([]byte, 10); readAt(content, header, 0) && bytes.HasPrefix(header, []byte("ID3")) {
		tagSize = 10 + int64(header[6]&0x7F)<<21 + int64(header[7]&0x7F)<<14 + int64(header[8]&0x7F)<<7 + int64(header[9]&0x7F)
	}
	// A file with no tags, or with tags that are damaged, still has a duration.
	if tags, err := readID3(content, tagSize); err == nil {
		p.takeTags(tags)
	}
	var err error
	p.Duration, err = mp3Duration(bufio.NewReaderSize(io.NewSectionReader(content, tagSize, max(0, content.Size()-tagSize)), 32<<10))
	return err
}

func readAt(content io.ReaderAt, into []byte, offset int64) bool {
	n, _ := content.ReadAt(into, offset)
	return n == len(into)
}

func (p *Properties) takeTags(tags tag.Metadata) {
	p.set("title", tags.Title())
	p.set("creator", tags.Artist())
	p.set("subject", tags.Album())
	p.set("keywords", tags.Genre())
	p.set("description", tags.Comment())
	raw := tags.Raw()
	for _, frame := range [][2]string{
		{"TDRC", "created"}, {"TYER", "created"}, {"TYE", "created"}, {"year", "created"},
		{"TSSE", "Producer"}, {"TSS", "Producer"}, {"TCOP", "rights"}, {"TLAN", "language"},
	} {
		if text, ok := raw[frame[0]].(string); ok {
			p.set(frame[1], text)
		}
	}
}

// mp3Duration takes the count of frames from a Xing header, or else adds them up.
func mp3Duration(in *bufio.Reader) (total time.Duration, _ error) {
	for skipped := 0; skipped < 64<<10; {
		header, err := in.Peek(4)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return 0, err
		}
		size, length := mp3Frame(header)
		if size == 0 {
			size, skipped = 1, skipped+1
		} else if total == 0 {
			frame, _ := in.Peek(min(size, 64)) // a short one has no count
			if count, found := xingFrames(frame); found {
				return time.Duration(count) * length, nil
			}
		}
		if n, _ := in.Discard(size); n == size {
			total += length
		}
	}
	if total == 0 {
		return 0, errCutOff
	}
	return total, nil
}

// mp3Frame returns a layer III frame's size and playing time, or 0 for no frame.
func mp3Frame(header []byte) (size int, length time.Duration) {
	const mpeg1, reserved = 3, 1
	version, rateIndex, frequencyIndex := header[1]>>3&3, header[2]>>4, header[2]>>2&3
	if header[0] != 0xFF || header[1]&0xE6 != 0xE2 || version == reserved || rateIndex == 0 || rateIndex == 15 || frequencyIndex == 3 {
		return 0, 0
	}
	frequency := [...]int{44100, 48000, 32000}[frequencyIndex] / [...]int{4, 0, 2, 1}[version]
	samples, kbits := 576, [...]int{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}[rateIndex]
	if version == mpeg1 {
		samples, kbits = 1152, [...]int{0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}[rateIndex]
	}
	return samples/8*kbits*1000/frequency + int(header[2]>>1&1), time.Duration(samples) * time.Second / time.Duration(frequency)
}

func xingFrames(frame []byte) (uint32, bool) {
	at := max(bytes.Index(frame, []byte("Xing")), bytes.Index(frame, []byte("Info")))
	if at < 0 || at+12 > len(frame) || frame[at+7]&1 == 0 {
		return 0, false
	}
	return binary.BigEndian.Uint32(frame[at+8:]), true
}
