package validate

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"

	"github.com/sheaf-archive/sheaf/internal/content/inflate"
)

type pngChunk struct {
	kind           string
	offset, length int64
}

func (c *check) png(ctx context.Context) error {
	c.checks("signature", "length and CRC of every chunk", "header values and order of critical chunks", "that the image data inflates to the stated size")
	c.skips("contents of ancillary chunks")
	in := c.cursor()
	if signature, _ := in.take(8); string(signature) != "\x89PNG\r\n\x1a\n" {
		return c.notA("PNG")
	}
	var header []byte
	var data pngChunk // the run of IDAT chunks
	hasPalette := false
	for previous := ""; previous != "IEND"; {
		chunk, content, err := c.pngChunk(in)
		switch {
		case err != nil:
			return c.cutOff(err, "a chunk, or before IEND")
		case (chunk.kind == "IHDR") != (previous == "") || chunk.kind == "IHDR" && chunk.length != 13:
			return malformed(chunk.offset, "IHDR must come first, once, with 13 bytes")
		case chunk.kind == "IHDR":
			header = content
		case chunk.kind == "PLTE":
			if hasPalette = true; data.offset != 0 || chunk.length%3 != 0 || chunk.length > 768 {
				c.invalid(chunk.offset, "the palette is misplaced or has a wrong length")
			}
		case chunk.kind == "IDAT" && data.offset != 0 && previous != "IDAT":
			return malformed(chunk.offset, "the IDAT chunks are not consecutive")
		case chunk.kind == "IDAT":
			data.offset = cmp.Or(data.offset, chunk.offset)
			data.length = in.offset() - data.offset
		case chunk.kind != "IEND" && chunk.kind[0] <= 'Z':
			c.invalid(chunk.offset, "unknown critical chunk %q", chunk.kind)
		}
		previous = chunk.kind
	}
	if in.offset() < c.Size {
		c.invalid(in.offset(), "%d bytes follow IEND", c.Size-in.offset())
	}
	if data.offset == 0 || header[9] == 3 && !hasPalette {
		return malformed(8, "there is no image data, or no palette for it")
	}
	return c.pngData(ctx, header, data)
}

// pngChunk returns a chunk with its first 13 bytes.
func (c *check) pngChunk(in cursor) (chunk pngChunk, start []byte, err error) {
	chunk.offset = in.offset()
	head, err := in.take(8)
	if err != nil {
		return chunk, nil, err
	}
	chunk.length, chunk.kind = int64(binary.BigEndian.Uint32(head)), string(head[4:])
	if slices.ContainsFunc(head[4:], func(b byte) bool { return b|0x20 < 'a' || b|0x20 > 'z' }) {
		return chunk, nil, malformed(chunk.offset, "%q is not the name of a chunk", chunk.kind)
	}
	crc := crc32.ChecksumIEEE(head[4:])
	for left := chunk.length; left > 0 && err == nil; {
		var part []byte
		if part, err = in.Peek(int(min(left, int64(in.Size())))); start == nil {
			start = bytes.Clone(part[:min(len(part), 13)])
		}
		crc, left, err = crc32.Update(crc, crc32.IEEETable, part), left-int64(len(part)), errors.Join(err, in.skip(len(part)))
	}
	stated, statedErr := in.take(4)
	if err = errors.Join(err, statedErr); err == nil && binary.BigEndian.Uint32(stated) != crc {
		err = malformed(chunk.offset, "the CRC of the %s chunk is wrong", chunk.kind)
	}
	return chunk, start, err
}

// pngSize returns the number of bytes that the header's image inflates to, or 0.
func pngSize(header []byte) (size float64) {
	width, height := int64(binary.BigEndian.Uint32(header)), int64(binary.BigEndian.Uint32(header[4:]))
	depth, colour := header[8], header[9]
	depths := map[byte][]byte{0: {1, 2, 4, 8, 16}, 2: {8, 16}, 3: {1, 2, 4, 8}, 4: {8, 16}, 6: {8, 16}}
	if !slices.Contains(depths[colour], depth) || header[10] != 0 || header[11] != 0 || header[12] > 1 {
		return 0
	}
	bits := int64(depth) * [...]int64{1, 0, 3, 1, 2, 0, 4}[colour]
	passes := [][4]int64{{0, 0, 1, 1}}
	if header[12] == 1 { // Adam7: first column and row, and the steps between them
		passes = [][4]int64{{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4}, {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}}
	}
	for _, p := range passes {
		if columns, rows := (width-p[0]+p[2]-1)/p[2], (height-p[1]+p[3]-1)/p[3]; columns > 0 {
			size += float64(rows) * float64(1+(columns*bits+7)/8)
		}
	}
	return size
}

func (c *check) pngData(ctx context.Context, header []byte, data pngChunk) error {
	want := pngSize(header)
	if want == 0 {
		return malformed(8, "IHDR has impossible values")
	}
	limit := int64(min(want+1, maxInflated))
	got, err := new(inflate.Drain).Zlib(ctx, io.Discard, &pngDataReader{chunks: io.NewSectionReader(c.Content, data.offset, data.length)}, limit)
	switch {
	case err != nil:
		return malformed(data.offset, "the image data is damaged: %v", err)
	case got >= maxInflated && want >= maxInflated:
		c.skips("image data beyond 512 MiB")
	case float64(got) != want:
		return malformed(data.offset, "the image data does not inflate to the %.0f bytes that IHDR implies", want)
	}
	return nil
}

// pngDataReader joins the contents of chunks that have been checked.
type pngDataReader struct {
	chunks     *io.SectionReader
	next, left int64
	at         int64
}

func (r *pngDataReader) Read(p []byte) (int, error) {
	for r.left == 0 {
		var length [4]byte
		if _, err := r.chunks.ReadAt(length[:], r.next); err != nil {
			return 0, err
		}
		r.at, r.left = r.next+8, int64(binary.BigEndian.Uint32(length[:]))
		r.next = r.at + r.left + 4
	}
	n, err := r.chunks.ReadAt(p[:min(int64(len(p)), r.left)], r.at)
	r.at, r.left = r.at+int64(n), r.left-int64(n)
	return n, err
}
