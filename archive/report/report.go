// Package report shows views of a harvest's log, as text, CSV, JSON or one HTML
// page. Crawled text stays text in each: it cannot become markup, a formula or a
// terminal's escape.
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
	// that is given.
	Harvest    int64
	Collection string
	// Against is the ID of the harvest to compare with. The default is the last
	// whole one before it in its collection.
	Against int64
	// Sample is a file of URLs, in any form that seeds may have.
	Sample string
	// Closed, if not nil, leaves out the rows that name a closed URL.
	Closed *access.Rules
}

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
	}
	return nil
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
	for i := range tables {
		tables[i].hide(r.Closed, s.runs[len(s.runs)-1].Started)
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
	return cmp.Or(err, out.Flush())
}

// A source is one harvest of an archive.
type source struct {
	archive *archivestore.Archive
	request Request
	id      int64
	census  *census // nil until it is needed
	// allRuns are the archive's, and runs this harvest's.
	allRuns, runs []crawllog.Run
}

func choose(ctx context.Context, a *archivestore.Archive, r Request) (*source, error) {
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
	return s, nil
}

func outcome(run crawllog.Run) string {
	return cmp.Or(strings.ReplaceAll(run.Outcome, "\n", "; "), "running, or killed")
}
