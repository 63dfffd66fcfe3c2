package font

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zlib"

	"github.com/sheaf-archive/sheaf/internal/content/structure"
)

func (w *walk) woff(ctx context.Context, head structure.Bytes) error {
	const headerSize, entrySize = 44, 20
	var tables []table
	for i := range head.BE(12, 2) {
		at := headerSize + i*entrySize
		entry := w.At(at, entrySize)
		t := table{tag: string(entry.Slice(0, 4)), offset: entry.BE(4, 4), stored: entry.BE(8, 4), size: entry.BE(12, 4)}
		if len(entry) < entrySize || t.offset+t.stored > w.Size || t.stored > t.size {
			return structure.Faultf(at, "the table %q does not lie within the file, or is longer compressed than not", t.tag)
		}
		tables = append(tables, t)
	}
	if !w.mayUnpack(tables) {
		return nil
	}
	for _, t := range tables {
		if (w.thorough || isDescriptive(t)) && !w.unpackWOFFTable(ctx, t) {
			return structure.Faultf(t.offset, "the table %q does not decompress to the %d bytes that it states", t.tag, t.size)
		}
	}
	return nil
}

func (w *walk) unpackWOFFTable(ctx context.Context, t table) bool {
	stored := w.Stream(t.offset, t.stored)
	if t.stored == t.size {
		return w.readTable(ctx, t, stored)
	}
	unpacked, err := zlib.NewReader(stored)
	return err == nil && w.readTable(ctx, t, unpacked) && hasEnded(unpacked)
}

// hasEnded also makes a decompressor look at its checksum.
func hasEnded(r io.Reader) bool {
	_, err := io.ReadFull(r, make([]byte, 1))
	return errors.Is(err, io.EOF)
}

// The first of the tags that WOFF2 gives by number. Later ones need no name here.
var knownTags = strings.Split("cmap,head,hhea,hmtx,maxp,name,OS/2,post,cvt ,fpgm,glyf,loca", ",")

// A directory reads WOFF2's numbers, whose lengths vary.
type directory struct {
	file     *structure.File
	offset   int64
	isBroken bool
}

func (d *directory) take(size int64) structure.Bytes {
	taken := d.file.At(d.offset, size)
	d.offset += size
	d.isBroken = d.isBroken || int64(len(taken)) < size
	return taken
}

func (d *directory) base128() (n int64) {
	for range 5 {
		c := d.take(1).BE(0, 1)
		n = n<<7 | c&0x7F
		if c < 0x80 {
			return n
		}
	}
	d.isBroken = true
	return 0
}

// short reads what the standard calls a 255UInt16.
func (d *directory) short() int64 {
	switch code := d.take(1).BE(0, 1); code {
	case 253:
		return d.take(2).BE(0, 2)
	case 254:
		return 2*253 + d.take(1).BE(0, 1)
	case 255:
		return 253 + d.take(1).BE(0, 1)
	default:
		return code
	}
}

func (d *directory) table() (t table) {
	const spelledOut = 63
	flags := d.take(1).BE(0, 1)
	if number := int(flags & 63); number == spelledOut {
		t.tag = string(d.take(4))
	} else if number < len(knownTags) {
		t.tag = knownTags[number]
	}
	t.size = d.base128()
	untransformed := int64(0)
	if t.tag == "glyf" || t.tag == "loca" {
		untransformed = 3
	}
	if flags>>6 != untransformed {
		t.size = d.base128()
	}
	return t
}

func (d *directory) skipCollection() {
	d.take(4)
	for fonts := d.short(); fonts > 0 && !d.isBroken; fonts-- {
		tables := d.short()
		d.take(4)
		for ; tables > 0 && !d.isBroken; tables-- {
			d.short()
		}
	}
}

func (w *walk) woff2(ctx context.Context, head structure.Bytes) error {
	d := directory{file: w.File, offset: 48}
	tables := make([]table, head.BE(12, 2))
	for i := range tables {
		tables[i] = d.table()
	}
	if head.Is(4, "ttcf") {
		d.skipCollection()
	}
	if d.isBroken || d.offset+head.BE(20, 4) > w.Size {
		return structure.Faultf(48, "the directory is damaged, or the tables do not lie within the file")
	}
	if !w.mayUnpack(tables) {
		return nil
	}
	unpacked := brotli.NewReader(w.Stream(d.offset, head.BE(20, 4)))
	fault := structure.Faultf(d.offset, "the tables do not decompress to the lengths that they state")
	for _, t := range tables {
		if !w.readTable(ctx, t, unpacked) {
			return fault
		}
	}
	if !hasEnded(unpacked) {
		return fault
	}
	return nil
}
