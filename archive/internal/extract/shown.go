package extract

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/internal/words"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/archive/surt"
)

// ViewsWithText returns the views of a capture whose text a browser has stored.
func ViewsWithText(ctx context.Context, a *archive.Archive, capture archive.Entry) ([]captures.View, error) {
	stored, err := archivestore.Of(a).Captures.Rendering(ctx, capture)
	return slices.DeleteFunc(stored.Views(capture.URL), func(v captures.View) bool { return v.Text == nil }), err
}

// Shown is a page's own text, followed by the lines that only a browser has shown.
type Shown struct {
	Text string
	// Sources has the keys of what the page had loaded that may have given it text.
	// While any of them is closed, so is Text.
	Sources []string
	// Problem is why the rendered text is not all there, if it is not.
	Problem string
}

// WithShown adds the text of some ViewsWithText to a page's own. It fails only at an outage.
func (x *Extractor) WithShown(own string, views []captures.View) (Shown, error) {
	reader := archivestore.Of(x.archive).Captures
	outage := archivestore.Of(x.archive).WatchServices()
	var shown Shown
	text := newGrowingText(own)
	for _, view := range views {
		rendered, textErr := reader.ReadRendering(*view.Text)
		sources, sourcesErr := reader.Sources(view.PageInfo)
		if err := cmp.Or(textErr, sourcesErr); err != nil {
			shown.Problem = "its rendered text cannot be read: " + err.Error()
			continue
		}
		shown.Sources = append(shown.Sources, textualKeys(sources)...)
		if !text.add(string(rendered)) {
			shown.Problem = "only the first 1 MiB of its rendered text was read"
			break
		}
	}
	slices.Sort(shown.Sources)
	shown.Sources = slices.Compact(shown.Sources)
	shown.Text = strings.TrimSpace(text.all.String())
	return shown, outage()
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
		t.lines[tokensOf(line)] = true
	}
	return t
}

// add reports whether there was room.
func (t *growingText) add(text string) bool {
	for line := range strings.Lines(text) {
		tokens := tokensOf(line)
		if tokens == "" || t.lines[tokens] {
			continue
		}
		t.lines[tokens] = true
		line = "\n" + strings.TrimSpace(line)
		room := max(0, MaxText-t.all.Len())
		t.all.WriteString(strings.ToValidUTF8(line[:min(len(line), room)], ""))
		if len(line) > room {
			return false
		}
	}
	return true
}

func tokensOf(line string) string {
	joined, _ := words.Join(line)
	return joined
}
