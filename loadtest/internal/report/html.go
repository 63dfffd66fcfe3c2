package report

import (
	_ "embed"
	"html/template"
	"io"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/loadtest/internal/results"
)

//go:embed page.html
var pageTemplate string

type page struct {
	*results.Results
	Took     time.Duration
	Warnings []string
	Verdict  verdict
	Sections []section
}

// A section has a table, a chart or both.
type section struct {
	table
	Chart *drawing
}

// WriteHTML writes a page that needs no other file, and runs no script.
func WriteHTML(w io.Writer, measured *results.Results) error {
	r := run{measured}
	chart := func(c Chart) *drawing {
		if len(c.rows) == 0 {
			return nil
		}
		return new(c.draw())
	}
	p := page{Results: measured, Took: time.Duration(r.Seconds) * time.Second, Warnings: r.warnings(), Verdict: r.verdict(), Sections: []section{
		{r.tableThree(), chart(r.paperChart())},
		{r.ratios(), nil},
		{r.pluginTimes(), chart(r.pluginChart())},
		{r.underLoad(results.Idle), nil},
		{r.underLoad(results.HalfLoad), chart(r.latencyChart(results.HalfLoad))},
		{r.underLoad(results.FullLoad), chart(r.latencyChart(results.FullLoad))},
	}}
	p.Sections = slices.DeleteFunc(p.Sections, func(s section) bool { return len(s.Lines) == 0 })
	parsed, err := template.New("").Parse(pageTemplate + chartTemplate)
	if err != nil {
		return err
	}
	return parsed.Execute(w, p)
}
