package caddymodule

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/tracker"
	"github.com/sheaf-archive/sheaf/internal/wait"
	"github.com/sheaf-archive/sheaf/internal/web/links"
)

// A dry run asks a backend for at most this many linked URLs.
const maxLinksTried = 1000

// A linkSurvey gathers the links among the resources of a dry run.
type linkSurvey struct {
	source    tracker.Source
	inventory *inventory.Inventory
	// linked has the files that a link may mean.
	linked map[string]bool
	// unlisted has, for each linked path that is not listed, the first resource that links to it.
	unlisted map[string]string
}

func newLinkSurvey(source tracker.Source, inv *inventory.Inventory) *linkSurvey {
	return &linkSurvey{source: source, inventory: inv, linked: map[string]bool{}, unlisted: map[string]string{}}
}

func (s *linkSurvey) leadTo(file string) bool { return s.linked[file] }

func (s *linkSurvey) read(from string, header http.Header, body io.Reader) {
	address := s.source.Address
	location, err := address.URLOf(from)
	if err != nil {
		return
	}
	// Without its public address, a site's absolute links cannot be told from others.
	mayBeAnyHost := address.Base.Hostname() == "localhost" || address.Base.Hostname() == "127.0.0.1"
	for _, link := range links.Extract(links.Document{URL: location, Status: http.StatusOK, Header: header, Body: body}).Links {
		path, isOurs := address.PathOf(link.URL)
		if isOurs && link.Kind != links.Guess && s.unlisted[path] == "" && !s.inventory.IsLive(path) {
			s.unlisted[path] = from
		}
		if !isOurs && mayBeAnyHost {
			path, isOurs = sitepath.Of(link.URL), true
		}
		if isOurs {
			s.noteLinked(sitepath.FileOf(path), from)
		}
	}
}

func (s *linkSurvey) noteLinked(name, from string) {
	files := []string{name}
	for _, alias := range sitepath.AliasesAt(name) {
		files = append(files, alias.File)
	}
	for _, file := range files {
		s.linked[file] = s.linked[file] || file != from
	}
}

// findDead asks for each linked path that is not listed, at the rate for pages.
func (s *linkSurvey) findDead(ctx context.Context, found *Survey) error {
	proxied, paths := 0, slices.Sorted(maps.Keys(s.unlisted))
	for i, path := range paths {
		if s.source.Root.ExcludesPage(sitepath.FileOf(path)) != nil || s.source.Sitemaps.IsEndpoint(path) {
			continue
		}
		if proxied == maxLinksTried {
			found.warn(fmt.Sprintf("%d links were not checked, to limit the load on the backend", len(paths)-i))
			break
		}
		head, err := s.source.Site.Ask(ctx, path, nil, probe.NoBody)
		if err == nil && (head.Status == http.StatusNotFound || head.Status == http.StatusGone) {
			found.DeadLinks = append(found.DeadLinks, Finding{Path: sitepath.Shown(path), Detail: "linked from " + sitepath.Shown(s.unlisted[path])})
		}
		if !head.Proxied && err == nil {
			continue
		}
		proxied++
		if err := wait.For(ctx, time.Second/time.Duration(s.source.PageRate)); err != nil {
			return err
		}
	}
	sortFindings(found.DeadLinks)
	return ctx.Err()
}
