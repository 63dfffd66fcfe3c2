// Package format tells what a file is from its bytes alone.
package format

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"github.com/h2non/filetype"
)

// Types that several packages must agree on.
const (
	Unknown = "application/octet-stream"
	Empty   = "inode/x-empty"
	Plain   = "text/plain"
	HTML    = "text/html"
	XHTML   = "application/xhtml+xml"
	XML     = "text/xml"
	SVG     = "image/svg+xml"
	RTF     = "text/rtf"
	JSON    = "application/json"
	PDF     = "application/pdf"
	ZIP     = "application/zip"
	OLE     = "application/x-ole-storage"
	DOC     = "application/msword"
	PPT     = "application/vnd.ms-powerpoint"
	XLS     = "application/vnd.ms-excel"
	DOCX    = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
	PPTX    = "application/vnd.openxmlformats-officedocument.presentationml.presentation"
	XLSX    = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
	JPEG    = "image/jpeg"
	PNG     = "image/png"
	GIF     = "image/gif"
	TIFF    = "image/tiff"
	WebP    = "image/webp"
	MP3     = "audio/mpeg"
	ASF     = "video/x-ms-asf"

	// OpenDocumentPrefix begins the type of every OpenDocument file.
	OpenDocumentPrefix = "application/vnd.oasis.opendocument."
)

// Binary is the Encoding of whatever is not text.
const Binary = "binary"

// Text is judged by this much of its beginning.
const headSize, shortHeadSize = 64 << 10, 8 << 10

// Format is what a file turned out to be.
type Format struct {
	MIME string
	// Encoding is named as file(1) names it: us-ascii, utf-8, utf-16le,
	// utf-16be, iso-8859-1, unknown-8bit or binary.
	Encoding string
}

// Identify reads the beginning of content, and the directory of a container.
func Identify(content *io.SectionReader) (Format, error) {
	// Most binary formats show at once. Text must be text for longer.
	found, err := identifyBy(content, shortHeadSize)
	if err != nil || content.Size() <= shortHeadSize || found.Encoding == Binary && found.MIME != Unknown {
		return found, err
	}
	return identifyBy(content, headSize)
}

func identifyBy(content *io.SectionReader, size int64) (Format, error) {
	head := make([]byte, min(content.Size(), size))
	if _, err := content.ReadAt(head, 0); err != nil && !errors.Is(err, io.EOF) {
		return Format{}, err
	}
	if len(head) == 0 {
		return Format{MIME: Empty, Encoding: Binary}, nil
	}
	whole := int64(len(head)) == content.Size()
	// Text goes first: magic numbers as short as "BM" also begin sentences.
	if encoding, text := decodeText(head, whole); encoding != Binary {
		return Format{MIME: textType(text, whole), Encoding: encoding}, nil
	}
	return Format{MIME: binaryType(head, content), Encoding: Binary}, nil
}

func binaryType(head []byte, content *io.SectionReader) string {
	switch {
	case bytes.HasPrefix(head, []byte(zipMagic)):
		return zipType(content)
	case bytes.HasPrefix(head, []byte(oleMagic)):
		return oleType(content)
	case bytes.HasPrefix(head, []byte("\x30\x26\xB2\x75\x8E\x66\xCF\x11")):
		return ASF
	case bytes.HasPrefix(head, []byte(`{\rtf`)):
		return RTF
	case len(head) > 2 && head[0] == 0xFF && head[1]&0xE6 == 0xE2 && head[2] < 0xF0:
		return MP3 // a layer III frame of any MPEG version, with no ID3 tag before it
	}
	if mime := magicType(head, content); mime != "" {
		return mime
	}
	kind, err := filetype.Match(head)
	if err != nil || kind == filetype.Unknown {
		return Unknown
	}
	return Canonical(kind.MIME.Value)
}

// Essence returns a Content-Type without parameters, in lower case. A missing
// or malformed one is Unknown.
func Essence(contentType string) string {
	essence, _, _ := strings.Cut(contentType, ";")
	essence = strings.ToLower(strings.TrimSpace(essence))
	if kind, subtype, _ := strings.Cut(essence, "/"); kind == "" || subtype == "" {
		return Unknown
	}
	return essence
}
