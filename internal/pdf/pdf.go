// Package pdf opens PDF files with pdfcpu, within limits, and without the
// configuration folder that it would otherwise make.
package pdf

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/pdfcpu/pdfcpu/pkg/api"
	"github.com/pdfcpu/pdfcpu/pkg/filter"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/model"
	"github.com/pdfcpu/pdfcpu/pkg/pdfcpu/types"

	"github.com/sheaf-archive/sheaf/internal/inflate"
)

const (
	// pdfcpu holds all of a file's objects in memory.
	maxSize      = 64 << 20
	maxDecoded   = 16 << 20
	maxObjects   = 500_000
	maxInflation = 512 << 20
)

// Reasons for which a sound file cannot be opened.
var (
	ErrTooLarge  = errors.New("the PDF is larger than 64 MiB")
	ErrEncrypted = errors.New("the PDF needs a password")
)

// A File may be shared between goroutines.
type File struct {
	mu     sync.Mutex
	parsed *model.Context
}

// Open parses a file. pdfcpu repairs what it can without saying so.
func Open(ctx context.Context, content *io.SectionReader) (*File, error) {
	if content.Size() > maxSize {
		return nil, ErrTooLarge
	}
	config := model.NewStatelessConfiguration()
	// Its strict mode rejects a quarter of ordinary files.
	config.ValidationMode, config.Offline = model.ValidationRelaxed, true
	limits := &config.Limits
	limits.MaxStreamBytes, limits.MaxDecodeBytes, limits.MaxObjectBytes = maxSize, maxDecoded, maxDecoded
	limits.MaxObjectCount, limits.MaxXRefEntries, limits.MaxObjectStreamCount = maxObjects, maxObjects, maxObjects
	parsed, err := api.ReadContext(ctx, content, config)
	if errors.Is(err, pdfcpu.ErrWrongPassword) {
		return nil, ErrEncrypted
	} else if err != nil {
		return nil, err
	}
	return &File{parsed: parsed}, nil
}

// Info is what a file says about itself.
type Info struct {
	Title, Author, Subject, Keywords, Creator, Producer, Language string

	Created, Modified time.Time
	Pages             int
	XMP               []byte
}

// Info leaves empty whatever is absent or damaged.
func (f *File) Info() (info Info) {
	f.mu.Lock()
	defer f.mu.Unlock()
	text := func(dict types.Dict, key string) string {
		value, _ := f.parsed.DereferenceText(dict[key])
		return value
	}
	if f.parsed.Info != nil {
		dict, _ := f.parsed.DereferenceDict(*f.parsed.Info)
		info.Title, info.Author, info.Subject = text(dict, "Title"), text(dict, "Author"), text(dict, "Subject")
		info.Keywords, info.Creator, info.Producer = text(dict, "Keywords"), text(dict, "Creator"), text(dict, "Producer")
		info.Created, _ = types.DateTime(text(dict, "CreationDate"), true)
		info.Modified, _ = types.DateTime(text(dict, "ModDate"), true)
	}
	if f.parsed.EnsurePageCount() == nil {
		info.Pages = f.parsed.PageCount
	}
	if catalog, err := f.parsed.Catalog(); err == nil {
		info.Language = text(catalog, "Lang")
		if stream, _, _ := f.parsed.DereferenceStreamDict(catalog["Metadata"]); stream != nil && stream.DecodeWithLimit(maxDecoded) == nil {
			info.XMP = stream.Content
		}
	}
	return info
}

// Place is where the cross-reference table says that an object begins.
type Place struct {
	Object int
	Offset int64
	// Read says that pdfcpu made something of it.
	Read bool
}

// Places lists the objects that stand in the file on their own.
func (f *File) Places() (places []Place) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, number := range slices.Sorted(maps.Keys(f.parsed.Table)) {
		if entry := f.parsed.Table[number]; !entry.Free && entry.ObjectStream == nil && entry.Offset != nil && *entry.Offset > 0 {
			places = append(places, Place{number, *entry.Offset, entry.Object != nil})
		}
	}
	return places
}

// CheckObjects checks the objects against what the PDF standard demands of each.
func (f *File) CheckObjects(ctx context.Context) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return api.ValidateContext(ctx, f.parsed)
}

// CheckStreams inflates the compressed streams, up to 512 MiB in all, and returns
// the offset of the first object whose stream is damaged.
func (f *File) CheckStreams(ctx context.Context) (offset int64, complete bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	var drain inflate.Drain
	left := int64(maxInflation)
	for _, number := range slices.Sorted(maps.Keys(f.parsed.Table)) {
		entry := f.parsed.Table[number]
		stream, ok := entry.Object.(types.StreamDict)
		if !ok || entry.Offset == nil || len(stream.Raw) == 0 || len(stream.FilterPipeline) == 0 || stream.FilterPipeline[0].Name != filter.Flate {
			continue
		}
		inflated, err := drain.Zlib(ctx, io.Discard, bytes.NewReader(stream.Raw), left)
		if err != nil {
			return *entry.Offset, true, fmt.Errorf("the stream of object %d is damaged: %w", number, err)
		}
		if left -= inflated; left <= 0 {
			return 0, false, nil
		}
	}
	return 0, true, nil
}
