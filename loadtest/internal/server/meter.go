package server

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/prometheus/procfs"

	"github.com/sheaf-archive/sheaf/loadtest/internal/results"
)

// CPUSeconds is what the server and its plugins' programs have used so far. It
// is 0 without Linux's /proc.
func (s *Server) CPUSeconds() float64 { return cpuSeconds(s.pid) }

func cpuSeconds(pid int) float64 {
	const ticksPerSecond = 100
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	stat, _ := process.Stat() // it may just have ended, and then its parent counts it
	seconds := stat.CPUTime() + float64(stat.CUTime+stat.CSTime)/ticksPerSecond
	threads, _ := procfs.AllThreads(pid)
	for _, thread := range threads {
		children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/children", pid, thread.PID))
		for child := range strings.FieldsSeq(string(children)) {
			if id, err := strconv.Atoi(child); err == nil {
				seconds += cpuSeconds(id)
			}
		}
	}
	return seconds
}

// ResetPeak makes PeakBytes start anew from what is resident now.
func (s *Server) ResetPeak() {
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", s.pid), []byte("5"), 0) // else it is the peak since the start
}

// PeakBytes is the server's own peak of resident memory, or 0 without /proc.
func (s *Server) PeakBytes() int64 {
	process, err := procfs.NewProc(s.pid)
	if err != nil {
		return 0
	}
	status, _ := process.NewStatus()
	return int64(status.VmHWM)
}

// PluginTotals reads the server's metrics, for the plugins that have run.
func (s *Server) PluginTotals(ctx context.Context) (totals []results.PluginTime, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.bench.SideAddress+metricsPath, nil)
	if err != nil {
		return nil, err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("reading the server's metrics: %w", err)
	}
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err != nil {
		return nil, fmt.Errorf("reading the server's metrics: %w", err)
	}
	count := func(family, plugin string) float64 {
		for _, metric := range families[family].GetMetric() {
			if metric.GetLabel()[0].GetValue() == plugin {
				return metric.GetCounter().GetValue()
			}
		}
		return 0
	}
	for _, metric := range families["sheaf_plugin_runs_total"].GetMetric() {
		name := metric.GetLabel()[0].GetValue()
		totals = append(totals, results.PluginTime{
			Name: name, Runs: metric.GetCounter().GetValue(),
			Seconds: count("sheaf_plugin_seconds_total", name), Failures: count("sheaf_plugin_failures_total", name),
		})
	}
	return slices.DeleteFunc(totals, func(p results.PluginTime) bool { return p.Runs == 0 }), nil
}
