package report

import (
	"context"
	_ "embed"
	"html/template"
	"io"
	"slices"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
)

const (
	// More rows would only slow a browser. The other formats have them all.
	pageRows  = 1000
	chartBars = 12
)

//go:embed page.html
var pageTemplate string

type page struct {
	Run      crawllog.Run
	Sections []section
}

type section struct {
	table
	Single bool
	Rows   [][]cell
	// More says that rows were left off.
	More bool
	// Bars are the chart of the column Measure.
	Bars    []bar
	Measure string
}

type bar struct {
	Label, Value cell
	Percent      float64
}

func writeHTML(ctx context.Context, w io.Writer, s *source, tables []table) error {
	p := page{Run: s.runs[0]}
	for _, t := range tables {
		section := section{table: t, Single: t.single}
		for row, err := range t.rows(ctx) {
			if err != nil {
				return err
			}
			if section.More = len(section.Rows) == pageRows; section.More {
				break
			}
			section.Rows = append(section.Rows, row)
		}
		section.chart()
		p.Sections = append(p.Sections, section)
	}
	parsed, err := template.New("").Funcs(template.FuncMap{"label": label}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return parsed.Execute(w, p)
}

func (s *section) chart() {
	if s.charted == 0 {
		return
	}
	largest := slices.SortedStableFunc(slices.Values(s.Rows), func(a, b []cell) int { return int(b[s.charted].number - a[s.charted].number) })
	for _, row := range largest[:min(len(largest), chartBars)] {
		if value := row[s.charted]; value.number > 0 {
			s.Bars = append(s.Bars, bar{row[0], value, max(0.5, 100*float64(value.number)/float64(largest[0][s.charted].number))})
		}
	}
	s.Measure = label(s.Columns[s.charted])
}
