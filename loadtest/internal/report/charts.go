package report

import (
	"fmt"
	"slices"

	"github.com/sheaf-archive/sheaf/loadtest/internal/results"
)

// Charts returns those for which the run has figures.
func Charts(measured *results.Results) []Chart {
	r := run{measured}
	charts := []Chart{r.paperChart(), r.pluginChart(), r.latencyChart(results.HalfLoad), r.latencyChart(results.FullLoad)}
	return slices.DeleteFunc(charts, func(c Chart) bool { return len(c.rows) == 0 })
}

func (r run) paperChart() Chart {
	c := Chart{
		Name: "harvest-times", Title: "A whole harvest's time, as a multiple of a crawl by " + r.crawl().Name,
		series: []string{"Sheaf", "the paper's mod_oai"}, unit: "×", logarithmic: true, reference: 1, referenceName: r.crawl().Name,
	}
	paper, crawl := paperRows(), r.idleTime(r.crawl())
	for _, row := range r.measured() {
		took := r.idleTime(row.Key)
		if then, found := paper[row.Paper]; found && took.N > 0 && crawl.N > 0 && row.Group != results.Crawls && row.Group != results.Processes {
			now, before := took.Mean/crawl.Mean, then.seconds[0]/paper["wget"].seconds[0]
			c.rows = append(c.rows, chartRow{label: r.label(row.Key), values: []float64{now, before}, text: number(now) + " against " + number(before)})
		}
	}
	return c
}

func (r run) pluginChart() Chart {
	c := Chart{Name: "plugin-cost", Title: "Time in each plugin alone, for one harvest without visitors", series: []string{"mean, with its 95% interval"}, unit: " s"}
	for _, row := range r.measured() {
		if spent := r.Cell(row.Key, results.Idle).Estimate(pluginSeconds); spent.N > 0 && row.Group == results.PluginAlone {
			c.rows = append(c.rows, chartRow{label: r.label(row.Key), values: []float64{spent.Mean}, margin: spent.Margin, text: interval(spent) + " s"})
		}
	}
	slices.SortStableFunc(c.rows, func(a, b chartRow) int { return slices.Compare(b.values, a.values) })
	return c
}

func (r run) latencyChart(load int) Chart {
	c := Chart{
		Name: fmt.Sprint("latency-", load), Title: fmt.Sprintf("Visitors' latency at %d%% load", load), series: []string{"p50", "p90", "p99"}, unit: " ms", logarithmic: true,
		reference: r.Cell(keyOf(results.Baseline), load).Estimate(results.P99).Mean, referenceName: "p99 with no harvest",
	}
	for _, row := range r.measured() {
		if cell := r.Cell(row.Key, load); cell.Estimate(p50).Mean > 0 {
			values := []float64{cell.Estimate(p50).Mean, cell.Estimate(p90).Mean, cell.Estimate(results.P99).Mean}
			c.rows = append(c.rows, chartRow{label: r.label(row.Key), values: values, text: visitorsP99(cell) + " ms"})
		}
	}
	return c
}
