package caddymodule

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/origin"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitemaps"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/tracker"
	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
	"github.com/sheaf-archive/sheaf/plugins"
)

// source returns the site as its tracker needs it.
func (s *site) source(ctx context.Context, probes *prober) (tracker.Source, error) {
	c := s.config
	source := tracker.Source{
		Site: probes, Listing: c.listing(), Publish: c.Publish, Markers: c.ChangeMarkers, Describers: s.describers,
		PageRate: c.PageRate, ChecksPerDay: c.ChecksPerDay, Rescan: time.Duration(c.Rescan), Log: s.log, Observer: s.metrics,
	}
	base, err := weburl.Parse(probes.address.baseURL)
	if err != nil {
		return source, err
	}
	if source.Root, err = s.findRoot(ctx, probes); err != nil {
		return source, err
	}
	source.Address = sitepath.Address{Base: base, OtherHost: probes.address.probeHost}
	if c.Origin != "" {
		address, _ := url.Parse(c.Origin) // it has been checked
		source.Site = origin.New(address, base, s.process.governor.GiveWay)
		source.Address.OtherHost = address.Host
	}
	source.Sitemaps = &sitemaps.Reader{
		Files: c.SitemapFiles, URLs: c.SitemapURLs, Fallbacks: sitemapsOfSoftware(source.Root),
		Address: source.Address, Endpoint: c.Path, Log: s.log,
	}
	return source, nil
}

func (c Config) listing() tracker.Listing {
	switch {
	case c.WalkOff:
		return tracker.SitemapsOnly
	case c.List == ListAll:
		return tracker.All
	}
	return tracker.Linked
}

// sitemapsOfSoftware returns where the CMS in a root has its sitemap when it has no pretty URLs.
func sitemapsOfSoftware(root *docroot.Root) (paths []string) {
	for _, cms := range []struct{ script, sitemap string }{
		{"wp-login.php", "/?sitemap=index"},
		{"doku.php", "/doku.php?do=sitemap"},
	} {
		if _, err := os.Stat(root.OSPath(cms.script)); err == nil && root.Dir != "" {
			paths = append(paths, cms.sitemap)
		}
	}
	return paths
}

func (s *site) findRoot(ctx context.Context, probes *prober) (_ *docroot.Root, err error) {
	root := &docroot.Root{
		Dir:     s.config.Root,
		Private: s.config.State,
		Rules:   docroot.Rules{Exclude: s.config.Exclude, Include: s.config.Include, FollowSymlinks: s.config.FollowSymlinks},
	}
	if root.Private == "" {
		root.Private = DefaultState(probes.address.endpoint)
	}
	if root.Private, err = filepath.Abs(root.Private); err != nil {
		return nil, err
	}
	if root.Dir == "" {
		root.Dir, err = probes.findRoot(ctx)
		hasOnlyPages := s.config.hasSitemaps() || !probes.address.servesFiles
		if err != nil && (s.config.WalkOff || hasOnlyPages && errors.Is(err, errNoRoot)) {
			return root, nil
		}
		if err != nil {
			return nil, err
		}
	}
	if root.Dir, err = filepath.Abs(root.Dir); err == nil && root.Dir == root.Private {
		err = fmt.Errorf("the state folder cannot be the root %s itself; choose another folder", root.Dir)
	}
	return root, err
}

// describers sums up the plugins that apply, in any order, and the site's statements.
func (s *site) describers(contentType string) (sum uint64) {
	add := func(text string) {
		hash := fnv.New64a()
		_, _ = io.WriteString(hash, text) // a hash cannot fail
		sum += hash.Sum64()
	}
	for rule := range s.runner.For(contentType) {
		add(rule.Identity())
	}
	for _, rule := range s.rulesByFormat[crate.PrefixPREMIS] {
		isConfigured := slices.ContainsFunc(s.runner.Rules, func(other plugins.Rule) bool { return other.Name == rule.Name })
		if !isConfigured && rule.Types.Match(contentType) {
			add(crate.PrefixPREMIS + rule.Identity())
		}
	}
	add(s.config.Publisher + "\x00" + s.config.Rights + "\x00" + s.config.License)
	return sum
}
