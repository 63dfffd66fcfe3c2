package exif

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/bep/imagemeta"

	"github.com/sheaf-archive/sheaf/internal/content/structure"
	"github.com/sheaf-archive/sheaf/internal/content/xmp"
	"github.com/sheaf-archive/sheaf/plugins"
)

// memoryFor returns the most that reading an image's tags takes, in bytes.
func memoryFor(content *io.SectionReader, kind imagemeta.ImageFormat) int64 {
	const buffers = 256 << 10
	metadata := content.Size()
	switch kind {
	case imagemeta.GIF:
		return buffers + 2*min(metadata, maxPacket) // parsing a packet is reserved for once one is found
	case imagemeta.JPEG:
		metadata = min(metadata, 3*64<<10) // a segment each of Exif, IPTC and XMP
	case imagemeta.PNG:
		metadata = pngMetadataSize(content)
	case imagemeta.JXL:
		if first := structure.Open(content).At(0, 1); first.Is(0, "\xFF") {
			return buffers // a bare codestream has no tags
		}
		return plugins.MaxMemory // its tags may be compressed
	}
	return buffers + xmp.MaxMemoryPerByte*metadata
}

// open limits how much is read of HEIF, where imagemeta keeps as many entries as a forged table has.
func open(r *plugins.Resource, kind imagemeta.ImageFormat) io.ReadSeeker {
	if kind != imagemeta.HEIF && kind != imagemeta.AVIF {
		return r.Open()
	}
	return &rationedReader{ReadSeeker: r.Open(), left: 2 << 20}
}

type rationedReader struct {
	io.ReadSeeker
	left int
}

func (r *rationedReader) Read(p []byte) (int, error) {
	if len(p) > r.left {
		return 0, errors.New("the image has over 2 MiB of headers and tags")
	}
	r.left -= len(p)
	return r.ReadSeeker.Read(p)
}

// pngMetadataSize adds up the chunks that may hold tags, as they may be when inflated.
func pngMetadataSize(content *io.SectionReader) (size int64) {
	const maxInflation = 1032
	var head [8]byte
	for offset := int64(8); size < maxPacket; {
		if n, _ := content.ReadAt(head[:], offset); n < len(head) {
			break
		}
		length := int64(binary.BigEndian.Uint32(head[:]))
		switch string(head[4:]) {
		case "eXIf":
			size += length
		case "iTXt", "zTXt":
			size += maxInflation * length
		}
		offset += 12 + length
	}
	return size
}
