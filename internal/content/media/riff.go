package media

import (
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/sheaf-archive/sheaf/internal/content/structure"
)

// unstated is the size that RF64 gives elsewhere, and that a program writing to a pipe never gives.
const unstated = math.MaxUint32

// riffBody returns the part of a RIFF file that holds its chunks.
func (w *walk) riffBody() (box, error) {
	head := w.At(0, 36)
	size := head.LE(4, 4)
	switch {
	case head.Is(12, "ds64"):
		size = head.LE(20, 8)
	case size == unstated:
		size = w.Size - 8
		w.Invalid(4, "the file does not state its length")
	}
	switch {
	case !w.thorough:
		size = w.Size - 8
	case size > w.Size-8:
		return box{}, structure.Faultf(w.Size, "the file is cut off: it states %d bytes after its header", size)
	case size < 4:
		return box{}, structure.Faultf(4, "the file states a length of %d", size)
	case size+size&1 < w.Size-8:
		w.Invalid(8+size, "%d bytes follow the end that the file states", w.Size-8-size)
	}
	return box{body: 12, end: 8 + size}, nil
}

func (w *walk) eachChunk(parent box, visit func(box) error) error {
	for offset := parent.body; offset < parent.end; {
		head := w.At(offset, min(8, parent.end-offset))
		if len(head) < 8 {
			return w.Overrun(offset, parent.end, "the header of a chunk")
		}
		chunk, size := box{kind: string(head[:4]), start: offset, body: offset + 8}, head.LE(4, 4)
		if chunk.kind == "data" && size == unstated {
			size = parent.end - chunk.body
			if sizes := w.At(12, 24); sizes.Is(0, "ds64") {
				size = sizes.LE(16, 8)
			}
		}
		if size < 0 || size > parent.end-chunk.body {
			return w.Overrun(offset, parent.end, fmt.Sprintf("the chunk %q", chunk.kind))
		}
		chunk.end = chunk.body + size
		if err := visit(chunk); err != nil {
			return err
		}
		offset = chunk.end + size&1
	}
	return nil
}

func (w *walk) wav() error {
	w.Checks("that chunks fill the file", "that a format comes before the sound, and agrees with itself")
	w.Skips("the samples")
	body, err := w.riffBody()
	if err != nil {
		return err
	}
	var layout structure.Bytes
	hasSound := false
	err = w.eachChunk(body, func(chunk box) error {
		switch {
		case chunk.kind == "fmt ":
			layout = w.bodyOf(chunk, 40)
			w.readWaveFormat(layout, chunk.start)
		case chunk.kind == "data" && len(layout) < 14:
			return structure.Faultf(chunk.start, "no format comes before the sound")
		case chunk.kind == "data":
			hasSound = true
			w.info.Duration = playingTime(float64(chunk.end-chunk.body), float64(layout.LE(8, 4)))
		case chunk.kind == "LIST" && w.bodyOf(chunk, 4).Is(0, "INFO"):
			return w.eachChunk(chunk.after(4), w.readInfoTag)
		}
		return nil
	})
	if err == nil && !hasSound {
		return structure.Faultf(w.Size, "the file ends without a data chunk")
	}
	return err
}

func (w *walk) readInfoTag(tag box) error {
	text := w.bodyOf(tag, maxTagSize).Text()
	if !utf8.ValidString(text) {
		text = latin1(text)
	}
	w.info.addTag(tag.kind, text)
	return nil
}

var waveCodecs = map[int64]string{2: "adpcm_ms", 6: "pcm_alaw", 7: "pcm_mulaw", 0x11: "adpcm_ima_wav", 0x31: "gsm_ms", 0x50: "mp2", 0x55: "mp3"}

func (w *walk) readWaveFormat(layout structure.Bytes, offset int64) {
	const integers, floats, extensible = 1, 3, 0xFFFE
	coding, channels, rate, depth := layout.LE(0, 2), layout.LE(2, 2), layout.LE(4, 4), layout.LE(14, 2)
	if coding == extensible {
		coding = layout.LE(24, 2)
	}
	w.info.addSound(rate, channels)
	switch {
	case coding == integers && depth == 8:
		w.info.addCodec("pcm_u8")
	case coding == integers:
		w.info.addCodec(fmt.Sprintf("pcm_s%dle", depth))
	case coding == floats:
		w.info.addCodec(fmt.Sprintf("pcm_f%dle", depth))
	case waveCodecs[coding] != "":
		w.info.addCodec(waveCodecs[coding])
	default:
		w.info.addCodec(fmt.Sprintf("0x%04X", coding))
	}
	isPCM := coding == integers || coding == floats
	if channels == 0 || rate == 0 || isPCM && layout.LE(8, 4) != rate*layout.LE(12, 2) {
		w.Invalid(offset, "the format's channels, sample rate and bytes per second do not agree")
	}
}

func (w *walk) webp() error {
	w.Checks("that chunks nest and fill the file", "that there is a picture, and each begins as one")
	w.Skips("the coded pictures")
	body, err := w.riffBody()
	if err != nil {
		return err
	}
	hasPicture := false
	checkPicture := func(chunk box) error {
		head := w.bodyOf(chunk, 10)
		switch {
		case chunk.kind != "VP8 " && chunk.kind != "VP8L":
			return nil
		case chunk.kind == "VP8L" && !head.Is(0, "\x2F"), chunk.kind == "VP8 " && !head.Is(3, "\x9D\x01\x2A"):
			return structure.Faultf(chunk.body, "a picture lacks its signature")
		case chunk.kind == "VP8 " && head.LE(0, 3)>>5 > chunk.end-chunk.body:
			return structure.Faultf(chunk.body, "a picture's first partition is longer than its chunk")
		}
		hasPicture = true
		return nil
	}
	err = w.eachChunk(body, func(chunk box) error {
		if chunk.kind == "ANMF" {
			return w.eachChunk(chunk.after(16), checkPicture)
		}
		return checkPicture(chunk)
	})
	if err == nil && !hasPicture {
		return structure.Faultf(w.Size, "the file ends without a picture")
	}
	return err
}
