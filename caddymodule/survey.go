package caddymodule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/format"
	"github.com/sheaf-archive/sheaf/internal/links"
	"github.com/sheaf-archive/sheaf/oaipmh"
	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin"
)

// A Survey is what a [DryRun] found for one site. Its lists are sorted by path.
type Survey struct {
	Endpoint string `json:"endpoint"`
	Root     string `json:"root"`
	State    string `json:"state"`
	// Guarded says that strangers cannot use the endpoint.
	Guarded bool `json:"guarded"`
	// Mistakes keep the endpoint from doing what was meant.
	Mistakes []string `json:"mistakes"`
	Warnings []string `json:"warnings"`

	// Listed has each resource's type as its Detail.
	Listed []Finding `json:"listed"`
	// LeftOut has the reason. A folder stands for all that is in it.
	LeftOut []Finding `json:"left_out"`
	// Unlinked are the listed files to which no listed resource links.
	Unlinked []Finding `json:"unlinked"`
	// Positions are photos that say where they were taken.
	Positions []Finding `json:"positions"`
	// Authors are documents that name theirs.
	Authors []Finding `json:"authors"`
	// HarvestBytes is what a whole harvest in oai_crate takes, uncompressed.
	HarvestBytes int64 `json:"harvest_bytes"`

	mu         sync.Mutex
	scanFailed atomic.Bool
}

// A Finding is about one path, which begins with a slash.
type Finding struct {
	Path   string `json:"path"`
	Detail string `json:"detail,omitempty"`
	Size   int64  `json:"size,omitempty"`
}

func shown(entryPath string) string { return "/" + strings.TrimPrefix(entryPath, "/") }

func (s *Survey) mistake(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil && !slices.Contains(s.Mistakes, err.Error()) {
		s.Mistakes = append(s.Mistakes, err.Error())
	}
}

func (s *Survey) warn(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.Warnings, text) {
		s.Warnings = append(s.Warnings, text)
	}
}

func (s *Survey) leaveOut(entryPath string, why error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !errors.Is(why, docroot.ErrMissing) {
		s.LeftOut = append(s.LeftOut, Finding{Path: shown(entryPath), Detail: why.Error()})
	}
}

// A surveyor reads each resource as a harvest would.
type surveyor struct {
	*repository
	found *Survey
	// telltales look for what a file says of people, whichever plugins the site has.
	telltales *plugins.Runner
	linked    map[string]bool
	failures  map[string][]Finding // by plugin
}

func (r *repository) survey(ctx context.Context, found *Survey) error {
	rules, err := builtin.Rules(builtin.Options{}, "exif", "properties")
	if err != nil {
		return err
	}
	s := surveyor{repository: r, found: found, telltales: &plugins.Runner{Rules: rules, Budget: r.runner.Budget}, linked: map[string]bool{}, failures: map[string][]Finding{}}
	var entries []inventory.Entry // first, since reading one may move it
	err = r.inventory.Each(inventory.Part{}, inventory.View{MaxEntries: math.MaxInt, MaxPathBytes: math.MaxInt}, func(e inventory.Entry) error {
		entries = append(entries, e)
		return nil
	})
	slices.SortFunc(entries, func(a, b inventory.Entry) int { return strings.Compare(shown(a.Path), shown(b.Path)) })
	for _, e := range entries {
		if err == nil {
			err = s.read(ctx, e)
		}
	}
	for _, e := range entries {
		if !e.Page && !s.linked[e.Path] && !needsNoLink(e.Path) {
			found.Unlinked = append(found.Unlinked, Finding{Path: shown(e.Path), Size: e.Size})
		}
	}
	s.conclude()
	return err
}

func needsNoLink(name string) bool {
	return slices.Contains([]string{"index.html", "robots.txt", "favicon.ico", "sitemap.xml", "404.html"}, name) || strings.HasPrefix(name, ".well-known/")
}

type byteCount int64

func (c *byteCount) Write(p []byte) (int, error) {
	*c += byteCount(len(p))
	return len(p), nil
}

func (s *surveyor) read(ctx context.Context, e inventory.Entry) error {
	reading, err := s.inventory.Read(ctx, e, true)
	if errors.Is(err, inventory.ErrPostponed) || err == nil && reading.Deleted {
		s.found.warn(fmt.Sprint(shown(e.Path), " answered once, and then no more: ", cmp.Or(err, errors.New("it is gone"))))
		return nil
	} else if err != nil {
		return err
	}
	defer reading.Content.Close()
	s.found.Listed = append(s.found.Listed, Finding{Path: shown(e.Path), Detail: format.Essence(reading.ContentType), Size: reading.Size})
	s.noteLinks(reading)
	results, err := s.runnerFor(crate.PrefixCrate).Describe(ctx, resourceOf(reading))
	if err != nil {
		return err
	}
	for _, result := range results {
		if result.Err != nil {
			s.failures[result.Name] = append(s.failures[result.Name], Finding{Path: shown(e.Path), Detail: result.Err.Error()})
		}
	}
	record := oaipmh.Record{Header: s.header(reading.Entry, narrowestSpec(reading.ContentType))}
	item, sent := crateItem(record.Identifier, reading, results), byteCount(0)
	if record.Metadata = (&inlineItem{item: item, content: reading.Content}); !s.goesInline(reading.Entry, crate.PrefixCrate) {
		record.Metadata, sent = strings.NewReader(string(item.XML())), byteCount(reading.Size)
	}
	err = errors.Join(s.noteTelltales(ctx, reading), record.WriteXML(&sent))
	s.found.HarvestBytes += int64(sent)
	return err
}

func (s *surveyor) noteLinks(reading inventory.Reading) {
	from, err := url.Parse(s.address.urlOf(reading.Path))
	if err != nil {
		return
	}
	base, _ := url.Parse(s.address.baseURL) // from began with it
	// Without its public address, a site's absolute links cannot be told from others.
	anyHost := base.Hostname() == "localhost" || base.Hostname() == "127.0.0.1"
	for _, link := range links.Extract(links.Document{URL: from, Status: reading.Head.Status, Header: reading.Head.Header, Body: reading.Content.Reader()}).Links {
		name, below := strings.CutPrefix(link.URL.Path, base.Path+"/")
		if !below || link.URL.Hostname() != base.Hostname() && !anyHost {
			continue
		}
		for _, file := range []string{name, name + ".html", path.Join(name, "index.html")} {
			s.linked[file] = s.linked[file] || file != reading.Path
		}
	}
}

func (s *surveyor) noteTelltales(ctx context.Context, reading inventory.Reading) error {
	results, err := s.telltales.Describe(ctx, resourceOf(reading))
	for _, result := range results {
		e := result.Element()
		if e == nil {
			continue
		}
		if latitude := textAt(e, "tag[@name='GPSLatitude']"); latitude != "" {
			coordinate := func(name string) string {
				return strings.TrimSpace(textAt(e, "tag[@name='"+name+"']") + " " + textAt(e, "tag[@name='"+name+"Ref']"))
			}
			s.found.Positions = append(s.found.Positions, Finding{Path: shown(reading.Path), Detail: coordinate("GPSLatitude") + ", " + coordinate("GPSLongitude")})
		}
		var authors []string
		for _, author := range e.SelectElements("author") {
			authors = append(authors, author.Text())
		}
		if len(authors) > 0 {
			s.found.Authors = append(s.found.Authors, Finding{Path: shown(reading.Path), Detail: strings.Join(authors, "; ")})
		}
	}
	return err
}

func (s *surveyor) conclude() {
	s.found.mu.Lock()
	slices.SortFunc(s.found.LeftOut, func(a, b Finding) int { return strings.Compare(a.Path, b.Path) })
	s.found.LeftOut = slices.CompactFunc(s.found.LeftOut, func(a, b Finding) bool { return a.Path == b.Path })
	leftOut := s.found.LeftOut
	s.found.mu.Unlock()
	for _, glob := range s.site.config.Exclude {
		if !slices.ContainsFunc(leftOut, func(f Finding) bool { return f.Detail == docroot.ExcludedBy(glob).Error() }) {
			s.found.warn("exclude " + glob + " matches nothing that is not left out anyway; a pattern with a slash starts at the root, like /drafts/**")
		}
	}
	for _, plugin := range slices.Sorted(maps.Keys(s.failures)) {
		failed := s.failures[plugin]
		s.found.warn(fmt.Sprintf("the plugin %s fails on %d of the resources, such as %s: %s", plugin, len(failed), failed[0].Path, failed[0].Detail))
	}
	if len(s.found.Listed) == 0 {
		s.found.mistake(errors.New("nothing would be listed; see what is left out, and that the site has a file_server, or a backend and a sitemap"))
	}
}
