// Package filemagic is the file plugin: what the bytes are, whatever the
// server calls them.
package filemagic

import (
	"context"

	"github.com/beevik/etree"

	"github.com/sheaf-archive/sheaf/internal/format"
	"github.com/sheaf-archive/sheaf/plugins"
)

// Plugin gives a MIME type, a description and a text encoding.
type Plugin struct{}

// Version implements plugins.Plugin.
func (Plugin) Version() string { return "1" }

// Describe implements plugins.Plugin.
func (Plugin) Describe(_ context.Context, r *plugins.Resource) (plugins.Output, error) {
	found, err := format.Identify(r.Open())
	if err != nil {
		return plugins.Output{}, err
	}
	out := etree.NewElement("file")
	out.CreateElement("mimeType").SetText(found.MIME)
	out.CreateElement("description").SetText(found.Description())
	out.CreateElement("encoding").SetText(found.Encoding)
	if found.Contradicts(r.ContentType) {
		served := out.CreateElement("servedType")
		served.CreateAttr("mismatch", "true")
		served.SetText(format.Essence(r.ContentType))
	}
	return plugins.Output{XML: out}, nil
}
