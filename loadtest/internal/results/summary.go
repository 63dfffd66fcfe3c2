package results

import (
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"
)

const confidence = 0.95

// A Cell is the samples of one row under one load.
type Cell []Sample

// Cell returns nothing for a row that failed under any load.
func (r *Results) Cell(key Key, load int) (cell Cell) {
	if r.Failure(key) != "" {
		return nil
	}
	for _, s := range r.Samples {
		if s.Key == key && s.Load == load {
			cell = append(cell, s)
		}
	}
	return cell
}

// Failure returns why a row failed, if it did.
func (r *Results) Failure(key Key) string {
	for _, s := range r.Samples {
		if s.Key == key && s.Failure != "" {
			return s.Failure
		}
	}
	return ""
}

// Named returns a row under each of its budgets.
func (r *Results) Named(name string) []Row {
	return slices.DeleteFunc(slices.Clone(r.Rows), func(row Row) bool { return row.Name != name })
}

// Plugin returns a plugin's part, and whether it ran.
func (s Sample) Plugin(name string) (PluginTime, bool) {
	for _, p := range s.Plugins {
		if p.Name == name {
			return p, true
		}
	}
	return PluginTime{}, false
}

// A Measure reads one figure from a sample.
type Measure func(Sample) float64

// HarvestSeconds is a Measure.
func HarvestSeconds(s Sample) float64 { return s.HarvestSeconds }

// P99 is a Measure.
func P99(s Sample) float64 { return s.Visits.P99 }

// CPUPerRequest is a Measure for rows without a harvest.
func CPUPerRequest(s Sample) float64 { return s.CPUSeconds / float64(max(s.Visits.Requests, 1)) }

// An Estimate is a mean of N samples. Margin is half of its 95% confidence
// interval by Student's t, and 0 for a single sample.
type Estimate struct {
	Mean, Margin float64
	N            int
}

func (c Cell) values(measure Measure) (values []float64) {
	for _, s := range c {
		values = append(values, measure(s))
	}
	return values
}

// Estimate sums up one figure.
func (c Cell) Estimate(measure Measure) Estimate {
	if len(c) == 0 {
		return Estimate{}
	}
	mean, _, high := stats.MeanCI(c.values(measure), confidence)
	if math.IsInf(high, 0) {
		high = mean
	}
	return Estimate{Mean: mean, Margin: high - mean, N: len(c)}
}

// Differs reports whether Welch's test tells two cells apart.
func (c Cell) Differs(other Cell, measure Measure) bool {
	test, err := stats.TwoSampleWelchTTest(stats.Sample{Xs: c.values(measure)}, stats.Sample{Xs: other.values(measure)}, stats.LocationDiffers)
	return err == nil && test.P < 1-confidence
}

// GeneratorLimited reports whether the generator was the limit in any sample.
func (c Cell) GeneratorLimited() bool {
	return slices.ContainsFunc(c, func(s Sample) bool { return s.Visits.GeneratorLimited })
}
