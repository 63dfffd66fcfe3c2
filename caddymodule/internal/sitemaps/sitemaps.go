// Package sitemaps reads the sitemaps that a webmaster has named, and gives the
// inventory the URLs in them that are the site's own.
package sitemaps

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/internal/sitemap"
	"github.com/sheaf-archive/sheaf/internal/weburl"
)

const (
	// The protocol has no index of indexes, but generators do.
	maxDepth     = 3
	maxDocuments = 5000
	// A lastmod this near to the request is the generator's clock.
	clockSlack = 2 * time.Second
)

// A Reader implements inventory.Sitemaps, for one goroutine.
type Reader struct {
	// Files are paths. URLs are absolute, or begin with a slash.
	Files, URLs []string
	// Base is the site's public address. Alias is another host by which it knows itself.
	Base  *url.URL
	Alias string
	Site  inventory.Site
	Log   *slog.Logger

	read   map[string]os.FileInfo // nil for a file that was missing
	warned map[string]string      // what was last said of a document
}

// A place is a file, or else a URL.
type place struct {
	file string
	url  *url.URL
}

func (p place) String() string {
	if p.file != "" {
		return p.file
	}
	return p.url.Redacted()
}

// Read implements inventory.Sitemaps.
func (r *Reader) Read(ctx context.Context) iter.Seq2[inventory.Sitemap, error] {
	return func(yield func(inventory.Sitemap, error) bool) {
		r.read = map[string]os.FileInfo{}
		w := walk{Reader: r, yield: yield, visited: map[string]bool{}}
		for _, file := range r.Files {
			w.visit(ctx, place{file: file}, 0)
		}
		for _, address := range r.URLs {
			if u, err := r.resolve(address); err != nil {
				w.tell(inventory.Sitemap{Name: address}, err)
			} else {
				w.visit(ctx, place{url: u}, 0)
			}
		}
	}
}

// Changed implements inventory.Sitemaps. It knows only of files.
func (r *Reader) Changed() bool {
	for name, before := range r.read {
		if now, _ := os.Stat(name); !sameVersion(before, now) {
			return true
		}
	}
	return false
}

func sameVersion(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func (r *Reader) resolve(address string) (*url.URL, error) {
	if strings.HasPrefix(address, "/") && !strings.HasPrefix(address, "//") {
		address = strings.TrimSuffix(r.Base.String(), "/") + address
	}
	return weburl.Parse(address)
}

// pathOf ignores the scheme, which a backend behind a proxy seldom knows.
func (r *Reader) pathOf(u *url.URL) (_ string, isOurs bool) {
	rest, below := strings.CutPrefix(u.RequestURI(), strings.TrimSuffix(r.Base.EscapedPath(), "/")+"/")
	local, err := url.ParseRequestURI("/" + rest)
	if !below || err != nil || u.Host != r.Base.Host && u.Host != r.Alias {
		return "", false
	}
	return inventory.PathOf(local), true
}

// A walk goes through indexes to the documents that list pages.
type walk struct {
	*Reader
	yield   func(inventory.Sitemap, error) bool
	visited map[string]bool
	stopped bool
}

func (w *walk) tell(found inventory.Sitemap, err error) {
	w.stopped = w.stopped || !w.yield(found, err)
}

func (w *walk) visit(ctx context.Context, at place, depth int) {
	found := inventory.Sitemap{Name: at.String()}
	if w.stopped || w.visited[found.Name] {
		return
	}
	if w.visited[found.Name] = true; depth > maxDepth || len(w.visited) > maxDocuments {
		w.tell(found, fmt.Errorf("indexes may nest %d deep and name %d sitemaps; name fewer", maxDepth, maxDocuments))
		w.stopped = true
		return
	}
	asked := time.Now()
	document, err := w.open(ctx, at)
	switch {
	case err != nil:
		w.tell(found, err)
	case !document.IsIndex:
		found.Pages = w.pagesOf(at, document.Entries, asked)
		w.tell(found, nil)
	case len(document.Entries) == 0:
		w.tell(found, errors.New("the index names no sitemap"))
	default:
		var foreign []sitemap.Entry
		for _, e := range document.Entries {
			if child, ok := w.childOf(at, e.URL); ok {
				w.visit(ctx, child, depth+1)
			} else {
				foreign = append(foreign, e)
			}
		}
		w.warnOf(at, foreign)
	}
}

// childOf lets no document send the server to a host that the webmaster has not named.
func (w *walk) childOf(index place, address string) (place, bool) {
	u, err := w.resolve(address)
	if err != nil {
		return place{}, false
	}
	_, isOurs := w.pathOf(u)
	if index.file != "" && isOurs && u.RawQuery == "" {
		beside := filepath.Join(filepath.Dir(index.file), path.Base(u.Path))
		if info, err := os.Stat(beside); err == nil && info.Mode().IsRegular() && !os.SameFile(info, w.read[index.file]) {
			return place{file: beside}, true
		}
	}
	return place{url: u}, isOurs || w.wasNamed(u)
}

func (r *Reader) wasNamed(u *url.URL) bool {
	return slices.ContainsFunc(r.URLs, func(address string) bool {
		named, err := r.resolve(address)
		return err == nil && named.Host == u.Host
	})
}

func (r *Reader) pagesOf(at place, entries []sitemap.Entry, asked time.Time) (pages []inventory.Listed) {
	var foreign []sitemap.Entry
	for _, e := range entries {
		page, isOurs := inventory.Listed{Lastmod: e.Modified}, false
		if u, err := r.resolve(e.URL); err == nil && len(e.URL) <= sitemap.MaxURL {
			page.Path, isOurs = r.pathOf(u)
		}
		if at.file == "" && e.Modified.After(asked.Add(-clockSlack)) && time.Until(e.Modified) < clockSlack {
			page.Lastmod = time.Time{} // if it is true, it will still be there next time
		}
		if isOurs {
			pages = append(pages, page)
		} else {
			foreign = append(foreign, e)
		}
	}
	r.warnOf(at, foreign)
	return pages
}

// warnOf does not repeat itself at each rescan.
func (r *Reader) warnOf(at place, foreign []sitemap.Entry) {
	if len(foreign) == 0 {
		delete(r.warned, at.String())
		return
	}
	first := fmt.Sprintf("line %d: %.200s", foreign[0].Line, foreign[0].URL)
	if said := fmt.Sprint(len(foreign), first); r.warned[at.String()] != said {
		if r.warned == nil {
			r.warned = map[string]string{}
		}
		r.warned[at.String()] = said
		r.Log.Warn("a sitemap's URLs that are not of this site are left out; if they are, correct base_url", "sitemap", at.String(), "site", r.Base.String(), "count", len(foreign), "first", first)
	}
}
