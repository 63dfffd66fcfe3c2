package pdf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/model"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/types"
)

var errMisplaced = errors.New("no such object begins where the cross-reference table says")

// A parsedObject is not charged for: keep it, or let go of it soon.
type parsedObject struct {
	number, generation int
	value              types.Object
	// streamAt counts from the object's beginning. It is 0 if there is no stream.
	streamAt int64
}

// parse reads the value that source begins with, after "1 0 obj" if hasHeader.
// Its length is unknown, so parse tries ever more of source.
func (f *File) parse(ctx context.Context, source *io.SectionReader, hasHeader bool) (parsedObject, error) {
	for size := int64(512); ; size *= 2 {
		size = min(size, source.Size())
		if err := f.meter.Fits(2 * size); err != nil {
			return parsedObject{}, err
		}
		data := make([]byte, size)
		if _, err := io.ReadFull(io.NewSectionReader(source, 0, size), data); err != nil {
			return parsedObject{}, err
		}
		text := string(data)
		if err := f.meter.Fits(parsingMemory(text)); err != nil {
			return parsedObject{}, err
		}
		parsed, isWhole, err := parseText(ctx, text, hasHeader)
		if isWhole || size == source.Size() || errors.Is(err, errMisplaced) || ctx.Err() != nil {
			return parsed, err
		}
	}
}

// parsingMemory is the most that pdfcpu makes of a text.
func parsingMemory(text string) int64 {
	const perByte, perValue, perDict = 6, 40, 400
	bytes := perByte*int64(len(text)) + perDict*int64(strings.Count(text, "<<"))
	for i := range len(text) {
		if b := text[i]; b <= ' ' || b == '/' || b == '[' || b == '(' || b == '<' {
			bytes += perValue
		}
	}
	return bytes
}

// parseText reports whether more text would make no difference.
func parseText(ctx context.Context, text string, hasHeader bool) (parsed parsedObject, isWhole bool, err error) {
	rest := text
	if hasHeader {
		number, generation, err := model.ParseObjectAttributes(&rest)
		if err != nil {
			return parsed, true, errMisplaced
		}
		parsed.number, parsed.generation = *number, *generation
	}
	if strings.HasPrefix(skipSpace(rest), "endobj") {
		return parsed, true, nil
	}
	result, err := model.ParseObjectWithPolicy(ctx, &rest, 0, model.ValidationRelaxed)
	if err == nil {
		parsed.value = result.Object
		rest = skipSpace(rest)
		if after, isStream := strings.CutPrefix(rest, "stream"); isStream {
			after = strings.TrimLeft(after, " ")
			after = strings.TrimPrefix(strings.TrimPrefix(after, "\r"), "\n")
			parsed.streamAt = int64(len(text) - len(after))
			return parsed, after != "", nil
		}
		if strings.HasPrefix(rest, "endobj") || strings.HasPrefix(rest, "startxref") {
			return parsed, true, nil
		}
	}
	end, _, _ := model.DetectKeywords(ctx, text) // where it fails, more text is tried
	return parsed, end > 0, err
}

func skipSpace(text string) string {
	for {
		text = strings.TrimLeft(text, " \t\r\n\f\x00")
		if !strings.HasPrefix(text, "%") {
			return text
		}
		end := strings.IndexAny(text, "\r\n")
		if end < 0 {
			return ""
		}
		text = text[end:]
	}
}

// textOf returns the bytes from an object's beginning on, or nil if it is not in use.
func (f *File) textOf(ctx context.Context, number int) (*io.SectionReader, error) {
	switch e := f.table.get(number); e.kind {
	case plain:
		return f.from(e.at), nil
	case packed:
		if err := f.unpack(ctx, int(e.at)); err != nil {
			return nil, fmt.Errorf("object stream %d: %w", e.at, err)
		}
		return f.unpacked.textOf(number)
	}
	return nil, nil
}

// A stream's length may be an object of its own, in a stream whose length is another.
const maxDepth = 8

// object returns nil for one that is not in use, and a stream without its data.
// The value is charged for by k.
func (f *File) object(ctx context.Context, number int, k *keeper) (types.Object, error) {
	f.depth++
	defer func() { f.depth-- }()
	if f.depth > maxDepth {
		return nil, errors.New("objects refer to each other in a circle")
	}
	text, err := f.textOf(ctx, number)
	if text == nil {
		return nil, err
	}
	e := f.table.get(number)
	parsed, err := f.parse(ctx, text, e.kind == plain)
	if err != nil {
		return nil, err
	}
	if e.kind == packed {
		return k.keep(parsed.value)
	}
	if parsed.number != number {
		return nil, errMisplaced
	}
	parsed.value, err = k.decrypting(f.crypt.forStrings(number, parsed.generation)).keep(parsed.value)
	if err != nil || parsed.streamAt == 0 {
		return parsed.value, err
	}
	return f.streamOf(ctx, parsed, e.at)
}

// resolve follows a reference. The value stays charged for.
func (f *File) resolve(ctx context.Context, value types.Object) (types.Object, error) {
	reference, ok := value.(types.IndirectRef)
	if !ok {
		return value, nil
	}
	return f.object(ctx, reference.ObjectNumber.Value(), newKeeper(f.meter))
}

// integer returns 0 for any other value.
func integer(value types.Object) int {
	n, _ := value.(types.Integer)
	return n.Value()
}

func integers(value types.Object) (list []int) {
	array, _ := value.(types.Array)
	for _, item := range array {
		list = append(list, integer(item))
	}
	return list
}
