package media

import (
	"cmp"
	"errors"
	"math"
	"time"

	"github.com/sheaf-archive/sheaf/internal/content/structure"
)

var sampleCodecs = map[string]string{
	"avc1": "h264", "avc3": "h264", "hvc1": "hevc", "hev1": "hevc", "av01": "av1", "vp08": "vp8", "vp09": "vp9", "mp4v": "mpeg4",
	"jpeg": "mjpeg", "s263": "h263", "apch": "prores", "apcn": "prores", "apcs": "prores", "apco": "prores", "ap4h": "prores",
	"Opus": "opus", "fLaC": "flac", "ac-3": "ac3", "ec-3": "eac3", ".mp3": "mp3", "samr": "amr_nb",
	"sowt": "pcm_s16le", "twos": "pcm_s16be", "tx3g": "mov_text",
}

// A movie is an MP4 or QuickTime file.
type movie struct {
	*walk
	timescale               int64
	hasHeader, hasFragments bool
	statesLength            bool
	tracks                  map[int64]*track
	current                 *track
	// keys name the numbered items of QuickTime's metadata.
	keys []string
}

type track struct {
	handler        string
	timescale      int64
	end            int64 // of the samples seen so far
	sampleDuration int64 // the default in fragments
	fragmentSample int64 // the default in this fragment
	isElsewhere    bool  // its samples are in another file
}

var errEnough = errors.New("the headers have been read")

func (w *walk) movie() error {
	w.Checks("that boxes nest and fill the file", "that there is a movie header or a fragment", "that every chunk of samples begins within the file")
	w.Skips("the coded sound and pictures")
	m := movie{walk: w, tracks: map[int64]*track{}, current: new(track)}
	err := w.eachBox(w.whole(), func(b box) error {
		if b.kind == "moof" && !w.thorough && m.statesLength {
			return errEnough
		}
		return m.visit(b, 0)
	})
	if m.hasFragments && !m.statesLength {
		for _, t := range m.tracks {
			w.info.Duration = max(w.info.Duration, playingTime(float64(t.end), float64(t.timescale)))
		}
	}
	if err == nil && !m.hasHeader && !m.hasFragments {
		return structure.Faultf(w.Size, "the file ends without a movie header (moov)")
	}
	return err
}

func (m *movie) descend(b box, depth int) error {
	if depth == maxDepth {
		return structure.Faultf(b.start, "boxes nest more than %d deep", maxDepth)
	}
	return m.eachBox(b, func(child box) error { return m.visit(child, depth+1) })
}

func (m *movie) visit(b box, depth int) error {
	switch b.kind {
	case "trak":
		m.current = new(track)
		return m.descend(b, depth)
	case "moof":
		m.hasFragments = true
		return m.descend(b, depth)
	case "moov", "mdia", "minf", "dinf", "stbl", "edts", "mvex", "traf":
		return m.descend(b, depth)
	case "cmov":
		m.hasHeader = true
		m.Skips("the compressed movie header")
	case "udta", "meta", "uuid":
		m.readTags(b)
	case "stsd":
		return m.eachBox(b.after(8), m.readSampleEntry)
	case "stco":
		return m.checkChunks(b, 4)
	case "co64":
		return m.checkChunks(b, 8)
	case "trun":
		m.addRun(b)
	case "mvhd", "tkhd", "mdhd", "hdlr", "dref", "mehd", "trex", "tfhd", "tfdt":
		m.readHeader(b.kind, m.bodyOf(b, 64))
	}
	return nil
}

func (m *movie) readHeader(kind string, body structure.Bytes) {
	// Times take 8 bytes in version 1 of a box.
	size := 4 + 4*int(body.BE(0, 1)&1)
	duration := body.BE(8+2*size, size)
	if duration == math.MaxUint32 {
		duration = 0 // unknown
	}
	switch kind {
	case "mvhd":
		const secondsTo1970 = 2_082_844_800
		m.hasHeader, m.timescale = true, body.BE(4+2*size, 4)
		m.info.Duration = playingTime(float64(duration), float64(m.timescale))
		if created := body.BE(4, size); created > secondsTo1970 {
			m.info.Created = time.Unix(created-secondsTo1970, 0).UTC()
		}
	case "tkhd":
		if len(m.tracks) < maxTracks {
			m.tracks[body.BE(4+2*size, 4)] = m.current
		}
	case "mdhd":
		m.current.timescale, m.current.end = body.BE(4+2*size, 4), duration
	case "hdlr": // QuickTime has a second one, for the data
		m.current.handler = cmp.Or(m.current.handler, string(body.Slice(8, 4)))
	case "dref":
		m.current.isElsewhere = body.BE(19, 1)&1 == 0
	case "mehd":
		if length := playingTime(float64(body.BE(4, size)), float64(m.timescale)); length > 0 {
			m.info.Duration, m.statesLength = length, true
		}
	case "trex":
		m.trackOf(body).sampleDuration = body.BE(12, 4)
	case "tfhd":
		const hasBase, hasDescription, hasDuration = 1, 2, 8
		m.current = m.trackOf(body)
		m.current.fragmentSample = m.current.sampleDuration
		if flags := int(body.BE(1, 3)); flags&hasDuration != 0 {
			m.current.fragmentSample = body.BE(8+8*(flags&hasBase)+2*(flags&hasDescription), 4)
		}
	case "tfdt":
		m.current.end = body.BE(4, size)
	}
}

func (m *movie) trackOf(body structure.Bytes) *track {
	return cmp.Or(m.tracks[body.BE(4, 4)], new(track))
}

// addRun adds up the durations of a fragment's samples.
func (m *movie) addRun(b box) {
	const hasOffset, hasFirstFlags, hasDurations = 1, 4, 0x100
	head := m.bodyOf(b, 8)
	flags, count := head.BE(1, 3), head.BE(4, 4)
	if flags&hasDurations == 0 {
		m.current.end += count * m.current.fragmentSample
		return
	}
	stride := 4 * (1 + flags>>9&1 + flags>>10&1 + flags>>11&1)
	for at := b.body + 8 + 4*(flags&hasOffset) + flags&hasFirstFlags; at < b.end && count > 0; at, count = at+stride, count-1 {
		duration := m.At(at, 4)
		if duration == nil {
			return
		}
		m.current.end += duration.BE(0, 4)
	}
}

func (m *movie) readSampleEntry(b box) error {
	body, codec := m.bodyOf(b, 256), cmp.Or(sampleCodecs[b.kind], latin1(b.kind))
	switch m.current.handler {
	case "vide":
		m.info.addPicture(body.BE(24, 2), body.BE(26, 2))
	case "soun":
		s := sound{codec, body.BE(24, 2), body.BE(16, 2)}
		if isVersion2 := body.BE(8, 2) == 2; isVersion2 {
			s.sampleRate, s.channels = int64(math.Float64frombits(uint64(body.BE(32, 8)))), body.BE(40, 4)
		}
		if b.kind == "mp4a" {
			s.readDescriptor(body)
		}
		codec = s.codec
		m.info.addSound(cmp.Or(s.sampleRate, m.current.timescale), s.channels)
	case "text", "sbtl", "subt":
	default:
		return nil // time codes, hints and the like
	}
	m.info.addCodec(codec)
	return nil
}

// checkChunks finds a file that was cut between boxes, or within one that states no size.
func (m *movie) checkChunks(b box, size int64) error {
	if !m.thorough || m.current.isElsewhere {
		return nil
	}
	count := m.bodyOf(b, 8).BE(4, 4)
	if count*size > b.end-b.body-8 {
		return structure.Faultf(b.start, "%s has no room for the %d chunks that it states", b, count)
	}
	for i := range count {
		entry := m.At(b.body+8+i*size, size)
		if offset := entry.BE(0, int(size)); entry == nil || offset < 0 || offset > m.Size {
			return structure.Faultf(m.Size, "the file is cut off before the samples at byte %d", uint64(offset))
		}
	}
	return nil
}
