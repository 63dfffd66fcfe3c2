package sitemaps

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/internal/web/robots"
	"github.com/sheaf-archive/sheaf/internal/web/sitemap"
)

const (
	robotsPath = "/robots.txt"
	usualPath  = "/sitemap.xml"

	// The protocol has no index of indexes, but generators do.
	maxDepth     = 3
	maxDocuments = 5000
	// A lastmod this near to the request is the generator's clock.
	clockSlack = 2 * time.Second
)

// A place is a file, or else a URL.
type place struct {
	file string
	url  *url.URL
	// isGuess says that nothing has named it, so there need be no sitemap.
	isGuess bool
}

func (p place) String() string {
	if p.file != "" {
		return p.file
	}
	return p.url.Redacted()
}

// A walk goes through indexes to the documents that list pages.
type walk struct {
	reader   *Reader
	site     probe.Site
	received Received
	yield    func(Sitemap, error) bool
	visited  map[string]bool
	// found says that there is a sitemap, sound or not.
	found, stopped bool
}

func (w *walk) run(ctx context.Context) {
	for _, file := range w.reader.Files {
		w.visit(ctx, place{file: file}, 0)
	}
	for _, address := range w.reader.URLs {
		w.visitAddress(ctx, address, false)
	}
	if !w.stopped {
		w.visitRobots(ctx)
	}
	w.visitAddress(ctx, usualPath, true)
	for _, address := range w.reader.Fallbacks {
		if !w.found {
			w.visitAddress(ctx, address, true)
		}
	}
}

func (w *walk) tell(found Sitemap, err error) {
	w.found = true
	if err != nil {
		w.reader.last.canRevalidate = false
	}
	// A server that hangs would take as long again for each further document.
	w.stopped = w.stopped || !w.yield(found, err) || errors.Is(err, probe.ErrStalled) || probe.Closed(err) != nil
}

func (w *walk) visitAddress(ctx context.Context, address string, isGuess bool) {
	u, err := w.reader.resolve(address)
	if err != nil {
		w.tell(Sitemap{Name: address}, err)
		return
	}
	w.visit(ctx, place{url: u, isGuess: isGuess}, 0)
}

func (w *walk) visitRobots(ctx context.Context) {
	u, _ := w.reader.resolve(robotsPath) // the site's address has been checked
	reply, err := w.fetch(ctx, u)
	if errors.Is(err, ErrNoAnswer) {
		w.tell(Sitemap{Name: u.String()}, err)
	}
	if err != nil {
		return
	}
	var named []sitemap.Entry
	for _, address := range robots.Parse(reply.body).Sitemaps {
		named = append(named, sitemap.Entry{URL: address})
	}
	w.visitChildren(ctx, place{url: u}, named, 0)
}

func (w *walk) visit(ctx context.Context, at place, depth int) {
	found := Sitemap{Name: at.String()}
	if w.stopped || w.visited[found.Name] {
		return
	}
	if depth > maxDepth || len(w.visited) >= maxDocuments {
		w.tell(found, fmt.Errorf("sitemap indexes may be nested at most %d deep and name at most %d sitemaps; use fewer", maxDepth, maxDocuments))
		w.stopped = true
		return
	}
	asked := time.Now()
	document, err := w.open(ctx, at)
	_, isAbsent := errors.AsType[absence](err)
	switch {
	case errors.Is(err, errPassedOver), isAbsent && at.isGuess:
	case err != nil:
		w.tell(found, err)
	case !document.IsIndex:
		found.Names = w.namesIn(at, document.Entries, asked)
		w.tell(found, nil)
	case len(document.Entries) == 0:
		w.tell(found, errors.New("the index names no sitemap"))
	default:
		w.visitChildren(ctx, at, document.Entries, depth+1)
	}
}

func (w *walk) open(ctx context.Context, at place) (*sitemap.Document, error) {
	if at.file != "" {
		w.visited[at.file] = true
		return w.openFile(ctx, at.file)
	}
	reply, err := w.fetch(ctx, at.url)
	if err != nil {
		return nil, err
	}
	document, err := sitemap.Read(bytes.NewReader(reply.body))
	if (err != nil || len(document.Entries) == 0) && at.isGuess && !looksLikeSitemap(reply) {
		return nil, absence("it is not a sitemap") // many sites answer any name
	}
	if len(bytes.TrimSpace(reply.body)) == 0 {
		return nil, errors.New("it is empty; generate it again")
	}
	return document, err
}

func looksLikeSitemap(r reply) bool {
	start := r.body[:min(len(r.body), 1024)]
	return bytes.Contains(start, []byte("<urlset")) || bytes.Contains(start, []byte("<sitemapindex")) || http.DetectContentType(start) == "application/x-gzip"
}

func (w *walk) visitChildren(ctx context.Context, index place, entries []sitemap.Entry, depth int) {
	var foreign []sitemap.Entry
	for _, e := range entries {
		if child, ok := w.childOf(index, e.URL); ok {
			w.visit(ctx, child, depth)
		} else {
			foreign = append(foreign, e)
		}
	}
	w.reader.warnOf(index, foreign)
}

func (w *walk) childOf(index place, address string) (place, bool) {
	u, err := w.reader.resolve(address)
	if err != nil {
		return place{}, false
	}
	_, isOurs := w.reader.Address.PathOf(u)
	if index.file != "" && isOurs && u.RawQuery == "" {
		beside := filepath.Join(filepath.Dir(index.file), path.Base(u.Path))
		if info, err := os.Stat(beside); err == nil && info.Mode().IsRegular() && signatureAt(beside) != signatureAt(index.file) {
			return place{file: beside}, true
		}
	}
	return place{url: u}, w.reader.mayFetch(u)
}

func (w *walk) namesIn(at place, entries []sitemap.Entry, asked time.Time) (names []inventory.Name) {
	var foreign []sitemap.Entry
	for _, e := range entries {
		name, isOurs := inventory.Name{}, false
		if u, err := w.reader.resolve(e.URL); err == nil && len(e.URL) <= sitemap.MaxURL {
			name.Path, isOurs = w.reader.Address.PathOf(u)
		}
		if !isOurs {
			foreign = append(foreign, e)
			continue
		}
		// If such a date is true, it will still be there next time.
		isClock := at.file == "" && e.Modified.After(asked.Add(-clockSlack)) && time.Until(e.Modified) < clockSlack
		if !e.Modified.IsZero() && !isClock {
			name.Lastmod = min(max(e.Modified.Unix(), 1), math.MaxInt64/int64(time.Second))
		}
		names = append(names, name)
	}
	w.reader.warnOf(at, foreign)
	return names
}

// warnOf does not repeat itself at each reading.
func (r *Reader) warnOf(at place, foreign []sitemap.Entry) {
	if len(foreign) == 0 {
		delete(r.warned, at.String())
		return
	}
	first := fmt.Sprintf("%.200s", foreign[0].URL)
	if line := foreign[0].Line; line > 0 {
		first = fmt.Sprintf("line %d: %s", line, first)
	}
	said := fmt.Sprint(len(foreign), first)
	if r.warned[at.String()] == said {
		return
	}
	if r.warned == nil {
		r.warned = map[string]string{}
	}
	r.warned[at.String()] = said
	r.Log.Warn("a sitemap names URLs on another host, which are left out; if that host is this site, correct base_url",
		"sitemap", at.String(), "site", r.Address.Base.String(), "count", len(foreign), "first", first)
}
