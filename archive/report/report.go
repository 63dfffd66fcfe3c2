// Package report shows views of a harvest's log, and the formats of a collection's files,
// as text, CSV, JSON or one HTML page. Crawled text stays text in each: it cannot become
// markup, a formula or a terminal's escape.
//
// Reports are streamed, so their size does not matter. They may be made while the
// harvest runs.
package report

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/cli/suggest"
)

// Format is the form of a report.
type Format string

// The formats. The zero value is Text.
const (
	Text Format = "text"
	CSV  Format = "csv"
	JSON Format = "json"
	HTML Format = "html"
)

// All names the report that has all others but the log, and those that need a sample or a second harvest.
const All = "all"

// Request chooses a report.
type Request struct {
	// Name is that of one of the Kinds. The default is All in HTML, and else crawl.
	Name   string
	Format Format
	// Harvest is an ID. The default is the one that ran last, in Collection if
	// that is given. A report that [IsOfFiles] takes only a Collection, or neither for all.
	Harvest    int64
	Collection string
	// Against is the ID of the harvest to compare with. The default is the last
	// whole round before it with the same seeds.
	Against int64
	// Sample is a file of URLs, in any form that seeds may have.
	Sample string
	// Host and Fate narrow a report that lists URLs, such as failed. Host has a port if the URLs do.
	Host, Fate string
	// PUID narrows a list of files to one format.
	PUID string
	// Closed, if not nil, adds to the archive's own closures. No report but closures
	// names a closed URL. Its rows are left out, and it still counts in the figures.
	Closed *access.Rules
	// Links is for HTML that a server sends. Counts then link to this path, followed by
	// a report's name and the parameters host and fate, or collection and puid.
	Links string
	// CaptureLink, if not nil, returns where the URL of a file links to in HTML.
	CaptureLink func(archive.Entry) string
	// Notice, if not nil, is told what the report leaves unsaid, once it is written.
	Notice func(text string)
	// Place is the flag that names the archive in a command that Notice suggests.
	Place string
}

func (r Request) takes(e crawllog.Entry) bool {
	if r.Fate != "" && r.Fate != string(e.Fate) {
		return false
	}
	if r.Host == "" {
		return true
	}
	u, err := url.Parse(e.URL)
	return err == nil && strings.EqualFold(u.Host, r.Host)
}

func (r Request) narrowed() string { return strings.Trim(r.Fate+", "+r.Host, ", ") }

// Kind describes one report.
type Kind struct{ Name, About string }

// Kinds lists the reports.
func Kinds() (kinds []Kind) {
	for _, t := range (&source{}).tables() {
		kinds = append(kinds, Kind{t.Name, t.About})
	}
	return append(kinds, Kind{All, "All of the above, down to harvests"})
}

// Validate explains what is wrong with a request, without looking at an archive.
func (r Request) Validate() error {
	var names []string
	for _, kind := range Kinds() {
		names = append(names, kind.Name)
	}
	switch {
	case !slices.Contains([]Format{"", Text, CSV, JSON, HTML}, r.Format):
		return fmt.Errorf("%q is not a format; use text, csv, json or html", r.Format)
	case r.Name != "" && !slices.Contains(names, r.Name):
		return fmt.Errorf("there is no report %q; %s", r.Name, suggest.Among(r.Name, names))
	case r.Name == All && r.Format == CSV:
		return errors.New("a CSV file holds one table; name one report, or use json or html")
	case r.Fate != "" && !slices.Contains(crawllog.FateNames(), r.Fate):
		return fmt.Errorf("there is no fate %q; %s", r.Fate, suggest.Among(r.Fate, crawllog.FateNames()))
	case strings.ContainsAny(r.Host, "/ "):
		return fmt.Errorf("%q is not a host; write it as sheaf report hosts does, like www.example.org", r.Host)
	case r.narrowed() != "" && !slices.ContainsFunc((&source{}).tables(), func(t table) bool { return t.Name == r.Name && t.isList }):
		return errors.New("--host and --fate filter a list of URLs; name one, such as failed, left-out or log")
	}
	return r.validateForFiles()
}

// Write writes a report.
func Write(ctx context.Context, w io.Writer, a *archive.Archive, r Request) error {
	if err := r.Validate(); err != nil {
		return err
	}
	s, err := choose(ctx, archivestore.Of(a), r)
	if err != nil {
		return err
	}
	if r.Name == "" && r.Format == HTML {
		r.Name = All
	}
	name := cmp.Or(r.Name, "crawl")
	tables := slices.DeleteFunc(s.tables(), func(t table) bool { return t.Name != name && (name != All || t.onRequest) })
	if name == Formats && r.Format != CSV {
		tables = s.profileTables()
	}
	stored, err := access.Of(ctx, a)
	if err != nil {
		return err
	}
	s.rules = stored.With(r.Closed)
	for i := range tables {
		s.hideClosed(&tables[i], s.rules)
		if r.Format == CSV || r.Format == JSON {
			continue
		}
		if err := tables[i].forPeople(ctx); err != nil {
			return err
		}
	}
	out := bufio.NewWriter(w)
	switch r.Format {
	case CSV:
		err = writeCSV(ctx, out, tables[0])
	case JSON:
		err = writeJSON(ctx, out, tables)
	case HTML:
		err = writeHTML(ctx, out, s, tables)
	default:
		err = writeText(ctx, out, tables)
	}
	if err = cmp.Or(err, out.Flush()); err == nil && r.Notice != nil && r.Format != HTML {
		s.tellUnsaid(name)
	}
	return err
}

func (s *source) tellUnsaid(name string) {
	if s.hiddenRows > 0 {
		s.request.Notice(fmt.Sprintf("rows left out because they are about closed URLs: %d; sheaf report closures lists the closures", s.hiddenRows))
	}
	if fact, command := s.undescribedAdvice(); fact != "" {
		s.request.Notice(fact + "; to describe them: " + command)
	}
	if name == Formats && cmp.Or(s.request.Format, Text) == Text && s.profile.all.captures > s.profile.all.undescribed {
		s.request.Notice("to list the files of a format: sheaf report files --puid PUID " + s.placeOfFiles())
	}
	if s.hasFailures && name != All && cmp.Or(s.request.Format, Text) == Text {
		s.request.Notice(fmt.Sprintf("to list the failures with their reasons: sheaf report failed --harvest %d %s", s.id, s.request.Place))
	}
}

// A source is one harvest of an archive, or the files of a collection.
type source struct {
	archive *archivestore.Archive
	request Request
	id      int64
	rules   *access.Rules
	// Each of these is nil until it is needed.
	census  *census
	profile *profile
	// allRuns are the archive's, and runs this harvest's.
	allRuns, runs []crawllog.Run
	state         crawllog.State

	// These tell of the rows that have been read.
	hiddenRows  int
	hasFailures bool
}

func (s *source) lastRun() crawllog.Run { return s.runs[len(s.runs)-1] }

func (s *source) isDry() bool { return len(s.runs) > 0 && s.runs[0].IsDry() }

func choose(ctx context.Context, a *archivestore.Archive, r Request) (*source, error) {
	if IsOfFiles(r.Name) {
		return &source{archive: a, request: r, runs: []crawllog.Run{{}}}, checkCollection(ctx, a, r.Collection)
	}
	all, err := a.Runs.All(ctx)
	if err != nil {
		return nil, err
	}
	s := &source{archive: a, request: r, allRuns: all}
	for _, run := range all {
		if cmp.Or(r.Harvest, run.Harvest) == run.Harvest && cmp.Or(r.Collection, run.Collection) == run.Collection {
			s.id = run.Harvest
		}
	}
	switch {
	case len(all) == 0 && slices.ContainsFunc(s.tables(), func(t table) bool { return t.Name == r.Name && t.ofArchive }):
		s.runs = []crawllog.Run{{}}
		return s, nil
	case len(all) == 0:
		return nil, errors.New("the archive's log has no harvest yet")
	case s.id == 0:
		return nil, errors.New("the archive has no such harvest; sheaf report harvests lists them")
	}
	s.runs = slices.DeleteFunc(slices.Clone(all), func(run crawllog.Run) bool { return run.Harvest != s.id })
	s.state, err = a.StateOf(ctx, s.lastRun())
	return s, err
}
