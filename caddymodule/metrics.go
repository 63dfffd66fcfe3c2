package caddymodule

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// pluginMetrics count the work of all sites, for each plugin's name.
type pluginMetrics struct {
	runs, failures, seconds, waited, cached *prometheus.CounterVec
}

func registerMetrics(registry *prometheus.Registry) (_ *pluginMetrics, err error) {
	counter := func(name, help string) *prometheus.CounterVec {
		made := prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: "sheaf", Subsystem: "plugin", Name: name, Help: help}, []string{"plugin"})
		refusal := registry.Register(made)
		if taken, ok := errors.AsType[prometheus.AlreadyRegisteredError](refusal); ok { // by another site
			if existing, ok := taken.ExistingCollector.(*prometheus.CounterVec); ok {
				return existing
			}
		}
		err = errors.Join(err, refusal)
		return made
	}
	m := &pluginMetrics{
		runs:     counter("runs_total", "Resources that a plugin worked on."),
		failures: counter("failures_total", "Runs that gave an error."),
		seconds:  counter("seconds_total", "Time spent in a plugin."),
		waited:   counter("budget_wait_seconds_total", "Time that runs waited for the budget."),
		cached:   counter("cache_hits_total", "Results that came from the cache."),
	}
	return m, err
}

// Ran implements plugins.Observer.
func (m *pluginMetrics) Ran(plugin string, waited, took time.Duration, err error) {
	m.runs.WithLabelValues(plugin).Inc()
	m.seconds.WithLabelValues(plugin).Add(took.Seconds())
	m.waited.WithLabelValues(plugin).Add(waited.Seconds())
	if err != nil {
		m.failures.WithLabelValues(plugin).Inc()
	}
}

// Cached implements plugins.Observer.
func (m *pluginMetrics) Cached(plugin string) { m.cached.WithLabelValues(plugin).Inc() }
