package intake

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/extract"
	"github.com/sheaf-archive/sheaf/archive/internal/words"
	"github.com/sheaf-archive/sheaf/archive/search/internal/snippet"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
)

// A Rendering is all the text that a browser has shown of a capture so far.
//
// An index keeps it beside the capture's plain text, and searches it instead. It
// goes back to the plain text while anything that the page had loaded is closed.
type Rendering struct {
	Capture archive.Entry
	// Fingerprint changes, and Version rises, when the capture gains a text.
	Fingerprint Fingerprint
	Version     int64

	views []captures.View
}

// RenderingWith takes the record of a rendered text. It returns nil if the archive lacks its capture.
func RenderingWith(ctx context.Context, a *archive.Archive, text archive.Entry) (*Rendering, error) {
	capture, err := archivestore.Of(a).Captures.RenderedCapture(ctx, text)
	if capture == nil {
		return nil, err
	}
	views, err := extract.ViewsWithText(ctx, a, *capture)
	if err != nil {
		return nil, err
	}
	r := &Rendering{Capture: *capture, views: views}
	identity := sha256.New()
	fmt.Fprintln(identity, "rendering", capture.WARC, capture.Offset)
	for _, view := range views {
		fmt.Fprintln(identity, view.Text.WARC, view.Text.Offset)
		r.Version = max(r.Version, view.Text.Time.UnixMicro())
	}
	r.Version += int64(len(views))
	r.Fingerprint = Fingerprint(identity.Sum(nil))
	return r, nil
}

// Rendered is what was read of a Rendering.
type Rendered struct {
	// Plain is the capture's own content, and Whole has the rendered text after it. Neither has links.
	Plain, Whole Content
	// AddsText says that Whole has more than Plain.
	AddsText bool
	// Sources has the keys of what the page had loaded that may have given it text.
	Sources []string
	// Problem is why the rendered text is not all there, if it is not.
	Problem string
}

// Read fails only where the machine is at fault.
func (r *Rendering) Read(ctx context.Context, extractor *extract.Extractor) (Rendered, error) {
	plain, err := readDocument(ctx, extractor, r.Capture)
	if err != nil {
		return Rendered{}, err
	}
	shown, err := extractor.WithShown(plain.Text, r.views)
	if err != nil {
		return Rendered{}, err
	}
	read := Rendered{Sources: shown.Sources, Problem: shown.Problem}
	whole := plain
	whole.Text = shown.Text
	whole.IsCheap = false
	read.Plain, read.Whole = contentOf(plain), contentOf(whole)
	read.AddsText = read.Whole.Body.Count > read.Plain.Body.Count
	return read, ctx.Err()
}

// RouteWith returns the fragment of the hash route that has most of some phrases,
// or "" if the page has as many as it opens.
func RouteWith(ctx context.Context, a *archive.Archive, capture archive.Entry, phrases []words.Phrase) (route string) {
	const mostRoutes = 200
	views, _ := extract.ViewsWithText(ctx, a, capture) // the hit then leads to the page itself
	if len(views) == 0 || views[len(views)-1].URL == capture.URL {
		return ""
	}
	most := 0
	for _, view := range views[:min(len(views), mostRoutes)] {
		text, _ := archivestore.Of(a).Captures.ReadRendering(*view.Text)
		found := 0
		for _, phrase := range phrases {
			found += min(1, snippet.Count(string(text), phrase))
		}
		if found > most {
			most = found
			route = strings.TrimPrefix(view.URL, capture.URL)
		}
		if most == len(phrases) {
			break
		}
	}
	return route
}
