package exif

import (
	"encoding/binary"
	"io"

	"github.com/bep/imagemeta"

	"github.com/sheaf-archive/sheaf/internal/content/xmp"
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
	}
	return buffers + xmp.MaxMemoryPerByte*metadata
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
