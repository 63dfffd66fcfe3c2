package extract

import (
	"context"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/content/biblio"
	"github.com/sheaf-archive/sheaf/internal/content/format"
)

// ofRecord reads a repository's record that has no resource beside it.
func (x *Extractor) ofRecord(ctx context.Context, e archive.Entry) (Document, error) {
	metadata, err := x.archive.Metadata(ctx, e)
	if metadata == nil {
		return Document{}, err
	}
	record := biblio.Read(metadata.XML)
	j := job{Document: Document{MIME: format.XML, Title: record.Title, Text: record.Text, IsProse: true}}
	return j.finish(err), nil
}
