package tracker

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
	"github.com/sheaf-archive/sheaf/internal/content/memory"
	"github.com/sheaf-archive/sheaf/internal/web/links"
	"github.com/sheaf-archive/sheaf/internal/web/sitemap"
)

// ErrUnpublished is why a public file is left out.
var ErrUnpublished = errors.New("no sitemap names it, and nothing listed links to it")

// What one resource's links may take: memory to find them, and bytes in the inventory.
const (
	linkMemory   = 48 << 20
	maxLinkBytes = 4 << 20
)

// lists reports whether the configuration lets an entry's name be listed.
func (f *follower) lists(e inventory.Entry) bool {
	switch f.Listing {
	case All:
		return true
	case SitemapsOnly:
		return e.Publication == inventory.BySitemap
	default:
		return e.Publication != inventory.Unpublished || f.Publish.Cover(e.Path)
	}
}

// publicationOf returns the strongest that is known, if the configuration needs to know.
func (f *follower) publicationOf(known inventory.Entry, byAlias inventory.Publication) (inventory.Publication, error) {
	known.Publication = max(known.Publication, byAlias)
	if f.Listing == All || known.Publication != inventory.Unpublished && f.lists(known) {
		return known.Publication, nil
	}
	present, err := f.inventory.PublicationOf(known.Path)
	return max(known.Publication, present), err
}

// needsLinks reports whether bytes that were seen must be read for their links.
func (f *follower) needsLinks(known, seen inventory.Entry) bool {
	return f.Listing == Linked && (!known.LinksKept || seen.SHA256 != known.SHA256)
}

// readLinks gives a sighting the paths on this site that its bytes link to. A
// query is dropped, since a link publishes only the file behind it.
func (f *follower) readLinks(seen *inventory.Sighting, header http.Header, body io.Reader) {
	seen.HasLinks = true
	from, err := f.Address.URLOf(seen.Path)
	if err != nil {
		return
	}
	home, _ := f.Address.URLOf(sitepath.Home) // it begins the other
	limited := &io.LimitedReader{R: body, N: links.MaxSize}
	f.tracker.parsing.Lock()
	defer f.tracker.parsing.Unlock()
	found := links.Extract(links.Document{URL: from, Status: http.StatusOK, Header: header, Body: limited, Page: home, Meter: memory.NewMeter(linkMemory)})
	size := 0
	for _, link := range found.Links {
		target := *link.URL
		target.RawQuery, target.ForceQuery = "", false
		path, isOurs := f.Address.PathOf(&target)
		if !isOurs || len(path) > sitemap.MaxURL || path == seen.Path {
			continue
		}
		size += len(path)
		if size > maxLinkBytes {
			found.Incomplete = memory.ErrLimit
			break
		}
		seen.Links = append(seen.Links, path)
	}
	if limited.N == 0 || errors.Is(found.Incomplete, memory.ErrLimit) || errors.Is(found.Incomplete, links.ErrTooMany) {
		f.notices.sayOf(topicLinks, seen.Path, slog.LevelWarn,
			"a resource is too large for all its links to be read; use publish to list any linked files that are missed",
			"path", sitepath.Shown(seen.Path))
	}
	slices.Sort(seen.Links)
	seen.Links = slices.Compact(seen.Links)
}

// resolvePending lists the files behind what is newly linked or named, and then
// behind their own links. A sitemap's URL that has no file is left to checks.
func (s *scan) resolvePending(ctx context.Context) error {
	for {
		paths, err := s.f.inventory.Pending()
		if err != nil || len(paths) == 0 {
			return err
		}
		var pages []string
		for _, path := range paths {
			isPage, err := s.resolve(ctx, path)
			if err != nil {
				return errors.Join(asOutage(err), s.batch.flush(ctx))
			}
			if isPage {
				pages = append(pages, path)
			}
		}
		if err := s.batch.flush(ctx); err != nil {
			return err
		}
		if err := s.f.inventory.RemovePending(paths, pages); err != nil {
			return err
		}
	}
}

func (s *scan) resolve(ctx context.Context, path string) (isPage bool, err error) {
	publication, err := s.f.inventory.PublicationOf(path)
	isNamed := publication == inventory.BySitemap
	if err != nil || !isNamed && (publication == inventory.Unpublished || s.f.Listing != Linked) {
		return false, err
	}
	if withheld, err := s.f.inventory.Withholds(path); withheld || err != nil {
		return false, err
	}
	file, admitErr := s.f.Root.Admit(sitepath.FileOf(path))
	if endsScan(admitErr) {
		return false, admitErr
	}
	if docroot.IsExclusion(admitErr) && !errors.Is(admitErr, docroot.Script) {
		s.f.Observer.LeftOut(path, admitErr)
		return false, nil
	}
	if sitepath.CouldBeFile(path) {
		isFile := admitErr == nil && !file.Info.IsDir()
		if err := s.publish(ctx, path, publication, isFile); isFile || err != nil {
			return false, err
		}
	}
	isDynamic, err := s.f.inventory.IsDynamic(path)
	if err != nil {
		return false, err
	}
	isIndex, err := s.publishAliases(ctx, path, publication, isNamed && !isDynamic)
	return isNamed && !isIndex, err
}

// publish lists a file, or lets the lists keep its deletion.
func (s *scan) publish(ctx context.Context, path string, publication inventory.Publication, exists bool) error {
	known, err := s.f.inventory.Get(path)
	if err != nil {
		return err
	}
	published := known
	published.Publication = max(known.Publication, publication)
	isComplete := known.Live() && !known.Page && (known.LinksKept || s.f.Listing != Linked)
	if exists && !isComplete {
		return s.visit(ctx, known, publication)
	}
	if known.Listed() {
		return s.batch.add(ctx, known, inventory.Sighting{Entry: published})
	}
	return nil
}
