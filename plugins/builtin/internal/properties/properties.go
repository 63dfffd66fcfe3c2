// Package properties is the plugin that gives what documents and media say about
// themselves.
package properties

import (
	"context"
	"fmt"
	"math"
	"strconv"

	"github.com/beevik/etree"

	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin/internal/facts"
)

// Plugin gives title, author, dates, producer, pages or duration, codecs and position.
type Plugin struct{}

func (Plugin) Version() string { return "2" }

// degrees keeps six decimals, which is a tenth of a metre.
func degrees(angle float64) string {
	return strconv.FormatFloat(math.Round(angle*1e6)/1e6, 'f', -1, 64)
}

func (Plugin) Describe(ctx context.Context, r *plugins.Resource) (plugins.Output, error) {
	p, err := facts.Properties(ctx, r)
	if err != nil {
		return plugins.Output{}, err
	}
	out := etree.NewElement("properties")
	facts.Add(out, "title", p.Title)
	facts.Add(out, "author", p.Authors...)
	facts.Add(out, "subject", p.Subject)
	facts.Add(out, "keyword", p.Keywords...)
	facts.Add(out, "description", p.Description)
	facts.Add(out, "language", p.Language)
	facts.Add(out, "rights", p.Rights)
	facts.Add(out, "created", string(p.Created))
	facts.Add(out, "modified", string(p.Modified))
	facts.Add(out, "application", p.Application)
	facts.Add(out, "producer", p.Producer)
	if p.Pages > 0 {
		facts.Add(out, "pages", strconv.Itoa(p.Pages))
	}
	if p.Duration > 0 {
		facts.Add(out, "duration", fmt.Sprintf("PT%.3fS", p.Duration.Seconds()))
	}
	facts.Add(out, "width", p.Width)
	facts.Add(out, "height", p.Height)
	facts.Add(out, "codec", p.Codecs...)
	if p.SampleRate > 0 {
		facts.Add(out, "sampleRate", strconv.FormatInt(p.SampleRate, 10))
		facts.Add(out, "channels", strconv.FormatInt(p.Channels, 10))
	}
	if p.Position != nil {
		facts.Add(out, "latitude", degrees(p.Position.Latitude))
		facts.Add(out, "longitude", degrees(p.Position.Longitude))
	}
	return facts.Output(out)
}
