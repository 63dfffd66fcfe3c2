package opensearch

import (
	"context"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/search/internal/intake"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
)

// A capture with rendered text has two documents. The one with that text is of
// kindCapture, and the one without becomes kindPlain. Both have more values in the
// field key, which sort after the page's own: the keys of the text's sources, and
// then which of the two it is.
const (
	sourcePrefix = "s"
	markRendered = "t"
	markPlain    = "u"
)

func (a *addition) addTexts(ctx context.Context, entries []archive.Entry) error {
	for _, e := range entries {
		if !captures.IsRenderedText(e) {
			continue
		}
		if err := a.addText(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

// addText takes the record of a rendered text.
func (a *addition) addText(ctx context.Context, text archive.Entry) error {
	rendering, err := intake.RenderingWith(ctx, a.archive, text)
	if err != nil {
		return err
	}
	if rendering == nil {
		a.waits = true
		return nil
	}
	if a.renderings[rendering.Fingerprint] || !intake.Wants(rendering.Capture) {
		return nil
	}
	a.renderings[rendering.Fingerprint] = true
	read, err := rendering.Read(ctx, a.extractor)
	if err == nil && read.Problem != "" {
		err = a.skip(ctx, rendering.Fingerprint, rendering.Capture, read.Problem)
	}
	if err != nil || !read.AddsText {
		return err
	}

	documentOf := func(content intake.Content, mark string) document {
		d := captureOf(rendering.Capture, content)
		for _, key := range read.Sources {
			d.Keys = append(d.Keys, sourcePrefix+sortable(key))
		}
		d.Keys = append(d.Keys, mark)
		return d
	}
	whole := documentOf(read.Whole, markRendered)
	whole.IsRendered = true
	plain := documentOf(read.Plain, markPlain)
	plain.Kind = kindPlain
	id := captureID(rendering.Capture)
	if err := a.bulk.replace(ctx, id+"-rendered", rendering.Version, whole); err != nil {
		return err
	}
	return a.bulk.replace(ctx, id, rendering.Version, plain)
}
