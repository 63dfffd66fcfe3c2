package exif

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/sheaf-archive/sheaf/internal/content/inflate"
)

// gifPacket returns what follows the XMP extension's name. The packet is stored
// so that it reads as plain text, block lengths and all.
func gifPacket(content *io.SectionReader) ([]byte, error) {
	const name = "\x21\xFF\x0BXMP DataXMP"
	window := make([]byte, min(content.Size(), 64<<10))
	for offset := int64(0); ; offset += int64(len(window) - len(name)) {
		n, err := content.ReadAt(window, offset)
		if at := bytes.Index(window[:n], []byte(name)); at >= 0 {
			return io.ReadAll(io.NewSectionReader(content, offset+int64(at), maxPacket))
		}
		if errors.Is(err, io.EOF) || offset+int64(n) == content.Size() {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
	}
}

// pngPacket returns the XMP in an iTXt chunk, or what can be read of it.
func pngPacket(ctx context.Context, content *io.SectionReader) []byte {
	const keyword = "iTXtXML:com.adobe.xmp\x00"
	start := make([]byte, 4+len(keyword)+1)
	for offset := int64(8); ; offset += 12 + int64(binary.BigEndian.Uint32(start)) {
		if n, _ := content.ReadAt(start, offset); n < len(start) {
			return nil
		}
		if !bytes.HasPrefix(start[4:], []byte(keyword)) {
			continue
		}
		chunk, _ := io.ReadAll(io.NewSectionReader(content, offset+int64(len(start))+1, min(int64(binary.BigEndian.Uint32(start)), maxPacket)))
		// A language and a translated keyword come before the text.
		parts := bytes.SplitN(chunk, []byte{0}, 3)
		if compressed := start[len(start)-1] == 1; !compressed {
			return chunk
		}
		var packet bytes.Buffer
		_, _ = new(inflate.Drain).Zlib(ctx, &packet, bytes.NewReader(parts[len(parts)-1]), maxPacket)
		return packet.Bytes()
	}
}
