package media

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/content/structure"
)

// The IDs of Matroska's elements.
const (
	idEBML, idSegment, idCluster, idBlockGroup          = 0x1A45DFA3, 0x18538067, 0x1F43B675, 0xA0
	idSeekHead, idSeek, idSeekID, idSeekPosition        = 0x114D9B74, 0x4DBB, 0x53AB, 0x53AC
	idInfo, idTimestampScale, idDuration, idDate        = 0x1549A966, 0x2AD7B1, 0x4489, 0x4461
	idTitle, idMuxingApp, idWritingApp                  = 0x7BA9, 0x4D80, 0x5741
	idTracks, idTrack, idCodec, idVideo, idAudio        = 0x1654AE6B, 0xAE, 0x86, 0xE0, 0xE1
	idWidth, idHeight, idSampleRate, idChannels         = 0xB0, 0xBA, 0xB5, 0x9F
	idTags, idTag, idSimpleTag, idTagName, idTagString  = 0x1254C367, 0x7373, 0x67C8, 0x45A3, 0x4487
	idTargets, idTrackUID, idChapterUID, idAttachmentID = 0x63C0, 0x63C5, 0x63C4, 0x63C6
	idCues, idCuePoint, idChapters, idAttachments       = 0x1C53BB6B, 0xBB, 0x1043A770, 0x1941A469
)

var matroskaCodecs = map[string]string{
	"V_VP8": "vp8", "V_VP9": "vp9", "V_AV1": "av1", "V_MPEG4/ISO/AVC": "h264", "V_MPEGH/ISO/HEVC": "hevc", "V_MPEG4/ISO/ASP": "mpeg4",
	"V_THEORA": "theora", "V_FFV1": "ffv1", "V_MPEG2": "mpeg2video", "V_MJPEG": "mjpeg",
	"A_OPUS": "opus", "A_VORBIS": "vorbis", "A_AAC": "aac", "A_FLAC": "flac", "A_MPEG/L3": "mp3", "A_AC3": "ac3", "A_EAC3": "eac3",
	"S_TEXT/UTF8": "subrip", "S_TEXT/ASS": "ass", "D_WEBVTT/SUBTITLES": "webvtt",
}

type element struct {
	id, start, body, end int64
	// isOpen is for a segment or cluster that a live recorder wrote without a size.
	isOpen bool
}

type matroska struct {
	*walk
	segment            int64 // where its body begins
	hasInfo, hasTracks bool
	scale, ticks       float64
	// sought is where the index says that the headers are.
	sought map[int64]int64
	// These are of the element that is being read.
	seekID, width, height, sampleRate, channels int64
	codec, tagName                              string
	tagIsOfAPart                                bool
}

func (w *walk) matroska() error {
	w.Checks("that elements nest and fill the file, down to each block", "that a whole recording has its information and tracks")
	w.Skips("the coded sound and pictures, and CRC-32 elements")
	m := matroska{walk: w, scale: 1e6, sought: map[int64]int64{}}
	err := m.descend(element{end: w.Size}, 0)
	if errors.Is(err, errEnough) {
		err = m.readSought()
	}
	w.info.Duration = playingTime(m.ticks*m.scale, 1e9)
	isStreamSegment := w.At(0, 4).BE(0, 4) == idCluster
	if err == nil && !isStreamSegment && (!m.hasInfo || !m.hasTracks) {
		return structure.Faultf(w.Size, "the file ends without a segment's information and tracks")
	}
	return err
}

// readSought reads the headers that come after the clusters.
func (m *matroska) readSought() error {
	for _, id := range []int64{idInfo, idTracks, idTags} {
		offset, isListed := m.sought[id]
		if !isListed {
			continue
		}
		e, err := m.elementAt(offset, m.Size)
		if err == nil && e.id == id {
			err = m.visit(e, 1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *matroska) elementAt(offset, end int64) (element, error) {
	head := m.At(offset, min(12, end-offset))
	idSize := 1 + bits.LeadingZeros8(uint8(head.BE(0, 1)))
	sizeSize := 1 + bits.LeadingZeros8(uint8(head.BE(idSize, 1)))
	switch {
	case len(head) > 0 && idSize > 4, len(head) > idSize && sizeSize > 8:
		return element{}, structure.Faultf(offset, "no element can begin with these bytes")
	case len(head) < idSize+sizeSize:
		return element{}, m.Overrun(offset, end, "the header of an element")
	}
	e := element{id: head.BE(0, idSize), start: offset, body: offset + int64(idSize+sizeSize)}
	unknown := int64(1)<<(7*sizeSize) - 1
	size := head.BE(idSize, sizeSize) & unknown
	e.end, e.isOpen = e.body+size, size == unknown && (e.id == idSegment || e.id == idCluster)
	// The headers of a file that is cut off can still be read.
	if e.end > end && !m.thorough && (e.id == idSegment || e.id == idCluster) {
		e.isOpen = true
	}
	if e.isOpen {
		e.end = e.body // so what it holds is walked as if it came after it
	}
	if e.end > end {
		return e, m.Overrun(offset, end, fmt.Sprintf("the element 0x%X", e.id))
	}
	return e, nil
}

func (m *matroska) descend(parent element, depth int) error {
	if depth == maxDepth {
		return structure.Faultf(parent.start, "elements nest more than %d deep", maxDepth)
	}
	for offset := parent.body; offset < parent.end; {
		e, err := m.elementAt(offset, parent.end)
		if err != nil {
			return err
		}
		if err := m.visit(e, depth+1); err != nil {
			return err
		}
		offset = e.end
	}
	return nil
}

func (m *matroska) visit(e element, depth int) error {
	switch e.id {
	case idCluster:
		if !m.thorough {
			return errEnough
		}
	case idCues, idChapters, idAttachments:
		if !m.thorough {
			return nil
		}
	case idSegment:
		m.segment = e.body
	case idInfo:
		m.hasInfo = true
	case idTracks:
		m.hasTracks = true
	case idTrack:
		m.codec = ""
	case idTag:
		m.tagIsOfAPart = false
	case idVideo, idAudio:
		m.width, m.height, m.sampleRate, m.channels = 0, 0, 0, 1
		err := m.descend(e, depth)
		m.info.addPicture(m.width, m.height)
		if m.codec == "opus" {
			m.sampleRate = opusRate // the file states that of the source
		}
		m.info.addSound(m.sampleRate, m.channels)
		return err
	case idEBML, idSeekHead, idSeek, idTags, idTargets, idSimpleTag, idBlockGroup, idCuePoint:
	default:
		if !m.thorough {
			m.readValue(e.id, m.At(e.body, min(e.end-e.body, maxTagSize)))
		}
		return nil
	}
	return m.descend(e, depth)
}

func (m *matroska) readValue(id int64, value structure.Bytes) {
	switch number := value.BE(0, 8); id {
	case idSeekID:
		m.seekID = number
	case idSeekPosition:
		if m.seekID == idInfo || m.seekID == idTracks || m.seekID == idTags {
			m.sought[m.seekID] = m.segment + number
		}
	case idTimestampScale:
		m.scale = float64(number)
	case idDuration:
		m.ticks = ebmlFloat(value)
	case idDate:
		m.info.Created = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(number))
	case idTitle:
		m.info.setTag(Title, value.Text())
	case idMuxingApp:
		m.info.setTag(Producer, value.Text())
	case idWritingApp:
		m.info.setTag(Application, value.Text())
	case idCodec:
		family, _, _ := strings.Cut(value.Text(), "/")
		m.codec = cmp.Or(matroskaCodecs[value.Text()], matroskaCodecs[family], value.Text())
		m.info.addCodec(m.codec)
	case idWidth:
		m.width = number
	case idHeight:
		m.height = number
	case idSampleRate:
		m.sampleRate = int64(ebmlFloat(value))
	case idChannels:
		m.channels = number
	case idTrackUID, idChapterUID, idAttachmentID:
		m.tagIsOfAPart = m.tagIsOfAPart || number != 0
	case idTagName:
		m.tagName = value.Text()
	case idTagString:
		if !m.tagIsOfAPart {
			m.info.addTag(m.tagName, value.Text())
		}
	}
}

func ebmlFloat(value structure.Bytes) float64 {
	if len(value) == 4 {
		return float64(math.Float32frombits(uint32(value.BE(0, 4))))
	}
	return math.Float64frombits(uint64(value.BE(0, 8)))
}
