package report

import (
	"fmt"

	"github.com/sheaf-archive/sheaf/loadtest/internal/results"
)

// A table's first column names its lines.
type table struct {
	ID, Title, Note string
	// Spans are headings over several columns.
	Spans   []span
	Columns []string
	Lines   []line
}

type span struct {
	Title   string
	Columns int
}

type line struct {
	Cells []string
	About string
	// Failure takes the place of the cells after the first.
	Failure string
}

func (r run) lineFor(row results.Row, cells ...string) line {
	return line{Cells: append([]string{r.label(row.Key)}, cells...), About: row.About, Failure: r.Failure(row.Key)}
}

func responseBytes(s results.Sample) float64 { return float64(s.ResponseBytes) }

func (r run) tableThree() table {
	t := table{
		ID: "table3", Title: "Harvest times, beside the paper's Table 3",
		Note: "Seconds for a whole harvest, by the visitors' load. The paper's server of 2008 had 90 requests a second at full load, " +
			"so the fair comparison is the time as a multiple of each one's own crawl, without visitors.",
		Spans:   []span{{"", 1}, {"This run", 5}, {"The paper", 6}},
		Columns: []string{"Row", "0%", "50%", "100%", "Size", "× " + r.crawl().Name, "Row", "0%", "50%", "100%", "Size", "× wget"},
	}
	if r.Site.Path != "" {
		t.Note += " The paper's figures are for its own site, not for this one."
	}
	paper := paperRows()
	for _, row := range r.measured() {
		if row.Group == results.NoHarvest {
			continue
		}
		var cells []string
		for _, load := range results.Loads() {
			cells = append(cells, interval(r.Cell(row.Key, load).Estimate(results.HarvestSeconds)))
		}
		cells = append(cells, size(r.Cell(row.Key, results.Idle).Estimate(responseBytes).Mean), ratio(r.idleTime(row.Key), r.idleTime(r.crawl())), row.Paper)
		if then, found := paper[row.Paper]; found {
			cells = append(cells, number(then.seconds[0]), number(then.seconds[1]), number(then.seconds[2]), size(float64(then.bytes)), number(then.seconds[0]/paper["wget"].seconds[0]))
		} else {
			cells = append(cells, make([]string, 5)...)
		}
		t.Lines = append(t.Lines, r.lineFor(row, cells...))
	}
	return t
}

func pluginSeconds(s results.Sample) (total float64) {
	for _, p := range s.Plugins {
		total += p.Seconds
	}
	return total
}

func (r run) underLoad(load int) table {
	t := table{
		ID: fmt.Sprint("load", load), Title: "Without visitors",
		Spans: []span{{"", 1}, {"Harvest", 2}, {"Server", 3}}, Columns: []string{"Row", "Seconds", "In plugins", "Cores", "CPU s/harvest", "Peak memory"},
	}
	if load != results.Idle {
		t.Title = fmt.Sprintf("At %d%% load: %s requests a second", load, fixed(float64(r.Capacity.Rate*load/100), 0))
		t.Spans = []span{{"", 1}, {"Harvest", 2}, {"Server", 2}, {"Visitors", 6}}
		t.Columns = []string{"Row", "Seconds", "In plugins", "Cores", "Peak memory", "Served/s", "Errors", "p50 ms", "p90 ms", "p99 ms", "Within 16 ms"}
	}
	for _, row := range r.measured() {
		if cell := r.Cell(row.Key, load); len(cell) > 0 || r.Failure(row.Key) != "" {
			t.Lines = append(t.Lines, r.lineFor(row, cellsUnder(load, cell)...))
		}
	}
	return t
}

func cellsUnder(load int, cell results.Cell) []string {
	ifAny := func(format func(results.Estimate) string, measure results.Measure) string {
		if e := cell.Estimate(measure); e.Mean > 0 {
			return format(e)
		}
		return unknown
	}
	var peak int64
	failed := 0
	for _, s := range cell {
		peak, failed = max(peak, s.PeakBytes), failed+s.Visits.Errors
	}
	cells := []string{
		ifAny(interval, results.HarvestSeconds), ifAny(mean, pluginSeconds),
		ifAny(mean, func(s results.Sample) float64 { return s.CPUSeconds / s.WindowSeconds }),
	}
	if load == results.Idle {
		return append(cells, ifAny(interval, func(s results.Sample) float64 { return s.CPUSeconds / float64(s.Harvests) }), size(float64(peak)))
	}
	return append(cells, size(float64(peak)),
		mean(cell.Estimate(func(s results.Sample) float64 { return s.Visits.Throughput })), fmt.Sprint(failed),
		interval(cell.Estimate(p50)), interval(cell.Estimate(p90)), visitorsP99(cell),
		fixed(100*cell.Estimate(func(s results.Sample) float64 { return s.Visits.Prompt }).Mean, 1)+"%")
}

func p50(s results.Sample) float64 { return s.Visits.P50 }
func p90(s results.Sample) float64 { return s.Visits.P90 }

func visitorsP99(cell results.Cell) string {
	if cell.GeneratorLimited() {
		return "† " + interval(cell.Estimate(results.P99))
	}
	return interval(cell.Estimate(results.P99))
}

// pluginTimes has a line for each plugin that was run alone or among all.
func (r run) pluginTimes() table {
	t := table{
		ID: "plugins", Title: "Time in each plugin", Columns: []string{"Plugin", "Files", "Failures", "Seconds alone", "Seconds among all"},
		Note: "For one harvest without visitors. Work that plugins share is done once but counted for each, so their times can add up to more than the harvest's.",
	}
	for _, row := range r.measured() {
		if row.Group != results.PluginAlone && row.Group != results.Processes || len(row.Plugins) != 1 {
			continue
		}
		part := func(s results.Sample) results.PluginTime { p, _ := s.Plugin(row.Plugins[0]); return p }
		seconds := func(s results.Sample) float64 { return part(s).Seconds }
		alone, all := r.Cell(row.Key, results.Idle), results.Key{Name: results.All, Budget: row.Budget}
		if row.Group == results.Processes {
			all.Name = results.AllProcesses
		}
		t.Lines = append(t.Lines, r.lineFor(row,
			fixed(alone.Estimate(func(s results.Sample) float64 { return part(s).Runs }).Mean, 0),
			fixed(alone.Estimate(func(s results.Sample) float64 { return part(s).Failures }).Mean, 0),
			interval(alone.Estimate(seconds)), interval(r.Cell(all, results.Idle).Estimate(seconds))))
	}
	return t
}
