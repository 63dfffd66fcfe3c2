// Package report presents the results of a load test: as a page with charts and
// a verdict, as text, and beside another run's.
package report

import (
	"fmt"
	"slices"

	"github.com/sheaf-archive/sheaf/loadtest/internal/results"
)

// run adds to results the look-ups that every view needs.
type run struct{ *results.Results }

func (r run) idleTime(key results.Key) results.Estimate {
	return r.Cell(key, results.Idle).Estimate(results.HarvestSeconds)
}

func (r run) p99(key results.Key, load int) results.Estimate {
	return r.Cell(key, load).Estimate(results.P99)
}

func keyOf(name string) results.Key { return results.Key{Name: name} }

// crawl returns the row that stands for the paper's wget.
func (r run) crawl() results.Key {
	if r.idleTime(keyOf(results.Wget)).N > 0 {
		return keyOf(results.Wget)
	}
	return keyOf(results.Crawl)
}

// measured returns the rows that have samples, failed ones too.
func (r run) measured() []results.Row {
	return slices.DeleteFunc(slices.Clone(r.Rows), func(row results.Row) bool {
		return !slices.ContainsFunc(r.Samples, func(s results.Sample) bool { return s.Key == row.Key })
	})
}

// label names the budget only if there were several.
func (r run) label(key results.Key) string {
	if len(r.Named(key.Name)) > 1 {
		return key.String()
	}
	return key.Name
}

// warnings are what a reader must know before trusting any figure.
func (r run) warnings() (warnings []string) {
	if r.Stopped != "" {
		warnings = append(warnings, fmt.Sprintf("Not every row was run, or not as often as planned (%d of %d have samples): %s.", len(r.measured()), len(r.Rows), r.Stopped))
	}
	failing := map[string]bool{}
	for _, row := range r.Rows {
		if failure := r.Failure(row.Key); failure != "" {
			warnings = append(warnings, fmt.Sprintf("The row %s failed, and has no figures: %s.", r.label(row.Key), failure))
		}
	}
	limited := map[int]int{}
	for _, s := range r.Samples {
		if s.Visits.GeneratorLimited {
			limited[s.Load]++
		}
		for _, p := range s.Plugins {
			if p.Failures > 0 && s.Failure == "" && !failing[p.Name] {
				failing[p.Name] = true
				warnings = append(warnings, fmt.Sprintf("The plugin %s failed on %.0f of %.0f files in the row %s at %d%% load.", p.Name, p.Failures, p.Runs, r.label(s.Key), s.Load))
			}
		}
	}
	if len(limited) > 0 {
		warnings = append(warnings, fmt.Sprintf("The load generator, which shares the machine, was the limit in %d samples at half load and %d at full load. "+
			"Visitors' figures marked † include its delay.", limited[results.HalfLoad], limited[results.FullLoad]))
	}
	if slices.ContainsFunc(r.Samples, func(s results.Sample) bool { return s.Visits.Requests > 0 && s.Visits.Requests < 100 }) {
		warnings = append(warnings, "Some samples had fewer than 100 requests, so their p99 is just the slowest one. Use a higher --rate.")
	}
	if r.Repeat == 1 {
		warnings = append(warnings, "Each row was run once, so there are no confidence intervals. Use --repeat.")
	}
	return warnings
}
