package export

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/content/htmlpage"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A title is looked for this far into a page.
const titleWithin = 64 << 10

// mayBePage goes by the index alone, where a revisit may have no type.
func mayBePage(e archive.Entry) bool {
	isHTML := format.IsHTML(e.MIME) || e.Kind == archive.KindRevisit && e.MIME == format.Unknown
	return e.Kind.HasPayload() && e.Method == http.MethodGet && (e.Status == http.StatusNotModified || e.Status == http.StatusOK && isHTML)
}

// titleOf reports whether a capture is a page, and its title if it has one.
func (x *exporter) titleOf(ctx context.Context, e archive.Entry) (title string, isPage bool, err error) {
	if !mayBePage(e) {
		return "", false, nil
	}
	response, err := x.archive.Response(ctx, e)
	if errors.Is(err, captures.ErrDamaged) { // in its metadata, which has been named
		return "", format.IsHTML(e.MIME), nil
	}
	if err != nil {
		return "", false, err
	}
	defer response.Close()
	contentType := response.Header.Get("Content-Type")
	if !format.IsHTML(format.Essence(contentType)) {
		return "", false, nil
	}
	if content, err := response.Content(); err == nil {
		start, _ := io.ReadAll(io.LimitReader(content, titleWithin)) // what can be decoded will do
		title = htmlpage.ReadWithAnchors(start, contentType).Title
	}
	return title, true, nil
}

// renderingsOf returns a page's screenshots and rendered texts, and the lists of what it
// loaded, unless they may show something that is closed.
func (x *exporter) renderingsOf(ctx context.Context, e archive.Entry) ([]archive.Entry, error) {
	if !mayBePage(e) {
		return nil, nil
	}
	rendering, err := x.reader().Rendering(ctx, e)
	if err != nil {
		return nil, err
	}
	entries := slices.Concat(rendering.PageInfo, rendering.Entries())
	if len(entries) == 0 || len(x.rules.Closures()) == 0 {
		return entries, nil
	}
	sources, err := x.reader().Sources(rendering.PageInfo)
	isClosed := func(source captures.Source) bool { return x.rules.ClosesURL(source.URL, e.Time) }
	if err != nil || slices.ContainsFunc(sources, isClosed) {
		return nil, x.unlessDamaged(e, err)
	}
	showsClosed, err := x.embedsClosed(ctx, e)
	if showsClosed || err != nil {
		return nil, err
	}
	return entries, nil
}

func (x *exporter) embedsClosed(ctx context.Context, e archive.Entry) (bool, error) {
	base, err := weburl.Parse(e.URL)
	if err != nil {
		return true, nil // where its embeds lead is not known
	}
	response, err := x.archive.Response(ctx, e)
	if err != nil {
		return false, err
	}
	defer response.Close()
	content, err := response.Content()
	if err != nil {
		return true, nil // nor is it here
	}
	header := http.Header{"Content-Type": response.Header.Values("Content-Type")}
	found := links.Extract(links.Document{URL: base, Status: http.StatusOK, Header: header, Body: content})
	return slices.ContainsFunc(found.Links, func(link links.Link) bool {
		return link.Kind == links.Embed && x.rules.ClosesURL(link.URL.String(), e.Time)
	}), nil
}
