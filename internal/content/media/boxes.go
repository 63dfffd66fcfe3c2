package media

import (
	"fmt"

	"golang.org/x/text/encoding/charmap"

	"github.com/sheaf-archive/sheaf/internal/content/structure"
)

// A box is the unit of the ISO base media file format, which QuickTime calls an atom.
type box struct {
	kind             string
	start, body, end int64
	// isOpen is for a box that states no size, and so reaches the end of what holds it.
	isOpen bool
}

func (b box) String() string { return fmt.Sprintf("the box %q", latin1(b.kind)) }

func latin1(name string) string {
	decoded, _ := charmap.ISO8859_1.NewDecoder().String(name) // every byte is a character
	return decoded
}

func (w *walk) whole() box { return box{end: w.Size} }

// after returns the box without the first bytes of its body.
func (b box) after(fields int64) box {
	b.body = min(b.body+fields, b.end)
	return b
}

func (w *walk) bodyOf(b box, limit int64) structure.Bytes {
	return w.At(b.body, min(limit, b.end-b.body))
}

// eachBox visits the boxes in a parent's body.
func (w *walk) eachBox(parent box, visit func(box) error) error {
	for offset := parent.body; offset < parent.end; {
		head := w.At(offset, min(16, parent.end-offset))
		if len(head) == 4 && head.BE(0, 4) == 0 && parent.kind != "" {
			return nil // QuickTime may end a list so
		}
		if len(head) < 8 || head.BE(0, 4) == 1 && len(head) < 16 {
			return w.Overrun(offset, parent.end, "the header of a box")
		}
		b, size := box{kind: string(head[4:8]), start: offset, body: offset + 8}, head.BE(0, 4)
		switch size {
		case 0:
			size, b.isOpen = parent.end-offset, true
		case 1:
			size, b.body = head.BE(8, 8), offset+16
		}
		if size < b.body-offset {
			return structure.Faultf(offset, "%s is shorter than its own header", b)
		}
		if size > parent.end-offset {
			return w.Overrun(offset, parent.end, b.String())
		}
		b.end = offset + size
		if err := visit(b); err != nil {
			return err
		}
		offset = b.end
	}
	return nil
}

// inMeta steps over the version of a meta box, which has none in QuickTime.
func (w *walk) inMeta(meta box) box {
	if w.bodyOf(meta, 8).Is(4, "hdlr") {
		return meta
	}
	return meta.after(4)
}
