package format

import (
	"regexp"
	"strings"
)

// Description names the format for a person.
func (f Format) Description() string {
	switch f.MIME {
	case Unknown:
		return "data"
	case Empty:
		return "empty"
	case Plain:
		return "plain text"
	case HTML, XML, RTF, PDF:
		return strings.ToUpper(subtype(f.MIME)) + " document"
	case XHTML:
		return "XHTML document"
	case OLE:
		return "OLE compound file"
	case DOC:
		return "Microsoft Word 97-2003 document"
	case PPT:
		return "Microsoft PowerPoint 97-2003 presentation"
	case XLS:
		return "Microsoft Excel 97-2003 workbook"
	case DOCX:
		return "Microsoft Word 2007+ document"
	case PPTX:
		return "Microsoft PowerPoint 2007+ presentation"
	case XLSX:
		return "Microsoft Excel 2007+ workbook"
	case MP3:
		return "MPEG layer III audio"
	case ASF:
		return "Windows Media (ASF)"
	case M4A:
		return "MPEG-4 audio"
	case QuickTime:
		return "QuickTime movie"
	case WebM:
		return "WebM video"
	case Matroska:
		return "Matroska video"
	case JXL:
		return "JPEG XL image"
	case EOT:
		return "Embedded OpenType font"
	case EPUB:
		return "EPUB book"
	case Wasm:
		return "WebAssembly module"
	case "text/x-script":
		return "script"
	}
	if kind, found := strings.CutPrefix(f.MIME, OpenDocumentPrefix); found {
		return "OpenDocument " + kind
	}
	kind, _, _ := strings.Cut(f.MIME, "/")
	if kind == "application" {
		kind = "data"
	}
	return strings.ToUpper(subtype(f.MIME)) + " " + kind
}

func subtype(mime string) string {
	_, name, _ := strings.Cut(mime, "/")
	name, _, _ = strings.Cut(name, "+")
	return strings.TrimPrefix(strings.TrimPrefix(name, "x-"), "vnd.")
}

// Canonical gives one name to types that go by several.
func Canonical(mime string) string {
	switch mime {
	case "application/xml":
		return XML
	case "application/rtf":
		return RTF
	case "image/jpg", "image/pjpeg":
		return JPEG
	case "audio/mp3":
		return MP3
	case "video/x-ms-wmv", "audio/x-ms-wma", "application/vnd.ms-asf":
		return ASF
	case "image/x-icon":
		return "image/vnd.microsoft.icon"
	case "image/x-ms-bmp":
		return "image/bmp"
	case "audio/wav", "audio/wave", "audio/vnd.wave":
		return "audio/x-wav"
	case "audio/flac":
		return "audio/x-flac"
	case "audio/mp4", "audio/x-m4a":
		return "audio/m4a"
	case "video/ogg", "application/ogg":
		return "audio/ogg"
	case "application/x-gzip":
		return "application/gzip"
	case "application/x-zip-compressed":
		return ZIP
	case "application/font-woff", "font/woff2":
		return "font/woff"
	case "application/font-sfnt", "font/ttf", "font/otf":
		return "font/sfnt"
	}
	return mime
}

// IsXML reports whether a canonical type is XML or built on it.
func IsXML(mime string) bool { return mime == XML || strings.HasSuffix(mime, "+xml") }

// IsHTML reports whether a type is HTML or XHTML.
func IsHTML(mime string) bool { return mime == HTML || mime == XHTML }

// Contradicts reports whether a file of this format cannot be of the type that
// it was served as. Bytes often say less than a server knows: CSS looks like
// any text, and many formats are a ZIP or XML inside.
func (f Format) Contradicts(contentType string) bool {
	served := Canonical(Essence(contentType))
	if Family(served) == Family(f.MIME) || served == Unknown || f.MIME == Empty {
		return false
	}
	isPlain := f.MIME == Plain || f.MIME == CSV
	switch {
	case f.MIME == CSV && served == XLS: // as Windows labels it
		return false
	case IsXML(served) && IsXML(f.MIME):
		return served != XML && f.MIME != XML && hasSignature(served)
	case IsHTML(served) && (IsHTML(f.MIME) || isPlain), served == XML && isPlain:
		return false
	case f.MIME == Unknown:
		return hasSignature(served) || strings.HasPrefix(served, "text/")
	case f.MIME == ZIP || f.MIME == OLE:
		return hasSignature(served) || !strings.HasPrefix(served, "application/")
	case f.Encoding != Binary && f.MIME != PDF:
		return hasSignature(served)
	}
	return true
}

// hasSignature reports whether Identify would have recognised a file of a type.
func hasSignature(mime string) bool {
	switch mime {
	case HTML, XHTML, SVG, RTF, PDF, ZIP, DOC, PPT, XLS, DOCX, PPTX, XLSX, JPEG, PNG, GIF, TIFF, WebP, MP3, ASF:
		return true
	}
	switch Family(mime) {
	case MP4, Matroska, OggAudio, FLAC, WAV, AVIF, HEIF, JXL, WOFF, EOT, Wasm:
		return true
	}
	return strings.HasPrefix(mime, OpenDocumentPrefix)
}

var puid = regexp.MustCompile(`^(?:x-)?fmt/\d{1,6}$`)

// IsPUID reports whether text has the form of a format's identifier in PRONOM.
func IsPUID(text string) bool { return puid.MatchString(text) }
