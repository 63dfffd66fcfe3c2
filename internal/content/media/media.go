// Package media reads and checks the containers of today's sound, video and images:
// MP4 and its relatives, Matroska, Ogg, FLAC and RIFF.
//
// It decodes no sound or picture. [Read] looks only at headers, and neither it nor
// [Check] holds more than [Memory], whatever a file claims.
package media

import (
	"cmp"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/structure"
	"github.com/sheaf-archive/sheaf/internal/content/xmp"
)

// Memory returns the most that [Read] or [Check] takes for a file, in bytes.
func Memory(size int64) int64 {
	return 64<<10 + 24*min(size, structure.MaxRead) + xmp.MaxMemoryPerByte*min(size, maxPacket)
}

const (
	maxPacket = 32 << 10 // of XMP
	maxTracks = 256
	maxDepth  = 16
)

// Info is zero where a file does not say.
type Info struct {
	Duration time.Duration
	// Codecs are named as FFmpeg names them, or else as the file does.
	Codecs []string
	// These are of the first track that has them.
	Width, Height, SampleRate, Channels int64
	// Created is when the container was written.
	Created  time.Time
	Position *Position
	// Tags has the first value of each kind.
	Tags map[Tag]string
}

// A Tag is something that a person or a program wrote into a file.
type Tag string

// The kinds of tag, by their names in Dublin Core and XMP.
const (
	Title       Tag = "title"
	Creator     Tag = "creator"
	Album       Tag = "subject"
	Genre       Tag = "keywords"
	Description Tag = "description"
	Rights      Tag = "rights"
	Date        Tag = "created"
	Application Tag = "CreatorTool"
	Producer    Tag = "Producer"
)

// tagNames are those of Vorbis comments, Matroska, RIFF, MP4 and QuickTime, in lower case.
var tagNames = map[string]Tag{
	"title": Title, "inam": Title, "©nam": Title,
	"artist": Creator, "author": Creator, "iart": Creator, "©art": Creator, "©aut": Creator,
	"album": Album, "iprd": Album, "©alb": Album,
	"genre": Genre, "ignr": Genre, "©gen": Genre,
	"description": Description, "comment": Description, "icmt": Description, "©cmt": Description, "©des": Description, "desc": Description,
	"copyright": Rights, "icop": Rights, "cprt": Rights, "©cpy": Rights,
	"date": Date, "date_recorded": Date, "creationdate": Date, "creation_time": Date, "icrd": Date, "©day": Date,
	"software": Application, "©swr": Application,
	"encoder": Producer, "isft": Producer, "©too": Producer,
}

// A walk is the work on one file.
type walk struct {
	*structure.File
	info Info
	// thorough is for a check, which goes on past the headers.
	thorough bool
}

func walkerFor(mime string) func(*walk) error {
	switch mime {
	case format.MP4, format.M4A, format.M4V, format.ThreeGP, format.QuickTime:
		return (*walk).movie
	case format.AVIF, format.HEIC, format.HEIF:
		return (*walk).heif
	case format.JXL:
		return (*walk).jxl
	case format.WebM, format.Matroska:
		return (*walk).matroska
	case format.OggAudio, format.OggVideo:
		return (*walk).ogg
	case format.FLAC:
		return (*walk).flac
	case format.WAV:
		return (*walk).wav
	case format.WebP:
		return (*walk).webp
	}
	return nil
}

// Checks reports whether [Check] takes a type that [format.Identify] gave.
func Checks(mime string) bool { return walkerFor(mime) != nil }

// Reads reports whether [Read] does.
func Reads(mime string) bool { return !strings.HasPrefix(mime, "image/") && Checks(mime) }

// Read returns what a file's headers say. Damage after the description of a track is no error.
func Read(content *io.SectionReader, mime string) (Info, error) {
	w := walk{File: structure.Open(content)}
	err := walkerFor(mime)(&w)
	if len(w.info.Codecs) > 0 {
		err = nil
	}
	return w.info, w.Outcome(err)
}

// Check walks a whole file. The error is a [structure.Fault] if it is malformed.
func Check(content *io.SectionReader, mime string) (structure.Report, error) {
	w := walk{File: structure.Open(content), thorough: true}
	err := walkerFor(mime)(&w)
	return w.Report, w.Outcome(err)
}

func (i *Info) addCodec(name string) {
	name = strings.TrimSpace(name[:min(len(name), 64)])
	if name != "" && len(i.Codecs) < maxTracks && !slices.Contains(i.Codecs, name) {
		i.Codecs = append(i.Codecs, strings.Clone(name))
	}
}

func (i *Info) addPicture(width, height int64) {
	if i.Width == 0 && width > 0 && height > 0 {
		i.Width, i.Height = width, height
	}
}

func (i *Info) addSound(sampleRate, channels int64) {
	if i.SampleRate == 0 && sampleRate > 0 && channels >= 0 {
		i.SampleRate, i.Channels = sampleRate, channels
	}
}

// addTag takes a tag by the name that its container gives it.
func (i *Info) addTag(name, value string) {
	name = strings.TrimPrefix(strings.ToLower(name), "com.apple.quicktime.")
	if name == "©xyz" || name == "location" || name == "location.iso6709" {
		i.Position = cmp.Or(i.Position, parseISO6709(value))
	}
	if tag, known := tagNames[name]; known {
		i.setTag(tag, value)
	}
}

func (i *Info) setTag(tag Tag, value string) {
	if i.Tags == nil {
		i.Tags = map[Tag]string{}
	}
	i.Tags[tag] = cmp.Or(i.Tags[tag], value)
}

// playingTime is zero for what no recording could have.
func playingTime(ticks, perSecond float64) time.Duration {
	const century = 100 * 365 * 24 * 3600
	if seconds := ticks / perSecond; seconds > 0 && seconds < century {
		return time.Duration(seconds * float64(time.Second))
	}
	return 0
}
