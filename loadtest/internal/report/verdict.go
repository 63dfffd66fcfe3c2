package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/loadtest/internal/results"
)

// Visitors are spared if their p99 grows by no more than one of these.
const (
	toleratedFactor = 1.5
	toleratedMS     = 5
)

type verdict struct {
	// Tone is good, bad, or empty if it is neither.
	Tone     string
	Headline string
	Reasons  []string
	// Plugins and Budget are the recommendation, if Plugins is not empty.
	Plugins []string
	Budget  int
}

func (r run) toleratedP99(load int) float64 {
	alone := r.p99(keyOf(results.Baseline), load).Mean
	return max(alone*toleratedFactor, alone+toleratedMS)
}

func (r run) failedVisits(key results.Key, load int) (failed int) {
	for _, s := range r.Cell(key, load) {
		failed += s.Visits.Errors
	}
	return failed
}

// sparesVisitors judges by half load, since a server at its capacity may fail without a harvest too.
func (r run) sparesVisitors(row results.Row) bool {
	p99 := r.p99(row.Key, results.HalfLoad)
	return p99.N > 0 && p99.Mean <= r.toleratedP99(results.HalfLoad) && r.failedVisits(row.Key, results.HalfLoad) == 0
}

// harmAtCapacity is empty if there was none.
func (r run) harmAtCapacity(row results.Row) string {
	const load = results.FullLoad
	p99, alone := r.p99(row.Key, load), r.p99(keyOf(results.Baseline), load)
	failed, failedAlone := r.failedVisits(row.Key, load), r.failedVisits(keyOf(results.Baseline), load)
	if alone.N == 0 || p99.Mean <= r.toleratedP99(load) && failed <= failedAlone {
		return ""
	}
	return fmt.Sprintf("At %s requests a second, the visitors' p99 latency is %s ms and %d fail, against %s ms and %d with no harvest. If your site is ever that busy, ask archives to come at a quiet hour.",
		fixed(float64(r.Capacity.Rate), 0), mean(p99), failed, mean(alone), failedAlone)
}

// candidates are the rows of whole, uncached harvests by value, richest and then fastest first.
func (r run) candidates() []results.Row {
	rows := slices.DeleteFunc(r.measured(), func(row results.Row) bool {
		unvisited := r.p99(row.Key, results.HalfLoad).N == 0 && r.Failure(row.Key) == ""
		return unvisited || row.Group != results.PluginAlone && !slices.Contains([]string{results.All, results.AllButPronom, results.Default, results.Bare}, row.Name)
	})
	slices.SortStableFunc(rows, func(a, b results.Row) int {
		return cmp.Or(r.richness(b)-r.richness(a), cmp.Compare(r.idleTime(a.Key).Mean, r.idleTime(b.Key).Mean))
	})
	return rows
}

// richness puts the set that was asked about first, even if the default one is larger.
func (r run) richness(row results.Row) int {
	if row.Name == results.All {
		return len(row.Plugins) + len(r.Rows)
	}
	return len(row.Plugins)
}

func (r run) verdict() verdict {
	candidates := r.candidates()
	if r.p99(keyOf(results.Baseline), results.HalfLoad).N == 0 || len(candidates) == 0 {
		return verdict{Headline: "There is no verdict.", Reasons: []string{"A verdict needs the baseline and a row with a whole CRATE harvest, such as all."}}
	}
	richest := candidates[0]
	i := slices.IndexFunc(candidates, r.sparesVisitors)
	if i < 0 {
		return verdict{Tone: "bad", Headline: "Every configuration that was tried slowed visitors down.", Budget: 1, Plugins: []string{"none"}, Reasons: []string{
			r.effectOf(richest), "Start without plugins, and test again with your real peak traffic as --rate.",
		}}
	}
	best := candidates[i]
	v := verdict{Tone: "good", Headline: "Visitors will hardly notice a harvest.", Plugins: best.Plugins, Budget: best.Budget, Reasons: []string{r.effectOf(best)}}
	if len(best.Plugins) == 0 {
		v.Plugins = []string{"none"}
	}
	if harm := r.harmAtCapacity(best); harm != "" {
		v.Tone, v.Headline, v.Reasons = "", "A harvest slows visitors down at full load, but not at half load.", append(v.Reasons, harm)
	}
	if r.richness(best) < r.richness(richest) {
		v.Tone, v.Headline = "bad", "Use fewer plugins than were tried."
		v.Reasons = append(v.Reasons, r.effectOf(richest))
		v.Reasons = append(v.Reasons, r.harmlessAlone(candidates, best)...)
	}
	cached := results.Key{Name: results.Cached, Budget: best.Budget}
	if best.Name == results.All && r.idleTime(cached).N > 0 {
		v.Reasons = append(v.Reasons, fmt.Sprintf("With the cache, which is on by default, later harvests take %s s.", mean(r.idleTime(cached))))
	}
	return v
}

func (r run) effectOf(row results.Row) string {
	with := "With " + strings.TrimPrefix(row.About, "ListRecords in oai_crate, ")
	if row.Budget > 0 {
		with += fmt.Sprintf(" and budget %d", row.Budget)
	}
	if r.Failure(row.Key) != "" {
		return with + ", the harvest failed."
	}
	const load = results.HalfLoad
	return fmt.Sprintf("%s, a whole harvest takes %s s, or %s s while visitors send %s requests a second. Their p99 latency is then %s ms, against %s ms with no harvest (up to %s ms is tolerated), and %d fail.",
		with, mean(r.idleTime(row.Key)), mean(r.Cell(row.Key, load).Estimate(results.HarvestSeconds)), fixed(float64(r.Capacity.Rate/2), 0),
		mean(r.p99(row.Key, load)), mean(r.p99(keyOf(results.Baseline), load)), number(r.toleratedP99(load)), r.failedVisits(row.Key, load))
}

func (r run) harmlessAlone(candidates []results.Row, best results.Row) []string {
	var names []string
	for _, row := range candidates {
		if row.Group == results.PluginAlone && r.sparesVisitors(row) && !slices.Contains(slices.Concat(names, best.Plugins), row.Plugins[0]) {
			names = append(names, row.Plugins[0])
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{"None of these slowed visitors down when it ran alone, so try adding them with --config: " + strings.Join(names, ", ") + "."}
}
