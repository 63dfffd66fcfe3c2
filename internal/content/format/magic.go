package format

import (
	"bytes"
	"io"

	"github.com/sheaf-archive/sheaf/internal/content/structure"
)

// Today's media, fonts and data, as file(1) names them.
const (
	MP4       = "video/mp4"
	M4A       = "audio/x-m4a"
	M4V       = "video/x-m4v"
	ThreeGP   = "video/3gpp"
	QuickTime = "video/quicktime"
	WebM      = "video/webm"
	Matroska  = "video/x-matroska"
	OggAudio  = "audio/ogg"
	OggVideo  = "video/ogg"
	FLAC      = "audio/flac"
	WAV       = "audio/x-wav"
	AVIF      = "image/avif"
	HEIC      = "image/heic"
	HEIF      = "image/heif"
	JXL       = "image/jxl"
	WOFF      = "font/woff"
	WOFF2     = "font/woff2"
	EOT       = "application/vnd.ms-fontobject"
	CSV       = "text/csv"
	EPUB      = "application/epub+zip"
	Wasm      = "application/wasm"
)

// magicType knows the formats that filetype lacks, confuses or names otherwise.
// It returns "" for any other.
func magicType(head structure.Bytes, content *io.SectionReader) string {
	switch {
	case head.Is(0, "\xFF\x0A"), head.Is(0, "\x00\x00\x00\x0CJXL \r\n\x87\n"):
		return JXL
	case head.Is(4, "ftyp"), head.Is(4, "styp"):
		return brandType(head.Slice(8, int(head.BE(0, 4))-8))
	case head.Is(4, "moof"), head.Is(4, "sidx"), head.Is(4, "emsg"):
		return MP4 // a segment of a stream
	case head.Is(0, "\x1F\x43\xB6\x75"):
		return WebM // likewise
	case head.Is(4, "moov"), head.Is(4, "mdat"), head.Is(4, "free"), head.Is(4, "skip"), head.Is(4, "wide"), head.Is(4, "pnot"):
		return QuickTime // from before there were brands
	case head.Is(0, "\x1A\x45\xDF\xA3") && bytes.Contains(head.Slice(0, 64), []byte("webm")):
		return WebM
	case head.Is(0, "\x1A\x45\xDF\xA3") && bytes.Contains(head.Slice(0, 64), []byte("matroska")):
		return Matroska
	case head.Is(0, "OggS") && bytes.Contains(head.Slice(0, 512), []byte("\x80theora")):
		return OggVideo
	case head.Is(0, "fLaC"), head.Is(0, "ID3") && structure.Open(content).At(ID3Size(head), 4).Is(0, "fLaC"):
		return FLAC
	case head.Is(0, "RF64") && head.Is(8, "WAVE"):
		return WAV
	case head.Is(0, "wOFF"):
		return WOFF
	case head.Is(0, "wOF2"):
		return WOFF2
	case head.Is(0, "\x00asm"):
		return Wasm
	case head.Is(34, "LP") && (head.Is(8, "\x00\x00\x01\x00") || head.Is(8, "\x01\x00\x02\x00") || head.Is(8, "\x02\x00\x02\x00")):
		return EOT
	}
	return ""
}

// ID3Size returns the length of any ID3v2 tag with which a file begins.
func ID3Size(head structure.Bytes) (size int64) {
	const headerSize = 10
	if !head.Is(0, "ID3") {
		return 0
	}
	for _, c := range head.Slice(6, 4) {
		size = size<<7 | int64(c&0x7F)
	}
	return headerSize + size
}

var brandTypes = map[string]string{
	"avif": AVIF, "avis": AVIF, "heic": HEIC, "heix": HEIC, "hevc": HEIC, "hevx": HEIC,
	"qt  ": QuickTime, "M4A ": M4A, "M4B ": M4A, "M4V ": M4V, "3gp4": ThreeGP, "3gp5": ThreeGP, "3gp6": ThreeGP,
	"crx ": "image/x-canon-cr3", "mjp2": "video/mj2",
}

// brandType takes the main brand, a version, and the brands that a file also conforms to.
func brandType(brands structure.Bytes) string {
	main := string(brands.Slice(0, 4))
	if main != "mif1" && main != "msf1" {
		if mime, known := brandTypes[main]; known {
			return mime
		}
		return MP4
	}
	for at := 8; at < len(brands); at += 4 {
		if mime := brandTypes[string(brands.Slice(at, 4))]; mime == AVIF || mime == HEIC {
			return mime
		}
	}
	return HEIF
}

// Family gives one name to the types that servers rightly use for the same bytes.
// The name is among those that [Identify] gives, if it knows the format.
func Family(mime string) string {
	switch mime = Canonical(mime); mime {
	case "audio/m4a", M4V, ThreeGP, QuickTime, "application/mp4", "audio/3gpp", "audio/x-m4b",
		"video/3gpp2", "audio/3gpp2", "video/x-f4v", "video/iso.segment":
		return MP4
	case WebM, "audio/webm", "audio/x-matroska", "video/matroska", "audio/matroska":
		return Matroska
	case "audio/opus", "audio/vorbis", "audio/speex":
		return OggAudio
	case "audio/x-flac":
		return FLAC
	case HEIC, "image/heic-sequence", "image/heif-sequence":
		return HEIF
	case "application/x-font-woff", "application/font-woff2", "application/x-font-woff2":
		return WOFF
	case "application/x-font-ttf", "application/x-font-otf", "application/vnd.ms-opentype":
		return "font/sfnt"
	case "application/x-bzip", "application/bzip2":
		return "application/x-bzip2"
	}
	return mime
}
