// Package pronomid is the pronom plugin.
package pronomid

import (
	"context"

	"github.com/beevik/etree"

	"github.com/sheaf-archive/sheaf/internal/content/pronom"
	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin/internal/facts"
)

// Plugin gives the PUID, name and version of a format, with the evidence.
type Plugin struct{ Registry *pronom.Registry }

func (p Plugin) Version() string { return "2; signatures: " + p.Registry.Name }

func (p Plugin) Describe(ctx context.Context, r *plugins.Resource) (plugins.Output, error) {
	matches, err := p.Registry.IdentifyWithin(r.Open(), r.Extension, func(bytes int64) error { return r.Reserve(ctx, bytes) })
	if err != nil {
		return plugins.Output{}, err
	}
	out := etree.NewElement("pronom")
	for _, m := range matches {
		match := out.CreateElement("match")
		facts.Add(match, "puid", m.PUID)
		facts.Add(match, "formatName", m.Name)
		facts.Add(match, "formatVersion", m.Version)
		facts.Add(match, "mimeType", m.MIME)
		facts.Add(match, "basis", string(m.Basis))
		facts.Add(match, "evidence", m.Evidence)
	}
	if len(matches) == 0 {
		facts.Add(out, "unidentified", "no signature matches, and the extension is not that of a format without one")
	}
	return facts.Output(out)
}
