package report

import "github.com/sheaf-archive/sheaf/loadtest/internal/results"

// ratios holds the comparisons that the run's rows allow.
func (r run) ratios() table {
	t := table{
		ID: "ratios", Title: "Ratios", Columns: []string{"Row", "Against", "Figure", "This", "That", "Ratio"},
		Note: "Times vary between machines and between runs. These ratios vary much less.",
	}
	for _, c := range []struct {
		row, against, figure string
		load                 int
		measure              results.Measure
	}{
		{results.Bare, results.Static, "seconds", results.Idle, results.HarvestSeconds},
		{results.All, r.crawl().Name, "seconds", results.Idle, results.HarvestSeconds},
		{results.Cached, r.crawl().Name, "seconds", results.Idle, results.HarvestSeconds},
		{results.Cached, results.All, "seconds", results.Idle, results.HarvestSeconds},
		{results.Harvest, results.WgetWARC, "seconds", results.Idle, results.HarvestSeconds},
		{results.All, results.Baseline, "visitors' p99 at half load, ms", results.HalfLoad, results.P99},
		{results.Baseline, results.PlainCaddy, "CPU for a request at half load, µs", results.HalfLoad, func(s results.Sample) float64 { return results.CPUPerRequest(s) * 1e6 }},
	} {
		for _, row := range r.Named(c.row) {
			other := keyOf(c.against)
			if c.against == results.All {
				other.Budget = row.Budget
			}
			this, that := r.Cell(row.Key, c.load).Estimate(c.measure), r.Cell(other, c.load).Estimate(c.measure)
			if this.Mean > 0 && that.Mean > 0 {
				t.Lines = append(t.Lines, r.lineFor(row, c.against, c.figure, interval(this), interval(that), ratio(this, that)))
			}
		}
	}
	return t
}
