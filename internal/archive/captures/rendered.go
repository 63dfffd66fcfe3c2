package captures

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/archive/index"
)

// maxRenderingSize bounds what is read of one record, which another program may have written.
const maxRenderingSize = 64 << 20

// A Source is a response from which a browser made a rendering.
type Source struct {
	URL    string `json:"-"`
	Status int    `json:"status"`
	MIME   string `json:"mime,omitempty"`
}

// pageInfo is as much of Browsertrix's record of that name as lists a page's resources.
type pageInfo struct {
	URL  string            `json:"url"`
	URLs map[string]Source `json:"urls"`
}

func (r Rendering) pageInfo() []byte {
	if len(r.Sources) == 0 || len(r.Screenshot) == 0 && r.Text == "" {
		return nil
	}
	info := pageInfo{URL: r.URL, URLs: map[string]Source{}}
	for _, source := range r.Sources {
		info.URLs[source.URL] = source
	}
	encoded, _ := json.Marshal(info) // it has only strings and numbers
	return encoded
}

// Sources reads records of PageInfo. It returns what they list, in the order of the URLs.
func (r *Reader) Sources(records []Entry) ([]Source, error) {
	byURL := map[string]Source{}
	for _, record := range records {
		content, err := r.ReadRendering(record)
		if err != nil {
			return nil, err
		}
		var info pageInfo
		if err := json.Unmarshal(content, &info); err != nil {
			return nil, fmt.Errorf("reading %s at offset %d: %w", record.WARC, record.Offset, err)
		}
		for address, source := range info.URLs {
			source.URL = address
			byURL[address] = source
		}
	}
	return slices.SortedFunc(maps.Values(byURL), func(a, b Source) int { return strings.Compare(a.URL, b.URL) }), nil
}

// ReadRendering returns the content of a record of a StoredRendering.
func (r *Reader) ReadRendering(e Entry) ([]byte, error) {
	content, err := r.OpenRendering(e)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, maxRenderingSize))
}

// A View is a page as it opens, or one of its hash routes. It may lack any of its records.
type View struct {
	// URL has the fragment of a route.
	URL              string
	Screenshot, Text *Entry
	PageInfo         []Entry
}

// Views returns the latest records of the page at a URL, and then those of each route.
func (s StoredRendering) Views(pageURL string) []View {
	views := []View{{URL: pageURL, Screenshot: s.Screenshot, Text: s.Text}}
	places := map[string]int{}
	for _, record := range s.Routes {
		route, _ := RenderedPage(record.URL)
		if places[route] == 0 {
			places[route] = len(views)
			views = append(views, View{URL: route})
		}
		if view := &views[places[route]]; IsRenderedText(record) {
			view.Text = &record
		} else {
			view.Screenshot = &record
		}
	}
	for _, record := range s.PageInfo {
		page, _ := RenderedPage(record.URL)
		view := &views[places[page]]
		view.PageInfo = append(view.PageInfo, record)
	}
	return views
}

// IsRenderedText reports whether an entry is the text of a rendering.
func IsRenderedText(e Entry) bool { return e.Kind == kindNone && strings.HasPrefix(e.URL, textPrefix) }

const isEntryOrText = "(kind != '' OR substr(url, 1, 9) = '" + textPrefix + "')"

// EntriesAndTextsIn is EntriesIn with the rendered texts too.
func (r *Reader) EntriesAndTextsIn(ctx context.Context, warc string, offset int64) (entries []Entry, err error) {
	const query = selectEntries + inNamedFile + ` AND "offset" >= $2 AND ` + isEntryOrText + ` ORDER BY "offset" LIMIT $3`
	err = r.index.Attempt(ctx, func(ctx context.Context) (err error) {
		entries, err = index.All(ctx, r.index, scanEntry, query, warc, offset, index.PageSize)
		return err
	})
	return entries, err
}

// EntryOrTextAt is EntryAt for a rendered text too.
func (r *Reader) EntryOrTextAt(ctx context.Context, warc string, offset int64) (*Entry, error) {
	return r.firstEntry(ctx, inNamedFile+` AND "offset" = $2 AND `+isEntryOrText, warc, offset)
}

// RenderedCapture returns the capture whose Rendering has a record, or nil.
func (r *Reader) RenderedCapture(ctx context.Context, record Entry) (*Entry, error) {
	page, _ := RenderedPage(record.URL)
	page, _, _ = strings.Cut(page, "#")
	const condition = "key = $1 AND collection = $2 AND time <= $3 AND url = $4 AND kind NOT IN ('', 'metadata') AND " + isPlainGET + " ORDER BY time DESC"
	return r.firstEntry(ctx, condition, record.Key, record.Collection, record.Time.UnixMicro(), page)
}
