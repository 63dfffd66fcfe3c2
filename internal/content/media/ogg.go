package media

import (
	"bytes"
	"hash/crc32"
	"math/bits"
	"time"

	"github.com/sheaf-archive/sheaf/internal/content/structure"
)

const (
	oggMagic                  = "OggS\x00"
	oggHeaderSize, maxOggPage = 27, 27 + 255 + 255*255
	firstPage, lastPage       = 2, 4
	opusRate                  = 48000
)

// An oggPage is a whole one, with its header.
type oggPage struct{ structure.Bytes }

func (p oggPage) flags() int64    { return p.LE(5, 1) }
func (p oggPage) granule() int64  { return p.LE(6, 8) }
func (p oggPage) serial() int64   { return p.LE(14, 4) }
func (p oggPage) sequence() int64 { return p.LE(18, 4) }

func (p oggPage) segments() structure.Bytes { return p.Slice(oggHeaderSize, int(p.LE(26, 1))) }

func (p oggPage) body() structure.Bytes { return p.From(oggHeaderSize + len(p.segments())) }

// isIntact checks a CRC that is IEEE's with the bits of each byte in the other order.
func (p oggPage) isIntact(scratch []byte) bool {
	scratch = scratch[:len(p.Bytes)]
	for i, c := range p.Bytes {
		scratch[i] = bits.Reverse8(c)
	}
	clear(scratch[22:26])
	return bits.Reverse32(^crc32.Update(^uint32(0), crc32.IEEETable, scratch)) == uint32(p.LE(22, 4))
}

func (w *walk) oggPageAt(offset int64) (oggPage, error) {
	head := oggPage{w.At(offset, oggHeaderSize+255)}
	if len(head.Bytes) >= len(oggMagic) && !head.Is(0, oggMagic) {
		return head, structure.Faultf(offset, "a page should begin here")
	}
	size := oggHeaderSize + head.LE(26, 1)
	for _, length := range head.segments() {
		size += int64(length)
	}
	page := oggPage{w.At(offset, size)}
	if int64(len(page.Bytes)) < size {
		return page, w.Overrun(offset, w.Size, "a page")
	}
	return page, nil
}

func (w *walk) ogg() error {
	if w.thorough {
		return w.checkOgg()
	}
	streams, err := w.readOggHeaders()
	w.readOggEnd(streams)
	return err
}

func (w *walk) checkOgg() error {
	w.Checks("length and CRC of every page", "that each stream has its first page, its last, and all between")
	w.Skips("the coded sound and pictures")
	expected := map[int64]int64{} // the next page of each stream that has not ended
	scratch := make([]byte, min(w.Size, maxOggPage))
	for offset := int64(0); offset < w.Size; {
		page, err := w.oggPageAt(offset)
		if err != nil {
			return err
		}
		next, hasBegun := expected[page.serial()]
		switch {
		case !page.isIntact(scratch):
			return structure.Faultf(offset, "the CRC of a page is wrong")
		case !hasBegun && len(expected) == maxTracks:
			return structure.Faultf(offset, "more than %d streams go on at once", maxTracks)
		case !hasBegun && page.flags()&firstPage == 0:
			w.Invalid(offset, "a page belongs to no stream that has begun")
		case hasBegun && page.sequence() != next:
			w.Invalid(offset, "page %d comes where page %d should", page.sequence(), next)
		}
		expected[page.serial()] = page.sequence() + 1
		if page.flags()&lastPage != 0 {
			delete(expected, page.serial())
		}
		offset += int64(len(page.Bytes))
	}
	if len(expected) > 0 {
		return structure.Faultf(w.Size, "the file is cut off before the last page of a stream")
	}
	return nil
}

type oggStream struct {
	// A granule position less skipped, divided by rate, is a time in seconds.
	rate    float64
	skipped int64
	// shift splits Theora's position into a key frame and the frames since.
	shift int64
	// Comments are in the second packet, after a prefix.
	commentPrefix int
	comments      []byte
	wantsComments bool
}

func (w *walk) readOggHeaders() (map[int64]*oggStream, error) {
	const maxStreams, maxHeaders = 16, 1 << 20
	streams, waiting := map[int64]*oggStream{}, 0
	for offset := int64(0); offset < min(w.Size, maxHeaders); {
		page, err := w.oggPageAt(offset)
		if err != nil {
			return streams, err
		}
		offset += int64(len(page.Bytes))
		switch s := streams[page.serial()]; {
		case page.flags()&firstPage != 0 && len(streams) < maxStreams:
			s = w.identifyOggStream(page.body())
			streams[page.serial()] = s
			if s.wantsComments {
				waiting++
			}
		case waiting == 0:
			return streams, nil
		case s != nil && s.wantsComments:
			s.comments = append(s.comments, page.body()...)
			goesOn := bytes.Count(page.segments(), []byte{255}) == len(page.segments())
			if !goesOn || len(s.comments) >= structure.MaxRead {
				w.info.addVorbisComments(structure.Bytes(s.comments).From(s.commentPrefix))
				s.comments, s.wantsComments = nil, false
				waiting--
			}
		}
	}
	return streams, nil
}

func (w *walk) identifyOggStream(packet structure.Bytes) *oggStream {
	s := &oggStream{wantsComments: true}
	addSound := func(codec string, rate, channels int64, commentPrefix int) {
		w.info.addCodec(codec)
		w.info.addSound(rate, channels)
		s.rate, s.commentPrefix = float64(rate), commentPrefix
	}
	switch {
	case packet.Is(0, "\x01vorbis"):
		addSound("vorbis", packet.LE(12, 4), packet.LE(11, 1), 7)
	case packet.Is(0, "OpusHead"):
		addSound("opus", opusRate, packet.LE(9, 1), 8)
		s.skipped = packet.LE(10, 2)
	case packet.Is(0, "Speex   "):
		addSound("speex", packet.LE(36, 4), packet.LE(48, 4), 0)
	case packet.Is(0, "\x7FFLAC"):
		info := parseStreamInfo(packet.From(17))
		addSound("flac", info.sampleRate, info.channels, 4)
	case packet.Is(0, "\x80theora"):
		w.info.addCodec("theora")
		w.info.addPicture(packet.BE(14, 3), packet.BE(17, 3))
		s.rate, s.shift, s.commentPrefix = float64(packet.BE(22, 4))/float64(packet.BE(26, 4)), packet.BE(40, 2)>>5&31, 7
	default:
		s.wantsComments = false
	}
	return s
}

// readOggEnd takes the duration from the last pages. A file that chains several
// recordings ends with other streams than it began with, and gets none.
func (w *walk) readOggEnd(streams map[int64]*oggStream) {
	tail := w.At(max(0, w.Size-2*maxOggPage), 2*maxOggPage)
	var duration time.Duration
	for at := bytes.Index(tail, []byte(oggMagic)); at >= 0; at = bytes.Index(tail, []byte(oggMagic)) {
		page := oggPage{tail[at:]}
		tail = tail[at+len(oggMagic):]
		s := streams[page.serial()]
		if s == nil {
			return
		}
		if position := page.granule(); position > 0 {
			ticks := position>>s.shift + position&(1<<s.shift-1) - s.skipped
			duration = max(duration, playingTime(float64(ticks), s.rate))
		}
	}
	w.info.Duration = duration
}

// addVorbisComments reads the tags of Ogg's codecs and of FLAC.
func (i *Info) addVorbisComments(block structure.Bytes) {
	vendor := block.Slice(4, int(block.LE(0, 4)))
	i.setTag(Producer, vendor.Text())
	rest := block.From(4 + len(vendor))
	count := rest.LE(0, 4)
	for rest = rest.From(4); count > 0 && len(rest) > 0; count-- {
		comment := rest.Slice(4, int(rest.LE(0, 4)))
		name, value, _ := bytes.Cut(comment, []byte("="))
		i.addTag(string(name), string(value))
		rest = rest.From(4 + len(comment))
	}
}
