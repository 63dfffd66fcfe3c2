package caddymodule

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/docroot"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/inventory"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/secrets"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/tracker"
	"github.com/sheaf-archive/sheaf/crate"
	"github.com/sheaf-archive/sheaf/internal/content/format"
	"github.com/sheaf-archive/sheaf/oaipmh"
	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin"
)

// A surveyor reads each resource as a harvest would.
type surveyor struct {
	repository *repository
	source     tracker.Source
	found      *Survey
	// telltales look for what a file says of people, whichever plugins the site has.
	telltales *plugins.Runner
	links     *linkSurvey
	failures  map[string][]Finding // by plugin
}

func (r *repository) survey(ctx context.Context, source tracker.Source, found *Survey) error {
	rules, err := builtin.Rules(builtin.Options{}, "exif", "properties")
	if err != nil {
		return err
	}
	s := surveyor{
		repository: r, source: source, found: found, telltales: &plugins.Runner{Rules: rules, Budget: r.runner.Budget},
		links: newLinkSurvey(source, r.inventory), failures: map[string][]Finding{},
	}
	var entries []inventory.Entry // first, since reading one may move it
	err = r.inventory.EachEntry("", func(e inventory.Entry) error {
		entries = append(entries, e)
		return nil
	})
	if err != nil {
		return err
	}
	slices.SortFunc(entries, func(a, b inventory.Entry) int { return strings.Compare(sitepath.Shown(a.Path), sitepath.Shown(b.Path)) })
	for _, e := range entries {
		if err := s.read(ctx, e); err != nil {
			return err
		}
	}
	for _, e := range entries {
		s.noteIfUnlinked(e)
	}
	s.conclude()
	return s.links.findDead(ctx, found)
}

func (s *surveyor) noteIfUnlinked(e inventory.Entry) {
	if e.Page || e.Publication != inventory.Unpublished || s.links.leadTo(e.Path) || needsNoLink(e.Path) {
		return
	}
	path := sitepath.Shown(e.Path)
	s.found.Unlinked = append(s.found.Unlinked, Finding{Path: path, Size: e.Size})
	isKnown := slices.ContainsFunc(s.found.Secrets, func(f Finding) bool { return f.Path == path })
	if !isKnown && secrets.HasSecretName(e.Path) {
		s.found.Secrets = append(s.found.Secrets, Finding{Path: path, Detail: "nothing links to it, and only its random name protects it"})
	}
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
	r, path := s.repository, sitepath.Shown(e.Path)
	reading, err := r.tracker.Read(ctx, e, tracker.ReadOptions{Need: max(r.need(e, crate.PrefixCrate), tracker.NeedContent), Checked: true})
	if errors.Is(err, tracker.ErrPostponed) || errors.Is(err, tracker.ErrWithdrawn) || err == nil && reading.Deleted {
		s.found.warn(fmt.Sprint(path, " was served once, but not a second time: ", cmp.Or(err, errors.New("it is gone"))))
		return nil
	}
	if err != nil {
		return err
	}
	defer reading.Close()
	s.found.Listed = append(s.found.Listed, Finding{Path: path, Detail: format.Essence(reading.ContentType), Size: reading.Size})
	if why := secrets.In(secrets.File{Path: sitepath.FileOf(e.Path), ContentType: reading.ContentType, Content: reading.Content}); why != "" {
		s.found.Secrets = append(s.found.Secrets, Finding{Path: path, Detail: why})
	}
	if reading.Content != nil {
		s.links.read(e.Path, reading.Head.Header, io.NewSectionReader(reading.Content, 0, reading.Size))
	}
	if err := s.noteTelltales(ctx, reading); err != nil {
		return err
	}
	return s.weighRecord(ctx, reading)
}

func (s *surveyor) weighRecord(ctx context.Context, reading tracker.Reading) error {
	r := s.repository
	results, err := r.runnerFor(crate.PrefixCrate).Describe(ctx, resourceOf(reading))
	if err != nil {
		return err
	}
	for _, result := range results {
		if result.Err != nil {
			s.failures[result.Name] = append(s.failures[result.Name], Finding{Path: sitepath.Shown(reading.Path), Detail: result.Err.Error()})
		}
	}
	record := oaipmh.Record{Header: r.header(reading.Entry, narrowestSpec(reading.ContentType))}
	item, sent := crateItem(record.Identifier, reading, results), byteCount(0)
	if reading.Spool != nil && r.goesInline(reading.Entry, crate.PrefixCrate) {
		record.Metadata = &inlineItem{item: item, reading: reading}
	} else {
		record.Metadata, sent = bytes.NewReader(item.XML()), byteCount(reading.Size)
	}
	err = record.WriteXML(&sent)
	s.found.HarvestBytes += int64(sent)
	return err
}

func (s *surveyor) noteTelltales(ctx context.Context, reading tracker.Reading) error {
	resource := resourceOf(reading)
	// A file gives as much away whatever it is served as, and many servers know no type for HEIC.
	if found, err := format.Identify(resource.Open()); err == nil {
		resource.ContentType = found.MIME
	}
	results, err := s.telltales.Describe(ctx, resource)
	path := sitepath.Shown(reading.Path)
	for _, result := range results {
		e := result.Element()
		if e == nil {
			continue
		}
		if latitude := textAt(e, "tag[@name='GPSLatitude']"); latitude != "" {
			coordinate := func(name string) string {
				return strings.TrimSpace(textAt(e, "tag[@name='"+name+"']") + " " + textAt(e, "tag[@name='"+name+"Ref']"))
			}
			s.found.Positions = append(s.found.Positions, Finding{Path: path, Detail: coordinate("GPSLatitude") + ", " + coordinate("GPSLongitude")})
		}
		if latitude := textAt(e, "latitude"); latitude != "" {
			s.found.Positions = append(s.found.Positions, Finding{Path: path, Detail: latitude + ", " + textAt(e, "longitude")})
		}
		// A font's designer is no secret of the site.
		if format.Family(resource.ContentType) == format.WOFF {
			continue
		}
		var authors []string
		for _, author := range e.SelectElements("author") {
			authors = append(authors, author.Text())
		}
		if len(authors) > 0 {
			s.found.Authors = append(s.found.Authors, Finding{Path: path, Detail: strings.Join(authors, "; ")})
		}
	}
	return err
}

func (s *surveyor) conclude() {
	found, config := s.found, s.repository.site.config
	found.sortOutReasons(s.repository.inventory.IsLive, s.source.Root)
	sortFindings(found.Secrets)
	for _, glob := range config.Exclude {
		if !slices.ContainsFunc(found.LeftOut, func(f Finding) bool { return f.Detail == docroot.ExcludedBy(glob).Error() }) {
			found.warn("exclude " + glob + " matches nothing that would be listed; a pattern with a slash starts at the root, like /drafts/**")
		}
	}
	for _, glob := range config.Publish {
		if !slices.ContainsFunc(found.Listed, func(f Finding) bool { return docroot.Globs{glob}.Cover(f.Path[1:]) }) {
			found.warn("publish " + glob + " matches nothing that can be listed; a pattern with a slash starts at the root, like /tiles/**")
		}
	}
	for _, plugin := range slices.Sorted(maps.Keys(s.failures)) {
		failed := s.failures[plugin]
		found.warn(fmt.Sprintf("the plugin %s fails on %d of the resources, such as %s: %s", plugin, len(failed), failed[0].Path, failed[0].Detail))
	}
	if len(found.Listed) == 0 {
		found.mistake(errors.New("nothing would be listed; see what is left out, and check that the site has a file_server or a backend"))
	}
}
