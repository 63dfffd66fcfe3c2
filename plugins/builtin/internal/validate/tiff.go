package validate

import (
	"context"
	"encoding/binary"
	"io"
	"slices"
	"strconv"

	"golang.org/x/image/tiff/lzw"

	"github.com/sheaf-archive/sheaf/internal/content/inflate"
)

// Tags of TIFF 6.0.
const (
	tagWidth, tagHeight, tagBits, tagCompression, tagPhotometric = 256, 257, 258, 259, 262
	tagStripOffsets, tagStripSizes, tagSamples                   = 273, 279, 277
	tagTileOffsets, tagTileSizes                                 = 324, 325
)

type tiffFile struct {
	*check
	order binary.ByteOrder
	// wide is 8 in a BigTIFF, and otherwise 4: the size of offsets and counts.
	wide  int64
	left  int64 // bytes that may still be inflated
	drain inflate.Drain
	// held is the memory that the directory takes, and heldPeak the most that any has.
	held, heldPeak int64
}

func (c *check) tiff(ctx context.Context) error {
	c.checks("header", "every image directory: order, types and extent of its entries", "required tags",
		"that strips and tiles lie in the file and, if plain, LZW or Deflate, hold the whole image")
	t := tiffFile{check: c, order: binary.LittleEndian, wide: 4, left: maxInflated}
	header, _ := t.bytesAt(0, min(c.Size, 16))
	switch string(header[:min(len(header), 4)]) {
	case "II*\x00":
	case "MM\x00*":
		t.order = binary.BigEndian
	case "II+\x00":
		t.wide = 8
	case "MM\x00+":
		t.order, t.wide = binary.BigEndian, 8
	default:
		return c.notA("TIFF")
	}
	seen := map[int64]bool{}
	for link := t.wide; len(seen) < 10_000; {
		next, err := t.bytesAt(link, t.wide)
		if err != nil {
			return err
		}
		offset := t.number(next)
		if offset == 0 && len(seen) > 0 {
			return nil
		} else if seen[offset] || offset < 8 {
			return malformed(link, "the chain of directories is empty or loops")
		}
		seen[offset] = true
		if link, err = t.directory(ctx, offset); err != nil {
			return c.skipsIfLimited(err, "the directory at byte "+strconv.FormatInt(offset, 10)+" and all after it")
		}
	}
	c.skips("directories after the first 10,000")
	return nil
}

func (t *tiffFile) bytesAt(offset, size int64) ([]byte, error) {
	if err := t.within(offset, size); err != nil {
		return nil, err
	}
	data := make([]byte, size)
	_, err := io.ReadFull(io.NewSectionReader(t.Content, offset, size), data)
	return data, err
}

func (t *tiffFile) within(offset, size int64) error {
	if offset < 0 || size < 0 || size > t.Size || offset > t.Size-size {
		return malformed(min(max(offset, 0), t.Size), "the file is cut off, or points beyond its end: %d bytes at %d", size, offset)
	}
	return nil
}

func (t *tiffFile) number(field []byte) int64 {
	switch len(field) {
	case 1:
		return int64(field[0])
	case 2:
		return int64(t.order.Uint16(field))
	case 4:
		return int64(t.order.Uint32(field))
	}
	return int64(t.order.Uint64(field))
}

// directory returns the offset of the link to the next.
func (t *tiffFile) directory(ctx context.Context, offset int64) (link int64, err error) {
	countSize, entrySize := t.wide*3/2-4, 4+2*t.wide
	count, err := t.bytesAt(offset, countSize)
	if err != nil {
		return 0, err
	}
	entriesSize := min(t.number(count), 1<<16) * entrySize
	t.held = 0
	if err := t.hold(entriesSize); err != nil {
		return 0, err
	}
	entries, err := t.bytesAt(offset+countSize, entriesSize)
	if err != nil {
		return 0, err
	}
	values, previous := map[int64][]int64{}, int64(-1)
	for at := int64(0); at < int64(len(entries)); at += entrySize {
		tag, place := t.number(entries[at:at+2]), offset+countSize+at
		if tag <= previous {
			t.invalid(place, "tag %d is out of order", tag)
		}
		wanted := values[tag] == nil && isImageTag(tag)
		found, err := t.entry(entries[at:at+entrySize], place, wanted)
		if err != nil {
			return 0, err
		}
		if wanted {
			values[tag] = found
		}
		previous = tag
	}
	return offset + countSize + int64(len(entries)), t.image(ctx, offset, values)
}

func isImageTag(tag int64) bool {
	return slices.Contains([]int64{
		tagWidth, tagHeight, tagBits, tagCompression, tagPhotometric, tagStripOffsets, tagStripSizes, tagSamples, tagTileOffsets, tagTileSizes,
	}, tag)
}

func (t *tiffFile) hold(bytes int64) error {
	t.held += bytes
	return t.meter.Raise(&t.heldPeak, t.held)
}

// entry checks an entry, and returns its values if they are wanted and are numbers.
func (t *tiffFile) entry(entry []byte, place int64, wanted bool) (values []int64, err error) {
	sizes := [...]int64{1: 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 16: 8, 8, 8}
	kind, count, data := t.number(entry[2:4]), t.number(entry[4:4+t.wide]), entry[4+t.wide:]
	if kind >= int64(len(sizes)) || sizes[kind] == 0 || count < 0 || count > t.Size {
		return nil, malformed(place, "tag %d has an impossible type or count", t.number(entry[:2]))
	}
	const short, long, long8 = 3, 4, 16
	size := sizes[kind]
	wanted = wanted && (kind == short || kind == long || kind == long8)
	if count*size > t.wide {
		if err := t.within(t.number(data), count*size); err != nil || !wanted {
			return nil, err
		}
		if err := t.hold(count * (size + 8)); err != nil {
			return nil, err
		}
		values = make([]int64, 0, count)
		if data, err = t.bytesAt(t.number(data), count*size); err != nil {
			return nil, err
		}
	}
	for i := int64(0); wanted && i < count; i++ {
		values = append(values, t.number(data[i*size:(i+1)*size]))
	}
	return values, nil
}

func (t *tiffFile) image(ctx context.Context, directory int64, values map[int64][]int64) error {
	first := func(tag, otherwise int64) int64 {
		if len(values[tag]) == 0 {
			return otherwise
		}
		return values[tag][0]
	}
	offsets, sizes := values[tagStripOffsets], values[tagStripSizes]
	if offsets == nil {
		offsets, sizes = values[tagTileOffsets], values[tagTileSizes]
	}
	if first(tagWidth, 0) <= 0 || first(tagHeight, 0) <= 0 || values[tagPhotometric] == nil || offsets == nil || len(offsets) != len(sizes) {
		t.invalid(directory, "dimensions, photometric interpretation, or the places of the image data are missing")
		return nil
	}
	total, complete := int64(0), true
	for i, offset := range offsets {
		if err := t.within(offset, sizes[i]); err != nil {
			return err
		}
		size, known, err := t.expand(ctx, io.NewSectionReader(t.Content, offset, sizes[i]), first(tagCompression, 1))
		if err != nil {
			return malformed(offset, "strip or tile %d is damaged: %v", i+1, err)
		}
		total, complete = total+size, complete && known
	}
	const subsampled = 6 // YCbCr may store fewer samples than there are pixels
	want := float64(first(tagWidth, 0)) * float64(first(tagHeight, 0)) * float64(first(tagSamples, 1)*first(tagBits, 1)) / 8
	if complete && first(tagPhotometric, 0) != subsampled && float64(total) < want {
		return malformed(offsets[0], "the image data has %d bytes of the %.0f that it should", total, want)
	}
	return nil
}

func (t *tiffFile) expand(ctx context.Context, data *io.SectionReader, compression int64) (size int64, known bool, err error) {
	const none, lzwCompression, deflate, oldDeflate = 1, 5, 8, 32946
	switch {
	case compression == none:
		return data.Size(), true, nil
	case t.left <= 0:
	case compression == lzwCompression:
		size, err = t.drain.Copy(ctx, io.Discard, lzw.NewReader(data, lzw.MSB, 8), t.left)
	case compression == deflate || compression == oldDeflate:
		size, err = t.drain.Zlib(ctx, io.Discard, data, t.left)
	default:
		t.skips("image data in this compression")
		return 0, false, nil
	}
	if t.left -= size; t.left <= 0 {
		t.skips("image data beyond 512 MiB")
	}
	return size, t.left > 0, err
}
