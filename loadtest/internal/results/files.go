package results

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

// The files in a run's folder.
const (
	JSONFile = "results.json"
	CSVFile  = "results.csv"
)

// WriteJSON writes everything.
func (r *Results) WriteJSON(w io.Writer) error {
	r.Format = formatVersion
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", " ")
	return encoder.Encode(r)
}

// Read takes a run's folder or its JSON file.
func Read(path string) (*Results, error) {
	const advice = "name the --out folder of a run, or its " + JSONFile
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, JSONFile)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("%w; %s", err, advice)
	}
	var r Results
	switch err := json.Unmarshal([]byte(strings.TrimPrefix(string(content), "\uFEFF")), &r); {
	case r.Format > formatVersion:
		return nil, fmt.Errorf("%s has format %d, and this Sheaf reads format %d; upgrade Sheaf", path, r.Format, formatVersion)
	case err != nil:
		return nil, fmt.Errorf("%s is not the results of a load test (%w); %s", path, err, advice)
	case r.Format == 0:
		return nil, fmt.Errorf("%s is not the results of a load test; %s", path, advice)
	}
	return &r, nil
}

type column struct{ name, value string }

// WriteCSV writes a line for each sample. Each repeats the circumstances, so
// that the lines of several runs can be pooled.
func (r *Results) WriteCSV(w io.Writer) error {
	var plugins []string
	for _, row := range r.Rows {
		plugins = append(plugins, row.Plugins...)
	}
	slices.Sort(plugins)
	plugins = slices.Compact(plugins)

	var header []string
	for _, c := range r.columns(Sample{}, plugins) {
		header = append(header, printable.Cell(c.name))
	}
	lines := [][]string{header}
	for _, s := range r.Samples {
		var line []string
		for _, c := range r.columns(s, plugins) {
			line = append(line, printable.Cell(c.value))
		}
		lines = append(lines, line)
	}
	return csv.NewWriter(w).WriteAll(lines)
}

func (r *Results) columns(s Sample, plugins []string) []column {
	decimal := func(f float64) string { return strconv.FormatFloat(f, 'f', 6, 64) }
	v := s.Visits
	columns := []column{
		{"row", s.Name}, {"budget", fmt.Sprint(s.Budget)}, {"load_percent", fmt.Sprint(s.Load)}, {"round", fmt.Sprint(s.Round)}, {"failure", s.Failure},
		{"window_seconds", decimal(s.WindowSeconds)}, {"harvests", fmt.Sprint(s.Harvests)}, {"harvest_seconds", decimal(s.HarvestSeconds)},
		{"response_bytes", fmt.Sprint(s.ResponseBytes)}, {"items", fmt.Sprint(s.Items)},
		{"server_cpu_seconds", decimal(s.CPUSeconds)}, {"server_peak_bytes", fmt.Sprint(s.PeakBytes)},
		{"offered_per_second", fmt.Sprint(v.Offered)}, {"served_per_second", decimal(v.Throughput)}, {"requests", fmt.Sprint(v.Requests)}, {"errors", fmt.Sprint(v.Errors)},
		{"p50_ms", decimal(v.P50)}, {"p90_ms", decimal(v.P90)}, {"p99_ms", decimal(v.P99)}, {"share_within_16ms", decimal(v.Prompt)},
		{"generator_late_p99_ms", decimal(v.LateP99)}, {"generator_limited", fmt.Sprint(v.GeneratorLimited)},
	}
	for _, name := range plugins {
		seconds := ""
		if spent, ran := s.Plugin(name); ran {
			seconds = decimal(spent.Seconds)
		}
		columns = append(columns, column{"seconds_in_" + name, seconds})
	}
	return append(columns,
		column{"seed", fmt.Sprint(r.Seed)}, column{"started", r.Started.Format(time.RFC3339)}, column{"site", r.Site.String()},
		column{"machine", r.Machine.String()}, column{"versions", r.VersionList()})
}
