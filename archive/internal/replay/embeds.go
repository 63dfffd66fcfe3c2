package replay

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/sheaf-archive/sheaf/archive/internal/timestamp"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/internal/web/links"
)

// More of a page's embeds are not looked up.
const maxEmbeds = 400

// Embeds is what a page and its style sheets name as parts of it.
type Embeds struct {
	Checked int
	Missing []*url.URL
	// More says that not all were checked.
	More bool
}

// Embeds looks each up near the page's time. What scripts load is not seen.
func (f Finder) Embeds(ctx context.Context, page *Found, when timestamp.Period) (result Embeds, err error) {
	type wanted struct {
		url       *url.URL
		redirects int
		// named is what the page itself asked for.
		named *url.URL
	}
	var queue []wanted
	seen := map[string]bool{}
	enqueue := func(found *Found) {
		for _, u := range embedsOf(found) {
			if !seen[u.String()] {
				seen[u.String()], queue = true, append(queue, wanted{u, 0, u})
			}
		}
	}
	for enqueue(page); len(queue) > 0 && result.Checked < maxEmbeds; queue = queue[1:] {
		next := queue[0]
		if next.redirects == 0 {
			result.Checked++
		}
		found, err := f.Nearest(ctx, Wish{URL: next.url, When: when})
		if ctx.Err() != nil {
			return result, errors.Join(ctx.Err(), found.closeIfAny())
		} else if err != nil {
			result.Missing = append(result.Missing, next.named)
			continue
		}
		if target := links.Location(next.url, found.Response.Status, found.Header); target != nil && next.redirects < 5 {
			queue = append(queue, wanted{target, next.redirects + 1, next.named})
		} else if found.Response.Status >= http.StatusMultipleChoices {
			result.Missing = append(result.Missing, next.named)
		} else if format.Essence(found.Header.Get("Content-Type")) == "text/css" {
			enqueue(found)
		}
		_ = found.Close() // it was only read
	}
	result.More = len(queue) > 0
	return result, nil
}

func (f *Found) closeIfAny() error {
	if f == nil {
		return nil
	}
	return f.Close()
}

func embedsOf(found *Found) (embeds []*url.URL) {
	mime := format.Essence(found.Header.Get("Content-Type"))
	base, err := ParseURL(found.URL)
	if err != nil || !format.IsHTML(mime) && mime != "text/css" {
		return nil
	}
	content, err := found.Content()
	if err != nil {
		return nil
	}
	for _, link := range links.Extract(links.Document{URL: base, Status: http.StatusOK, Header: http.Header{"Content-Type": {found.Header.Get("Content-Type")}}, Body: content}).Links {
		if link.Kind == links.Embed {
			embeds = append(embeds, link.URL)
		}
	}
	return embeds
}
