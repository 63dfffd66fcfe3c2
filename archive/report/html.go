package report

import (
	"context"
	_ "embed"
	"html/template"
	"io"
	"iter"
	"math"
	"net/url"
	"slices"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

const (
	// More rows would only slow a browser, and a server holds its page in memory.
	pageRows   = 1000
	servedRows = 20_000
	chartBars  = 12
)

//go:embed page.html
var pageTemplate string

// A page reads each table while its template runs, so its size does not matter.
type page struct {
	Run    crawllog.Run
	State  crawllog.State
	Tables []table
	// Narrowed says which lines the lists have, unless they have all.
	Narrowed string
	// Files is nil for the reports of a harvest.
	Files *filesHeading

	source *source
	err    error
}

type filesHeading struct {
	Collection, PUID string
	// Place has the flags that name the same files.
	Place string
	// Undescribed is empty if all are described.
	Undescribed, Command string
}

type section struct {
	table
	Single bool
	// Head has the first rows, and Rows all that are shown.
	Head [][]cell
	Rows iter.Seq[[]cell]
	// More says that rows were left off after so many were Shown. Both are set once Rows has ended.
	Shown int
	More  bool
	// Bars are the chart of the column Measure.
	Bars    []bar
	Measure string
}

type bar struct {
	Label, Value cell
	Percent      float64
}

func writeHTML(ctx context.Context, w io.Writer, s *source, tables []table) error {
	p := &page{Run: s.runs[0], State: s.state, Tables: tables, Narrowed: s.request.narrowed(), source: s}
	if tables[0].ofFiles {
		if s.request.Name == Formats {
			if _, err := s.takeProfile(ctx); err != nil {
				return err
			}
		}
		p.Files = &filesHeading{Collection: s.request.Collection, PUID: s.request.PUID, Place: s.placeOfFiles()}
		p.Files.Undescribed, p.Files.Command = s.undescribedAdvice()
	}
	parsed, err := template.New("").Funcs(template.FuncMap{
		"label": label, "href": p.href, "hiddenRows": func() int { return s.hiddenRows },
		"sections": func() iter.Seq[*section] { return p.sections(ctx) },
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	if err := parsed.Execute(w, p); p.err == nil {
		return err
	}
	return p.err
}

func (p *page) sections(ctx context.Context) iter.Seq[*section] {
	return func(yield func(*section) bool) {
		for _, t := range p.Tables {
			next, stop := iter.Pull2(t.rows(ctx))
			section := p.read(t, next)
			goOn := p.err == nil && yield(section)
			stop()
			if !goOn {
				return
			}
		}
	}
}

// read takes the head of a table at once, for its chart.
func (p *page) read(t table, next func() ([]cell, error, bool)) *section {
	nextRow := func() []cell {
		row, err, _ := next()
		if err != nil {
			p.err = err
			return nil
		}
		return row
	}
	s := &section{table: t, Single: t.single}
	for len(s.Head) < pageRows {
		row := nextRow()
		if row == nil {
			break
		}
		s.Head = append(s.Head, row)
	}
	s.chart()
	limit := p.rowLimit(t)
	s.Rows = func(yield func([]cell) bool) {
		for _, row := range s.Head {
			if !yield(row) {
				return
			}
		}
		row := nextRow()
		for s.Shown = len(s.Head); s.Shown < limit && row != nil && yield(row); s.Shown++ {
			row = nextRow()
		}
		s.More = row != nil
	}
	return s
}

// rowLimit is none for a saved table that was asked for by name, or for the failures, to which the figures lead.
func (p *page) rowLimit(t table) int {
	isServed := p.source.request.Links != ""
	switch {
	case isServed && len(p.Tables) == 1:
		return servedRows
	case !isServed && (len(p.Tables) == 1 || t.Name == reportFailed):
		return math.MaxInt
	}
	return pageRows
}

// href returns "" if a cell leads nowhere that the reader can go.
func (p *page) href(c cell) string {
	to := c.link
	base := p.source.request.Links
	switch {
	case to.capture != nil && p.source.request.CaptureLink != nil:
		return p.source.request.CaptureLink(*to.capture)
	case to.report == "":
		return ""
	case base != "":
		query := url.Values{}
		if to.fate != "" {
			query.Set("fate", string(to.fate))
		}
		if to.host != "" {
			query.Set("host", to.host)
		}
		if to.puid != "" {
			query.Set("puid", to.puid)
		}
		if p.Files != nil && p.Files.Collection != "" {
			query.Set("collection", p.Files.Collection)
		}
		return (&url.URL{Path: base + to.report, RawQuery: query.Encode()}).String()
	case slices.ContainsFunc(p.Tables, func(t table) bool { return t.Name == to.report }):
		return "#" + to.report
	}
	return ""
}

func (s *section) chart() {
	if s.charted == 0 {
		return
	}
	largest := slices.SortedStableFunc(slices.Values(s.Head), func(a, b []cell) int { return int(b[s.charted].number - a[s.charted].number) })
	for _, row := range largest[:min(len(largest), chartBars)] {
		if value := row[s.charted]; value.number > 0 {
			s.Bars = append(s.Bars, bar{s.labelOf(row), value, max(0.5, 100*float64(value.number)/float64(largest[0][s.charted].number))})
		}
	}
	s.Measure = label(s.Columns[s.charted])
}

func (s *section) labelOf(row []cell) cell {
	if s.barLabel != nil {
		return s.barLabel(row)
	}
	return row[0]
}
