package pdf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/pdfcpu/pdfcpu/pkg/filter"

	"github.com/sheaf-archive/sheaf/internal/content/inflate"
	"github.com/sheaf-archive/sheaf/internal/content/memory"
)

// Place is where the cross-reference table says that an object begins. The offset
// counts from the header.
type Place struct {
	Object int
	Offset int64
}

// Places yields the objects that stand in the file on their own.
func (f *File) Places() iter.Seq[Place] {
	return func(yield func(Place) bool) {
		for number, e := range f.table.inUse() {
			if e.kind == plain && !yield(Place{number, e.at}) {
				return
			}
		}
	}
}

// A StreamCheck reads a file's streams without keeping them.
type StreamCheck struct {
	file  *File
	drain inflate.Drain
	left  int64
}

// NewStreamCheck returns a StreamCheck that inflates up to limit bytes in all.
func (f *File) NewStreamCheck(limit int64) *StreamCheck { return &StreamCheck{file: f, left: limit} }

// Complete reports whether the limit let every stream so far be inflated.
func (c *StreamCheck) Complete() bool { return c.left > 0 }

// Check finds an object's stream, and inflates it if it is compressed.
func (c *StreamCheck) Check(ctx context.Context, object int) error {
	// The stream's dictionary is not kept, so it has a meter of its own.
	value, err := c.file.object(ctx, object, newKeeper(memory.NewMeter(c.file.meter.Left()/2)))
	if errors.Is(err, memory.ErrLimit) {
		return c.file.meter.Refuse()
	}
	s, ok := value.(stream)
	if err != nil || !ok {
		return fmt.Errorf("object %d: its stream cannot be read", object)
	}
	if !c.Complete() || *s.StreamLength == 0 || len(s.FilterPipeline) == 0 || s.FilterPipeline[0].Name != filter.Flate {
		return nil
	}
	inflated, err := c.drain.Zlib(ctx, io.Discard, c.file.open(s), c.left)
	if err != nil {
		return fmt.Errorf("the stream of object %d is damaged: %w", object, err)
	}
	c.left -= inflated
	return nil
}
