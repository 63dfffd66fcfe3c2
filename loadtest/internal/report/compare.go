package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/sheaf-archive/sheaf/loadtest/internal/results"
)

// WriteComparison sets two runs side by side, as text.
func WriteComparison(to io.Writer, resultsA, resultsB *results.Results) error {
	a, b, w := run{resultsA}, run{resultsB}, bufio.NewWriter(to)
	for i, r := range []run{a, b} {
		writeLines(w, fmt.Sprintf("%c: %s, %s, seed %d, full load %d requests a second", 'A'+i, r.Started.Format(time.RFC3339), r.Site, r.Seed, r.Capacity.Rate),
			"   "+r.Machine.String(), "   "+r.VersionList())
	}
	fmt.Fprintln(w)
	t := table{Columns: []string{"Row", "Load", "A s", "B s", "B/A", "A p99 ms", "B p99 ms", "B/A"}}
	var notes []string
	paired := map[results.Key]bool{}
	for _, row := range a.measured() {
		other, found := counterpart(a, b, row.Key)
		if !found {
			notes = append(notes, "Only in A: "+row.String())
			continue
		}
		label := a.label(row.Key)
		if paired[other] = true; other != row.Key {
			label = fmt.Sprintf("%s (budgets %d, %d)", row.Name, row.Budget, other.Budget)
		}
		for _, load := range results.Loads() {
			if inA, inB := a.Cell(row.Key, load), b.Cell(other, load); len(inA)+len(inB) > 0 {
				t.Lines = append(t.Lines, line{Cells: slices.Concat([]string{label, fmt.Sprint(load, "%")}, beside(inA, inB, results.HarvestSeconds), beside(inA, inB, results.P99))})
			}
		}
	}
	for _, row := range b.measured() {
		if !paired[row.Key] {
			notes = append(notes, "Only in B: "+row.String())
		}
	}
	t.writeText(w)
	writeLines(w, "* marks a difference by Welch's t-test at 95%, which needs at least two repeats in each run.")
	if a.Machine != b.Machine || a.Site != b.Site || a.Capacity.Rate != b.Capacity.Rate {
		notes = append(notes, "The runs differ in machine, site or full load. Give --rate to hold the load fixed.")
	}
	for i, r := range []run{a, b} {
		for _, warning := range r.warnings() {
			notes = append(notes, fmt.Sprintf("%c: %s", 'A'+i, warning))
		}
	}
	writeLines(w, notes...)
	return w.Flush()
}

// counterpart pairs rows of different budgets only if each run has just one.
func counterpart(a, b run, key results.Key) (results.Key, bool) {
	for _, row := range b.measured() {
		if row.Key == key || row.Name == key.Name && len(a.Named(key.Name)) == 1 && len(b.Named(key.Name)) == 1 {
			return row.Key, true
		}
	}
	return key, false
}

func beside(a, b results.Cell, measure results.Measure) []string {
	inA, inB := a.Estimate(measure), b.Estimate(measure)
	if inA.Mean == 0 && inB.Mean == 0 {
		return []string{unknown, unknown, unknown}
	}
	change := ratio(inB, inA)
	if a.Differs(b, measure) {
		change += " *"
	}
	return []string{interval(inA), interval(inB), change}
}
