package pdf

import (
	"context"
	"errors"
	"io"

	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/types"

	"github.com/sheaf-archive/sheaf/internal/content/memory"
)

// ReadLinks returns the targets of the link annotations on a file's pages, as they
// are written. With memory.ErrLimit it returns those that it found until then.
func ReadLinks(ctx context.Context, content *io.SectionReader, meter *memory.Meter) ([]string, error) {
	var targets []string
	err := readLeniently(ctx, content, meter, func(r *infoReader) {
		walk := &pageWalk{reader: r, visited: map[int]bool{}}
		catalog := r.dict(ctx, r.file.trailer["Root"])
		walk.visit(ctx, catalog["Pages"], 0)
		targets = walk.targets
	})
	if meter.Refused() {
		return targets, memory.ErrLimit
	}
	if errors.Is(err, ErrEncrypted) {
		return nil, nil // nobody can follow its links
	}
	return targets, err
}

const maxPageTreeDepth = 64

type pageWalk struct {
	reader *infoReader
	// visited has object numbers, since a damaged tree may have circles.
	visited map[int]bool
	targets []string
}

func (w *pageWalk) visit(ctx context.Context, node types.Object, depth int) {
	if depth > maxPageTreeDepth || ctx.Err() != nil {
		return
	}
	dict, _ := w.resolveOnce(ctx, node).(types.Dict)
	kids, _ := w.resolveOnce(ctx, dict["Kids"]).(types.Array)
	for _, kid := range kids {
		w.visit(ctx, kid, depth+1)
	}
	annotations, _ := w.resolveOnce(ctx, dict["Annots"]).(types.Array)
	for _, reference := range annotations {
		annotation, _ := w.resolveOnce(ctx, reference).(types.Dict)
		action, _ := w.resolveOnce(ctx, annotation["A"]).(types.Dict)
		if target := w.reader.text(ctx, action["URI"]); target != "" {
			w.targets = append(w.targets, target)
		}
	}
}

// resolveOnce returns nil for an object that the walk has met before.
func (w *pageWalk) resolveOnce(ctx context.Context, value types.Object) types.Object {
	if reference, ok := value.(types.IndirectRef); ok {
		number := reference.ObjectNumber.Value()
		if w.visited[number] {
			return nil
		}
		w.visited[number] = true
	}
	return w.reader.resolve(ctx, value)
}
