// Package facts works out, once for each resource, what several built-in plugins
// need, and helps them write their output.
package facts

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sheaf-archive/sheaf/internal/document"
	"github.com/sheaf-archive/sheaf/internal/format"
	"github.com/sheaf-archive/sheaf/internal/htmlpage"
	"github.com/sheaf-archive/sheaf/internal/pdf"
	"github.com/sheaf-archive/sheaf/plugins"
)

// Format returns what the bytes are.
func Format(r *plugins.Resource) (format.Format, error) {
	return plugins.Once(r, func() (format.Format, error) { return format.Identify(r.Open()) })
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

// Page parses the bytes as HTML.
func Page(r *plugins.Resource) (*htmlpage.Page, error) {
	return plugins.Once(r, func() (*htmlpage.Page, error) { return htmlpage.Read(r.Open(), r.ContentType) })
}

// PDF parses the bytes as PDF.
func PDF(ctx context.Context, r *plugins.Resource) (*pdf.File, error) {
	return plugins.Once(r, func() (*pdf.File, error) { return pdf.Open(ctx, r.Open()) })
}

// Properties returns those of a document.
func Properties(ctx context.Context, r *plugins.Resource) (document.Properties, error) {
	return plugins.Once(r, func() (p document.Properties, err error) {
		found, err := Format(r)
		if err != nil {
			return p, err
		}
		if found.MIME == format.PDF {
			file, err := PDF(ctx, r)
			if err != nil {
				return p, err
			}
			return document.OfPDF(file), nil
		}
		if p, err = document.Read(r.Open(), found.MIME); errors.Is(err, document.ErrUnsupported) {
			err = Mislabelled(r, found)
		}
		return p, err
	})
}
