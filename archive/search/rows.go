package search

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"runtime"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// A capture is what matching, ranking and facets need of each, before it becomes a row.
type capture struct {
	micros, offset int64
	// target is what links to its URL are filed under.
	target                               uint64
	page, content                        uint32
	mime, format, warc, site, collection label
	titleWords, bodyWords                uint16
}

// renderedBit marks the stored target of a row with rendered text. No target has it.
const renderedBit = 1 << 63

const rowSize = 56

func appendRow(b []byte, c capture) []byte {
	for _, n := range []uint64{uint64(c.micros), uint64(c.offset), c.target} {
		b = binary.LittleEndian.AppendUint64(b, n)
	}
	for _, n := range []uint32{c.page, c.content, uint32(c.mime), uint32(c.format), uint32(c.warc), uint32(c.site), uint32(c.collection)} {
		b = binary.LittleEndian.AppendUint32(b, n)
	}
	b = binary.LittleEndian.AppendUint16(b, c.titleWords)
	return binary.LittleEndian.AppendUint16(b, c.bodyWords)
}

// A row is a capture as it is stored. A search looks at every one, so it decodes only the fields that it needs.
type row [rowSize]byte

func (r *row) micros() int64      { return int64(binary.LittleEndian.Uint64(r[0:])) }
func (r *row) offset() int64      { return int64(binary.LittleEndian.Uint64(r[8:])) }
func (r *row) target() uint64     { return binary.LittleEndian.Uint64(r[16:]) &^ renderedBit }
func (r *row) isRendered() bool   { return binary.LittleEndian.Uint64(r[16:])&renderedBit != 0 }
func (r *row) page() uint32       { return binary.LittleEndian.Uint32(r[24:]) }
func (r *row) content() uint32    { return binary.LittleEndian.Uint32(r[28:]) }
func (r *row) mime() label        { return label(binary.LittleEndian.Uint32(r[32:])) }
func (r *row) format() label      { return label(binary.LittleEndian.Uint32(r[36:])) }
func (r *row) warc() label        { return label(binary.LittleEndian.Uint32(r[40:])) }
func (r *row) site() label        { return label(binary.LittleEndian.Uint32(r[44:])) }
func (r *row) collection() label  { return label(binary.LittleEndian.Uint32(r[48:])) }
func (r *row) titleWords() uint16 { return binary.LittleEndian.Uint16(r[52:]) }
func (r *row) bodyWords() uint16  { return binary.LittleEndian.Uint16(r[54:]) }

// A block of this many rows fits a core's cache.
const blockRows = 2048

// A block is some consecutive rows.
type block struct {
	// first is the first one's place in the catalog.
	first uint32
	bytes []byte
}

func (b *block) len() uint32 { return uint32(len(b.bytes) / rowSize) }

// row takes a place in the catalog. Its result is valid until the block is read into again.
func (b *block) row(at uint32) *row { return (*row)(b.bytes[(at-b.first)*rowSize:]) }

// A rowFile is a copy of the index's rows, in a temporary file once they are many.
// SQLite is too slow to hand them all to each search, and memory would grow with the archive.
type rowFile struct{ spool *spool.Spool }

// newRowFile's result is freed with the last catalog that has it, since a search may outlast a rebuild.
func newRowFile(a *archive.Archive) *rowFile {
	// The system's temporary folder is often memory, so it is only for an archive that is read-only.
	dir := archivestore.Of(a).TempDir()
	probe, err := os.MkdirTemp(dir, "search")
	if err != nil || os.Remove(probe) != nil {
		dir = ""
	}
	f := &rowFile{spool.NewPool(dir).New()}
	runtime.AddCleanup(f, (*spool.Spool).Close, f.spool)
	return f
}

// put adds rows that begin at a place, less what an interrupted attempt has added already.
func (f *rowFile) put(at int, rows []byte) error {
	held := min(f.spool.Size()-int64(at)*rowSize, int64(len(rows)))
	if _, err := f.spool.Write(rows[held:]); err != nil {
		return fmt.Errorf("preparing the search index: %w; free some disk space in the archive's folder or, if that is read-only, in TMPDIR", err)
	}
	return nil
}

// read fills a block with up to count rows from a place on.
func (c *catalog) read(b *block, first uint32, count int) error {
	size := min(count, c.captures-int(first)) * rowSize
	if cap(b.bytes) < size {
		b.bytes = make([]byte, size)
	}
	b.first, b.bytes = first, b.bytes[:size]
	_, err := c.rows.spool.ReadAt(b.bytes, int64(first)*rowSize)
	runtime.KeepAlive(c.rows)
	return err
}

func (c *catalog) rowAt(at uint32) (*row, error) {
	var b block
	err := c.read(&b, at, 1)
	return b.row(at), err
}

// eachRow visits all rows in order.
func (c *catalog) eachRow(ctx context.Context, visit func(at uint32, r *row)) error {
	var b block
	for first := uint32(0); int(first) < c.captures && ctx.Err() == nil; first += blockRows {
		if err := c.read(&b, first, blockRows); err != nil {
			return err
		}
		for at := first; at < first+b.len(); at++ {
			visit(at, b.row(at))
		}
	}
	return ctx.Err()
}
