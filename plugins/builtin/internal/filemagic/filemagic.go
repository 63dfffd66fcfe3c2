// Package filemagic is the file plugin: what the bytes are, whatever the
// server calls them.
package filemagic

import (
	"context"

	"github.com/beevik/etree"

	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin/internal/facts"
)

// Plugin gives a MIME type, a description and a text encoding.
type Plugin struct{}

func (Plugin) Version() string { return "2" }

func (Plugin) Describe(ctx context.Context, r *plugins.Resource) (plugins.Output, error) {
	found, err := facts.Format(ctx, r)
	if err != nil {
		return plugins.Output{}, err
	}
	encoding, err := found.WholeEncoding(r.Open())
	if err != nil {
		return plugins.Output{}, err
	}
	out := etree.NewElement("file")
	facts.Add(out, "mimeType", found.MIME)
	facts.Add(out, "description", found.Description())
	facts.Add(out, "encoding", encoding)
	if found.Contradicts(r.ContentType) {
		facts.Add(out, "servedType", format.Essence(r.ContentType)).CreateAttr("mismatch", "true")
	}
	return facts.Output(out)
}
