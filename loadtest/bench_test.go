package loadtest

import (
	"io"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sheaf-archive/sheaf/internal/testkit"
	"github.com/sheaf-archive/sheaf/loadtest/internal/results"
)

func planBenchmark(b *testing.B, o Options) *experiment {
	b.Helper()
	o.Out = filepath.Join(b.TempDir(), "out")
	o.Program = testkit.BuildSheaf(b)
	o.Seed = 1
	e, err := plan(o)
	testkit.Must(b, err)
	return e
}

// median is less moved than a mean by a round in which the machine stalled.
func median(b *testing.B, r *results.Results, row string, load int, measure results.Measure) float64 {
	b.Helper()
	var values []float64
	for _, sample := range r.Samples {
		if sample.Name == row && sample.Load == load {
			values = append(values, measure(sample))
		}
	}
	if len(values) == 0 {
		b.Fatalf("the row %s has no sample at %d%% load", row, load)
	}
	slices.Sort(values)
	return values[len(values)/2]
}

func BenchmarkThePapersHarvests(b *testing.B) {
	rows := []string{results.Static, results.Bare, results.Wget, results.All, results.Cached, results.WgetWARC, results.Harvest}
	e := planBenchmark(b, Options{Rows: rows, Budgets: []int{2}, Rate: 20, Repeat: 7})
	// These figures are without visitors.
	e.rows = slices.DeleteFunc(e.rows, func(r row) bool { return r.Group == results.NoHarvest })
	for i := range e.rows {
		e.rows[i].idleOnly = true
	}
	testkit.Must(b, e.runAndReport(b.Context(), io.Discard))

	seconds := map[string]float64{}
	for _, row := range rows {
		seconds[row] = median(b, e.results, row, results.Idle, results.HarvestSeconds)
		b.ReportMetric(seconds[row], row+"-s")
	}
	for _, pair := range [][2]string{
		{results.Bare, results.Static}, {results.All, results.Wget}, {results.Cached, results.Wget}, {results.WgetWARC, results.Harvest},
	} {
		b.ReportMetric(seconds[pair[0]]/seconds[pair[1]], pair[0]+"/"+pair[1])
	}
}

func BenchmarkThePapersVisitors(b *testing.B) {
	e := planBenchmark(b, Options{Rows: []string{results.All}, Repeat: 5})
	testkit.Must(b, e.runAndReport(b.Context(), io.Discard))

	b.ReportMetric(float64(e.results.Capacity.Rate), "full-requests/s")
	for name, load := range map[string]int{"half": results.HalfLoad, "full": results.FullLoad} {
		during := median(b, e.results, results.All, load, results.P99)
		without := median(b, e.results, results.Baseline, load, results.P99)
		b.ReportMetric(during, name+"-harvest-ms")
		b.ReportMetric(without, name+"-baseline-ms")
		b.ReportMetric(during/without, name+"-harvest/baseline")
		b.ReportMetric(median(b, e.results, results.All, load, results.HarvestSeconds), name+"-harvest-s")
	}
}
