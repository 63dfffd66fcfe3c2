package report

import (
	_ "embed"
	"html/template"
	"io"
	"math"
	"slices"
	"strconv"

	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

//go:embed chart.svg.tmpl
var chartTemplate string

// A Chart has bars from zero, or dots if its axis is logarithmic.
type Chart struct {
	Name, Title string

	series        []string
	rows          []chartRow
	unit          string
	logarithmic   bool
	reference     float64 // 0 for none
	referenceName string
}

type chartRow struct {
	label, text string
	values      []float64 // one for each series
	margin      float64
}

// In the drawing's units.
const (
	plotLeft, plotWidth = 200, 470
	plotTop, rowHeight  = 64, 21
)

// A drawing is a chart with everything in its place.
type drawing struct {
	Title          string
	Bottom, Height int
	Legend, Ticks  []mark
	Reference      *mark
	Rows           []drawnRow
}

type mark struct {
	X    int
	Text string
}

type drawnRow struct {
	Y           int
	Label, Text string
	Dots        []int
	// From and To are the ends of the line through the dots, or of a bar's interval.
	From, To, BarWidth int
}

// axis returns round values that enclose all of the chart's.
func (c Chart) axis() (ticks []float64) {
	low, high := math.Inf(1), c.reference
	if c.reference > 0 {
		low = c.reference
	}
	for _, row := range c.rows {
		low, high = min(low, slices.Min(row.values)), max(high, slices.Max(row.values)+row.margin)
	}
	if c.logarithmic {
		for power := int(math.Floor(math.Log10(low))); len(ticks) < 2 || ticks[len(ticks)-1] < high; power++ {
			ticks = append(ticks, math.Pow10(power))
		}
		return ticks
	}
	step := math.Pow10(int(math.Floor(math.Log10(max(high, 1e-3)))))
	if high < 3*step {
		step /= 2
	}
	for len(ticks) < 2 || ticks[len(ticks)-1] < high {
		ticks = append(ticks, step*float64(len(ticks)))
	}
	return ticks
}

func (c Chart) draw() drawing {
	ticks := c.axis()
	low, high := ticks[0], ticks[len(ticks)-1]
	x := func(value float64) int {
		if c.logarithmic {
			return plotLeft + int(math.Round(plotWidth*math.Log(value/low)/math.Log(high/low)))
		}
		return plotLeft + int(math.Round(plotWidth*max(value, 0)/high))
	}
	d := drawing{Title: c.Title, Bottom: plotTop + rowHeight*len(c.rows) - rowHeight/2}
	d.Height = d.Bottom + 28
	for _, tick := range ticks {
		d.Ticks = append(d.Ticks, mark{x(tick), strconv.FormatFloat(tick, 'g', 6, 64) + c.unit})
	}
	for i, name := range c.series {
		d.Legend = append(d.Legend, mark{20 + 70*i, name})
	}
	if c.reference > 0 {
		d.Reference = &mark{x(c.reference), c.referenceName}
	}
	for i, row := range c.rows {
		drawn := drawnRow{Y: plotTop + rowHeight*i, Label: printable.Line(row.label), Text: row.text, From: x(slices.Min(row.values) - row.margin), To: x(slices.Max(row.values) + row.margin)}
		for _, value := range row.values {
			if c.logarithmic {
				drawn.Dots = append(drawn.Dots, x(value))
			} else {
				drawn.BarWidth = max(1, x(value)-plotLeft)
			}
		}
		d.Rows = append(d.Rows, drawn)
	}
	return d
}

// WriteSVG writes the chart as a file of its own.
func (c Chart) WriteSVG(w io.Writer) error {
	parsed, err := template.New("").Parse(chartTemplate)
	if err != nil {
		return err
	}
	return parsed.ExecuteTemplate(w, "chart", c.draw())
}
