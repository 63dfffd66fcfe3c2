package intake

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/extract"
	"github.com/sheaf-archive/sheaf/archive/internal/words"
	"github.com/sheaf-archive/sheaf/archive/search/internal/snippet"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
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
	views, err := viewsWithText(ctx, a, *capture)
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

func viewsWithText(ctx context.Context, a *archive.Archive, capture archive.Entry) ([]captures.View, error) {
	stored, err := archivestore.Of(a).Captures.Rendering(ctx, capture)
	return slices.DeleteFunc(stored.Views(capture.URL), func(v captures.View) bool { return v.Text == nil }), err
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
func (r *Rendering) Read(ctx context.Context, a *archive.Archive, extractor *extract.Extractor) (Rendered, error) {
	plain, err := readDocument(ctx, extractor, r.Capture)
	if err != nil {
		return Rendered{}, err
	}
	reader := archivestore.Of(a).Captures
	outage := archivestore.Of(a).WatchServices()
	var read Rendered
	text := newGrowingText(plain.Text)
	for _, view := range r.views {
		shown, textErr := reader.ReadRendering(*view.Text)
		sources, sourcesErr := reader.Sources(view.PageInfo)
		if err := cmp.Or(textErr, sourcesErr); err != nil {
			read.Problem = "its rendered text cannot be read: " + err.Error()
			continue
		}
		read.Sources = append(read.Sources, textualKeys(sources)...)
		if !text.add(string(shown)) {
			read.Problem = "only the first 1 MiB of its rendered text was read"
			break
		}
	}
	slices.Sort(read.Sources)
	read.Sources = slices.Compact(read.Sources)

	whole := plain
	whole.Text = strings.TrimSpace(text.all.String())
	whole.IsCheap = false
	read.Plain, read.Whole = contentOf(plain), contentOf(whole)
	read.AddsText = read.Whole.Body.Count > read.Plain.Body.Count
	return read, cmp.Or(outage(), ctx.Err())
}

func textualKeys(sources []captures.Source) (keys []string) {
	for _, source := range sources {
		kind, _, _ := strings.Cut(source.MIME, "/")
		isTextless := slices.Contains([]string{"image", "audio", "video", "font"}, kind) || source.MIME == "text/css"
		if !isTextless || source.MIME == "image/svg+xml" {
			keys = append(keys, surt.Key(source.URL))
		}
	}
	return keys
}

// A growingText gains only the lines that it lacks, so that no word counts twice.
type growingText struct {
	all   strings.Builder
	lines map[string]bool
}

func newGrowingText(start string) *growingText {
	t := &growingText{lines: map[string]bool{}}
	t.all.WriteString(start)
	for line := range strings.Lines(start) {
		t.lines[TokensOf(line).Joined] = true
	}
	return t
}

// add reports whether there was room.
func (t *growingText) add(text string) bool {
	for line := range strings.Lines(text) {
		tokens := TokensOf(line).Joined
		if tokens == "" || t.lines[tokens] {
			continue
		}
		t.lines[tokens] = true
		line = "\n" + strings.TrimSpace(line)
		room := max(0, extract.MaxText-t.all.Len())
		t.all.WriteString(strings.ToValidUTF8(line[:min(len(line), room)], ""))
		if len(line) > room {
			return false
		}
	}
	return true
}

// RouteWith returns the fragment of the hash route that has most of some phrases,
// or "" if the page has as many as it opens.
func RouteWith(ctx context.Context, a *archive.Archive, capture archive.Entry, phrases []words.Phrase) (route string) {
	const mostRoutes = 200
	views, _ := viewsWithText(ctx, a, capture) // the hit then leads to the page itself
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
