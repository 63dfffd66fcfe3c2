package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/sheaf-archive/sheaf/internal/cli/printable"
	"github.com/sheaf-archive/sheaf/loadtest/internal/results"
)

// WriteText sums a run up for a terminal.
func WriteText(to io.Writer, measured *results.Results, reportPath string) error {
	r, w := run{measured}, bufio.NewWriter(to)
	times := table{Columns: []string{"Row", "0% s", "50% s", "100% s", "Size", "p99 ms at 50%", "p99 ms at 100%"}}
	for _, row := range r.measured() {
		cells := []string{unknown, unknown, unknown}
		for i, load := range results.Loads() {
			if row.Group != results.NoHarvest {
				cells[i] = interval(r.Cell(row.Key, load).Estimate(results.HarvestSeconds))
			}
		}
		times.Lines = append(times.Lines, r.lineFor(row, append(cells, size(r.Cell(row.Key, results.Idle).Estimate(responseBytes).Mean),
			visitorsP99(r.Cell(row.Key, results.HalfLoad)), visitorsP99(r.Cell(row.Key, results.FullLoad)))...))
	}
	times.writeText(w)
	r.ratios().writeText(w)
	v := r.verdict()
	lines := slices.Concat(r.warnings(), []string{v.Headline}, v.Reasons)
	if len(v.Plugins) > 0 {
		lines = append(lines, fmt.Sprintf("Recommended: budget %d, plugins %s", max(v.Budget, 1), strings.Join(v.Plugins, ",")))
	}
	writeLines(w, append(lines, "The report is "+reportPath)...)
	return w.Flush()
}

func writeLines(w *bufio.Writer, lines ...string) {
	for _, line := range lines {
		fmt.Fprintln(w, printable.Line(line))
	}
}

func (t table) writeText(w *bufio.Writer) {
	if len(t.Lines) == 0 {
		return
	}
	aligned := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(aligned, strings.Join(t.Columns, "\t"))
	for _, l := range t.Lines {
		cells := make([]string, len(l.Cells))
		for i, cell := range l.Cells {
			if l.Failure == "" || i == 0 {
				cells[i] = printable.Line(cell)
			} else if i == 1 {
				cells[i] = "failed"
			}
		}
		fmt.Fprintln(aligned, strings.Join(cells, "\t"))
	}
	_ = aligned.Flush() // w keeps the error
	fmt.Fprintln(w)
}
