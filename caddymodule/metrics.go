package caddymodule

import (
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// metrics count the work of all sites together.
type metrics struct {
	// For each plugin's name.
	runs, failures, seconds, waited, cached *prometheus.CounterVec
	// For "files" and "pages".
	scans, scanFailures, scanSeconds *prometheus.CounterVec

	requests       *prometheus.CounterVec
	records, bytes prometheus.Counter
}

func registerMetrics(registry *prometheus.Registry) (_ *metrics, err error) {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		made := prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: "sheaf", Name: name + "_total", Help: help}, labels)
		refusal := registry.Register(made)
		if taken, ok := errors.AsType[prometheus.AlreadyRegisteredError](refusal); ok { // by another site
			if existing, ok := taken.ExistingCollector.(*prometheus.CounterVec); ok {
				return existing
			}
		}
		err = errors.Join(err, refusal)
		return made
	}
	m := &metrics{
		runs:     counter("plugin_runs", "Resources that a plugin worked on.", "plugin"),
		failures: counter("plugin_failures", "Plugin runs that failed.", "plugin"),
		seconds:  counter("plugin_seconds", "Time spent in a plugin.", "plugin"),
		waited:   counter("plugin_budget_wait_seconds", "Time that plugin runs waited for the budget, or paused for visitors.", "plugin"),
		cached:   counter("plugin_cache_hits", "Results that came from the cache.", "plugin"),

		scans:        counter("scans", "Passes over some or all files, or over the sitemaps' pages.", "of"),
		scanFailures: counter("scan_failures", "Scans that failed.", "of"),
		scanSeconds:  counter("scan_seconds", "Time that scans took.", "of"),

		requests: counter("requests", "Requests to endpoints, by verb or document.", "request", "code"),
		records:  counter("records", "OAI-PMH records and headers sent.").WithLabelValues(),
		bytes:    counter("sent_bytes", "Bytes that endpoints sent.").WithLabelValues(),
	}
	return m, err
}

// Ran implements plugins.Observer.
func (m *metrics) Ran(plugin string, waited, took time.Duration, err error) {
	m.runs.WithLabelValues(plugin).Inc()
	m.seconds.WithLabelValues(plugin).Add(took.Seconds())
	m.waited.WithLabelValues(plugin).Add(waited.Seconds())
	countFailure(m.failures.WithLabelValues(plugin), err)
}

// countFailure is given the counter either way, so that it is there before it rises.
func countFailure(failures prometheus.Counter, err error) {
	if err != nil {
		failures.Inc()
	}
}

// Cached implements plugins.Observer.
func (m *metrics) Cached(plugin string) { m.cached.WithLabelValues(plugin).Inc() }

// Scanned implements tracker.Observer.
func (m *metrics) Scanned(what string, took time.Duration, err error) {
	m.scans.WithLabelValues(what).Inc()
	m.scanSeconds.WithLabelValues(what).Add(took.Seconds())
	countFailure(m.scanFailures.WithLabelValues(what), err)
}

// LeftOut implements tracker.Observer. Even a count would tell of private files.
func (*metrics) LeftOut(string, error) {}
