package sitemaps

import (
	"context"
	"io"
	"net/http"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
)

// Received holds the site's responses to a revalidation, by path. At most one
// has a body. They are only for a Read that follows at once.
type Received map[string]response

// A response is the site's, with its body still encoded.
type response struct {
	head probe.Head
	body *capped
}

// Revalidate reports whether Read would give the same as last time, if
// conditional requests can tell that. If not, it returns what Read can reuse.
func (r *Reader) Revalidate(ctx context.Context, site probe.Site) (received Received, unchanged bool) {
	if !r.last.canRevalidate || r.FilesChanged() {
		return nil, false
	}
	received = Received{}
	for _, before := range r.last.answers {
		got, err := ask(ctx, site, before.path, before.conditions)
		if err != nil || got.head.Trouble() != nil {
			return received, false
		}
		if got.head.Status != http.StatusNotModified {
			received[before.path] = got
		}
		want := before.status
		if want == http.StatusOK {
			want = http.StatusNotModified
		}
		if got.head.Status != want {
			return received, false
		}
	}
	return nil, true
}

func ask(ctx context.Context, site probe.Site, path string, conditions http.Header) (response, error) {
	body := &capped{}
	head, err := site.Ask(ctx, path, conditions, func(probe.Head) io.Writer { return body })
	return response{head: head, body: body}, err
}

// askOnce asks the site for a path, unless its response has been received already.
func (w *walk) askOnce(ctx context.Context, path string) (response, error) {
	if got, found := w.received[path]; found {
		delete(w.received, path)
		return got, nil
	}
	return ask(ctx, w.site, path, nil)
}
