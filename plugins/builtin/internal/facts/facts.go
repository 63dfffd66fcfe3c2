// Package facts works out, once for each resource, what several built-in plugins
// need, and helps them write their output.
package facts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sheaf-archive/sheaf/internal/content/document"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/htmlpage"
	"github.com/sheaf-archive/sheaf/internal/content/memory"
	"github.com/sheaf-archive/sheaf/plugins"
)

// Format returns what the bytes are.
// It ends the run's reservation of memory, so it must come first.
func Format(ctx context.Context, r *plugins.Resource) (format.Format, error) {
	return plugins.Once(r, func() (format.Format, error) {
		if err := r.Reserve(ctx, format.Memory(r.Open())); err != nil {
			return format.Format{}, err
		}
		found, err := format.Identify(r.Open())
		if err != nil {
			return found, err
		}
		return found, r.Reserve(ctx, 0)
	})
}

// Metered runs work whose need for memory shows only as it goes. It first reserves
// a guess, which lets other runs go on beside it. If the meter refuses anything,
// it reserves all that there is, and runs work again.
func Metered[T any](ctx context.Context, r *plugins.Resource, guess int64, work func(*memory.Meter) (T, error)) (T, error) {
	for limit := min(guess, plugins.MaxMemory); ; limit = plugins.MaxMemory {
		if err := r.Reserve(ctx, limit); err != nil {
			var none T
			return none, err
		}
		meter := memory.NewMeter(limit)
		value, err := work(meter)
		if !meter.Refused() || limit == plugins.MaxMemory {
			return value, err
		}
	}
}

// Mislabelled is the error of a plugin that was given bytes that it cannot read.
func Mislabelled(r *plugins.Resource, found format.Format) error {
	return fmt.Errorf("it is served as %s, but the bytes are %s, which this plugin does not read", format.Essence(r.ContentType), found.MIME)
}

// IsText is more lenient than the file plugin: a stray control character does
// not make text unreadable.
func IsText(r *plugins.Resource, found format.Format) bool {
	if found.MIME == format.Unknown {
		head, err := io.ReadAll(io.LimitReader(r.Open(), 4096))
		return err == nil && bytes.IndexByte(head, 0) < 0
	}
	return found.MIME == format.Empty || found.Encoding != format.Binary && found.MIME != format.PDF
}

// IsPage reports whether a resource is to be read as HTML.
func IsPage(r *plugins.Resource, found format.Format) bool {
	return format.IsHTML(format.Essence(r.ContentType)) && IsText(r, found)
}

// Page parses the bytes as HTML, as far as memory allows.
func Page(ctx context.Context, r *plugins.Resource) (*htmlpage.Page, error) {
	return plugins.Once(r, func() (*htmlpage.Page, error) {
		return Metered(ctx, r, 2*htmlpage.MinMemory(r.Size), func(meter *memory.Meter) (*htmlpage.Page, error) {
			return htmlpage.ReadWithin(r.Open(), r.ContentType, meter)
		})
	})
}

// Statements is Page for only what a page says about itself, which is much quicker.
func Statements(ctx context.Context, r *plugins.Resource) (*htmlpage.Page, error) {
	return Metered(ctx, r, 2*htmlpage.MinMemory(r.Size), func(meter *memory.Meter) (*htmlpage.Page, error) {
		return htmlpage.ReadStatements(r.Open(), r.ContentType, meter)
	})
}

// Properties returns those of a document.
func Properties(ctx context.Context, r *plugins.Resource) (document.Properties, error) {
	found, err := Format(ctx, r)
	if err != nil {
		return document.Properties{}, err
	}
	return plugins.Once(r, func() (document.Properties, error) {
		p, err := readProperties(ctx, r, found)
		if err != nil {
			return p, err
		}
		// Most are too small to keep the memory that reading them took.
		if len(fmt.Sprint(p)) < 16<<10 {
			err = r.Reserve(ctx, 0)
		}
		return p, err
	})
}

func readProperties(ctx context.Context, r *plugins.Resource, found format.Format) (p document.Properties, err error) {
	if found.MIME == format.PDF {
		return Metered(ctx, r, 2<<20, func(meter *memory.Meter) (document.Properties, error) {
			return document.ReadPDF(ctx, r.Open(), meter)
		})
	}
	if err := r.Reserve(ctx, document.Memory(r.Size, found.MIME)); err != nil {
		return p, err
	}
	p, err = document.Read(ctx, r.Open(), found.MIME)
	if errors.Is(err, document.ErrUnsupported) {
		err = Mislabelled(r, found)
	}
	return p, err
}
