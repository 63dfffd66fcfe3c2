package caddymodule

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/caddyserver/caddy/v2"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
)

const (
	defaultPath       = "/oai"
	defaultAdminEmail = "nobody@example.invalid"
	maxPageSize       = 100_000
)

// Listing says which files are listed.
type Listing string

// The listings. Both have the pages that the site's sitemaps name.
const (
	// ListLinked has what the site has published: its home page, and the files
	// that its sitemaps name or that a listed resource links to.
	ListLinked Listing = "linked"
	// ListAll has every public file under the root, but for the built-in exclusions.
	ListAll Listing = "all"
)

// Config is the handler's JSON configuration. Every field is optional. Root, State,
// BaseURL, Origin, the sitemaps and the markers may hold global placeholders such as {env.SITE}.
type Config struct {
	// Path of the endpoint. Default: /oai.
	Path string `json:"path,omitempty"`

	// Root is the folder to walk. Default: the site's root.
	Root string `json:"root,omitempty"`

	// State is the folder that remembers what changed and what was deleted.
	// Each site needs its own. Default: one under Caddy's data folder, named
	// after the endpoint's URL.
	State string `json:"state,omitempty"`

	// BaseURL is what the public puts before the site's paths. It only names
	// resources. It is needed unless the site has exactly one literal host.
	BaseURL string `json:"base_url,omitempty"`

	// Name of the repository. Default: the host of the base URL.
	Name string `json:"name,omitempty"`

	// AdminEmail is shown to harvesters. Default: nobody@example.invalid.
	AdminEmail string `json:"admin_email,omitempty"`

	// Publisher, Rights and License are shown in Identify, and in the oai_dc of
	// each resource that states none of its own. License is best a URL.
	Publisher string `json:"publisher,omitempty"`
	Rights    string `json:"rights,omitempty"`
	License   string `json:"license,omitempty"`

	// Origin is the URL of another server that is asked for every resource, in
	// place of this one's routes. Without Root, only pages are listed.
	Origin string `json:"origin,omitempty"`

	// List is "linked" or "all". Default: linked.
	List Listing `json:"list,omitempty"`

	// Publish lists globs of files to list although nothing links to them. The
	// built-in exclusions still hold.
	Publish []string `json:"publish,omitempty"`

	// ChangeMarkers are files or folders of which one changes whenever a page
	// does. While none changes, the backend is asked for no page.
	ChangeMarkers []string `json:"change_markers,omitempty"`

	// ChecksPerDay is how many whole checks of the pages the lists of one day may
	// cause. A small site gets more, up to 2,000 requests. Default: 10.
	ChecksPerDay int `json:"checks_per_day,omitempty"`

	// SitemapFiles and SitemapURLs name sitemaps beside those that robots.txt
	// names and /sitemap.xml. A URL may be just a path on the site.
	SitemapFiles []string `json:"sitemap_files,omitempty"`
	SitemapURLs  []string `json:"sitemap_urls,omitempty"`

	// WalkOff lists only what the sitemaps name.
	WalkOff bool `json:"walk_off,omitempty"`

	// PageRate is the most requests a second with which pages that have no file
	// are checked for changes. Default: 20.
	PageRate int `json:"page_rate,omitempty"`

	// MaxHarvests is how many requests for records the site answers at once.
	// Default: 8, which is also the most for all sites together.
	MaxHarvests int `json:"max_harvests,omitempty"`

	// MaxBandwidth, in bytes a second, is shared by all of the endpoint's
	// replies. Default: no cap.
	MaxBandwidth int64 `json:"max_bandwidth,omitempty"`

	// PageSize is the most records in one response. Default: 1000.
	PageSize int `json:"page_size,omitempty"`

	// MaxInlineSize, in bytes, is the largest resource that is sent by value.
	// Default: 64 MB.
	MaxInlineSize int64 `json:"max_inline_size,omitempty"`

	// Exclude lists globs of what to leave out, beside the built-in ones. A
	// glob with a slash is matched against the path, any other against names.
	Exclude []string `json:"exclude,omitempty"`

	// Include lists globs to which the built-in exclusions do not apply.
	Include []string `json:"include,omitempty"`

	// FollowSymlinks lists what symlinks lead to outside the root.
	FollowSymlinks bool `json:"follow_symlinks,omitempty"`

	// HideUnlisted answers visitors with 404 for what the walk leaves out. It
	// is for static sites: it also hides scripts such as *.php.
	HideUnlisted bool `json:"hide_unlisted,omitempty"`

	// Rescan is the pause between looks at all files and sitemaps, which find the
	// changes that watching misses. Default: 5m.
	Rescan caddy.Duration `json:"rescan,omitempty"`

	// Budget is how many plugin runs may go on at once in the whole process.
	// The smallest that any site names holds. Default: half the cores.
	Budget int `json:"budget,omitempty"`

	// CacheOff runs every plugin anew for every record.
	CacheOff bool `json:"cache_off,omitempty"`

	// CacheSize bounds the plugins' results in the state folder, in bytes.
	// Default: 256 MB.
	CacheSize int64 `json:"cache_size,omitempty"`

	// Plugins replace the default set.
	Plugins []PluginConfig `json:"plugins,omitempty"`
}

// withDefaults returns c checked and complete.
func (c Config) withDefaults() (Config, error) {
	if err := c.Check(); err != nil {
		return c, err
	}
	repl := caddy.NewReplacer()
	c.SitemapFiles, c.SitemapURLs, c.ChangeMarkers = slices.Clone(c.SitemapFiles), slices.Clone(c.SitemapURLs), slices.Clone(c.ChangeMarkers)
	fields := []*string{&c.Root, &c.State, &c.BaseURL, &c.Origin}
	for _, list := range [][]string{c.SitemapFiles, c.SitemapURLs, c.ChangeMarkers} {
		for i := range list {
			fields = append(fields, &list[i])
		}
	}
	for _, field := range fields {
		expanded, err := repl.ReplaceOrErr(*field, true, true)
		if err != nil {
			return c, fmt.Errorf("%q must be the same for every request, so it may contain only global placeholders that are set, such as {env.NAME}: %w", *field, err)
		}
		*field = expanded
	}
	if err := c.checkAddresses(true); err != nil {
		return c, err
	}
	c.BaseURL = strings.TrimRight(c.BaseURL, "/")
	c.List = cmp.Or(c.List, ListLinked)
	c.PageRate = cmp.Or(c.PageRate, 20)
	c.ChecksPerDay = cmp.Or(c.ChecksPerDay, 10)
	c.MaxHarvests = cmp.Or(c.MaxHarvests, maxHarvests)
	c.Path = cmp.Or(c.Path, defaultPath)
	c.AdminEmail = cmp.Or(c.AdminEmail, defaultAdminEmail)
	c.PageSize = cmp.Or(c.PageSize, 1000)
	c.MaxInlineSize = cmp.Or(c.MaxInlineSize, 64_000_000)
	c.CacheSize = cmp.Or(c.CacheSize, 256_000_000)
	c.Rescan = cmp.Or(c.Rescan, caddy.Duration(5*time.Minute))
	return c, nil
}

// As the OAI-PMH schema has it.
var emailSyntax = regexp.MustCompile(`^\S+@(\S+\.)+\S+$`)

// Check reports the first value that is set and wrong.
func (c Config) Check() error {
	switch {
	case c.Path != "" && (c.Path == "/" || c.Path != path.Clean("/"+c.Path) || strings.ContainsAny(c.Path, "*?#%{ ")):
		return fmt.Errorf("path %q is not a plain path; write it like /oai, with no slash at the end", c.Path)
	case c.AdminEmail != "" && !emailSyntax.MatchString(c.AdminEmail):
		return fmt.Errorf("admin_email %q is not an address; write it like webmaster@example.org", c.AdminEmail)
	case c.List != "" && c.List != ListLinked && c.List != ListAll:
		return fmt.Errorf("list %q is unknown; use linked for what the site has published, or all for the whole folder", c.List)
	case c.WalkOff && len(c.Publish) > 0:
		return errors.New("walk off lists only what the sitemaps name, so it cannot be combined with publish; remove one of them")
	case c.PageSize < 0 || c.PageSize > maxPageSize:
		return fmt.Errorf("page_size %d is out of range; use 1 to %d", c.PageSize, maxPageSize)
	case c.CacheSize != 0 && c.CacheSize < 1_000_000:
		return errors.New("cache_size is too small; use at least 1MB, or write: cache off")
	case c.MaxHarvests < 0 || c.MaxHarvests > maxHarvests:
		return fmt.Errorf("max_harvests %d is out of range; use 1 to %d", c.MaxHarvests, maxHarvests)
	case c.MaxBandwidth != 0 && c.MaxBandwidth < 1000:
		return errors.New("max_bandwidth is too small; it is in bytes per second, so write it like 5MB")
	case c.MaxInlineSize < 0 || c.Budget < 0 || c.Rescan < 0 || c.PageRate < 0 || c.ChecksPerDay < 0:
		return errors.New("max_inline_size, budget, rescan, page_rate and checks_per_day cannot be negative; leave one out to get its default")
	}
	for _, glob := range slices.Concat(c.Exclude, c.Include, c.Publish) {
		if err := docroot.ValidateGlob(glob); err != nil {
			return err
		}
	}
	for _, plugin := range c.Plugins {
		if err := plugin.check(); err != nil {
			return err
		}
	}
	return c.checkAddresses(false)
}

func (c Config) hasSitemaps() bool { return len(c.SitemapFiles)+len(c.SitemapURLs) > 0 }

// checkAddresses passes over those with placeholders, until they are expanded.
func (c Config) checkAddresses(expanded bool) error {
	isWrong := func(text, forbidden string) bool {
		u, err := url.Parse(text)
		return text != "" && (expanded || !strings.Contains(text, "{")) &&
			(err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(text, forbidden))
	}
	switch {
	case isWrong(c.BaseURL, "?#* "):
		return fmt.Errorf("base_url %q is not the address of a site; write it like https://example.org", c.BaseURL)
	case isWrong(c.Origin, "?#* "):
		return errors.New("origin is not the address of a server; write it like http://127.0.0.1:80, with no password")
	}
	for _, address := range c.SitemapURLs {
		if !strings.HasPrefix(address, "/") && isWrong(address, " ") {
			return fmt.Errorf("sitemap_url %q is not a URL; write it like /sitemap.xml or https://example.org/sitemap.xml", address)
		}
	}
	return nil
}
