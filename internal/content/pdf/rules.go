package pdf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/pdfcpu/pdfcpu/pkg/api"
	"github.com/pdfcpu/pdfcpu/pkg/filter"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/model"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/types"

	"github.com/sheaf-archive/sheaf/internal/content/memory"
	"github.com/sheaf-archive/sheaf/internal/content/xmp"
)

// What pdfcpu takes, in bytes, beside the values themselves.
const (
	objectMemory     = 200 // an entry in its table, and its notes of having been there
	streamMemory     = 250
	annotationMemory = 500 // for each page that has the annotation
)

// CheckObjects checks the objects against what the PDF standard demands of each.
// For that they must all be in memory at once, though not their streams' data.
func (f *File) CheckObjects(ctx context.Context) error {
	document, err := model.NewContext(f.from(0), configuration())
	if err != nil {
		return err
	}
	l := loader{file: f, document: document, keeper: newKeeper(f.meter), ciphers: map[int]*objectCipher{}}
	if err := l.loadObjects(ctx); err != nil {
		return err
	}
	if err := l.loadTrailer(); err != nil {
		return err
	}
	for number := range f.table.inUse() {
		if err := l.chargeCopies(document.Table[number].Object); err != nil {
			return err
		}
	}
	return api.ValidateContext(ctx, document)
}

// A loader fills pdfcpu's model of a file.
type loader struct {
	file     *File
	document *model.Context
	keeper   *keeper
	// ciphers are those of the encrypted streams.
	ciphers map[int]*objectCipher
}

func (l *loader) loadObjects(ctx context.Context) error {
	table := l.file.table
	var count int64
	for range table.inUse() {
		count++
	}
	if err := l.file.meter.Charge(count * objectMemory); err != nil {
		return err
	}
	numbers := make([]int, 0, count)
	for number := range table.inUse() {
		numbers = append(numbers, number)
	}
	// In this order, each object stream is unpacked once.
	slices.SortStableFunc(numbers, func(a, b int) int {
		return cmp.Or(cmp.Compare(table.get(a).kind, table.get(b).kind), cmp.Compare(table.get(a).at, table.get(b).at))
	})
	l.document.Table[0] = model.NewFreeHeadXRefTableEntry()
	for _, number := range numbers {
		if err := l.loadObject(ctx, number); err != nil {
			return fmt.Errorf("object %d: %w", number, err)
		}
	}
	return nil
}

func (l *loader) loadObject(ctx context.Context, number int) error {
	e := l.file.table.get(number)
	value, err := l.file.object(ctx, number, l.keeper)
	if err != nil {
		if e.kind == packed || errors.Is(err, memory.ErrLimit) || ctx.Err() != nil {
			return err
		}
		value = nil // it matters only if the rules need the object
	}
	if s, ok := value.(stream); ok {
		if err := l.file.meter.Charge(streamMemory); err != nil {
			return err
		}
		value = s.StreamDict
		if s.cipher != nil {
			l.ciphers[number] = s.cipher
		}
	}
	l.document.Table[number] = &model.XRefTableEntry{Object: value, Generation: new(int(e.generation))}
	l.document.MaxObjNr = max(l.document.MaxObjNr, number)
	return nil
}

func (l *loader) loadTrailer() error {
	d, trailer := l.document, l.file.trailer
	d.HeaderVersion = &l.file.version
	d.Size = new(d.MaxObjNr + 1)
	d.Root = trailer.IndirectRefEntry("Root")
	d.Info = trailer.IndirectRefEntry("Info")
	d.ID = trailer.ArrayEntry("ID")
	if d.Root == nil {
		return errors.New("the trailer names no catalog")
	}
	stated, err := d.ParseRootVersion()
	if err != nil {
		return err
	}
	if stated != nil {
		if version, err := model.PDFVersionRelaxed(*stated); err == nil {
			d.RootVersion = &version
		}
	}
	catalog, err := d.Catalog()
	if err != nil {
		return err
	}
	return l.loadMetadata(catalog["Metadata"])
}

// chargeCopies charges for what pdfcpu makes of an object anew at each reference to it.
func (l *loader) chargeCopies(value types.Object) (err error) {
	switch v := value.(type) {
	case types.StreamDict:
		return l.chargeCopies(v.Dict)
	case types.Dict:
		annotations, _ := l.target(v["Annots"]).(types.Array)
		err = l.file.meter.Charge(annotationMemory * int64(len(annotations)))
		for _, item := range v {
			if err == nil {
				err = l.chargeCopies(item)
			}
		}
	case types.Array:
		for i := 0; i < len(v) && err == nil; i++ {
			err = l.chargeCopies(v[i])
		}
	case types.IndirectRef:
		switch text := l.target(v).(type) {
		case types.StringLiteral:
			return l.keeper.chargeString(len(text))
		case types.HexLiteral:
			return l.keeper.chargeString(len(text))
		}
	}
	return err
}

func (l *loader) target(value types.Object) types.Object {
	resolved, _ := l.document.Dereference(value) // the rules report a broken reference
	return resolved
}

// loadMetadata decodes the catalog's XMP, the only stream whose data the relaxed rules need.
func (l *loader) loadMetadata(value types.Object) error {
	reference, isReference := value.(types.IndirectRef)
	dict, isStream := l.target(value).(types.StreamDict)
	if !isReference || !isStream {
		return nil
	}
	number := reference.ObjectNumber.Value()
	packet, err := l.file.decode(stream{dict, l.ciphers[number]})
	if err != nil && !errors.Is(err, filter.ErrUnsupportedFilter) {
		return fmt.Errorf("the catalog's metadata: %w", err)
	}
	dict.Content = packet
	if packet == nil {
		dict.Content = []byte{} // or pdfcpu would try to decode it
	}
	l.document.Table[number].Object = dict
	return l.file.meter.Charge(xmp.Memory(packet))
}
