package cluster

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/sheaf-archive/sheaf/harvester"
)

type metrics struct {
	registry                                              prometheus.Registerer
	requests, received, failed, messages, texts, troubles prometheus.Counter
	turns                                                 *prometheus.CounterVec
	running                                               prometheus.Gauge
	publishing                                            prometheus.Histogram
}

func newMetrics(registry prometheus.Registerer) *metrics {
	made := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return made.NewCounter(prometheus.CounterOpts{Name: "sheaf_worker_" + name + "_total", Help: help})
	}
	m := &metrics{
		registry: registry,
		requests: counter("requests", "Requests to web servers."),
		received: counter("received_bytes", "Bytes from web servers."),
		failed:   counter("failed_urls", "URLs that failed."),
		messages: counter("handed_over", "Links and other messages forwarded to other batches."),
		texts:    counter("indexed_captures", "Captures put into OpenSearch."),
		troubles: counter("troubles", "Failures of services and of jobs."),
		turns:    made.NewCounterVec(prometheus.CounterOpts{Name: "sheaf_worker_turns_total", Help: "Periods of work on a batch, by how they ended."}, []string{"outcome"}),
		running:  made.NewGauge(prometheus.GaugeOpts{Name: "sheaf_worker_running_turns", Help: "Batches that are being crawled."}),
		publishing: made.NewHistogram(prometheus.HistogramOpts{
			Name: "sheaf_worker_publishing_seconds", Help: "Time to upload and index what a turn has fetched.", Buckets: prometheus.ExponentialBuckets(0.05, 4, 8),
		}),
	}
	for _, outcome := range []string{"stored", "failed", "lost"} {
		m.turns.WithLabelValues(outcome)
	}
	return m
}

func (m *metrics) progressed(before, now harvester.Summary) {
	if now.Requests > before.Requests {
		m.requests.Add(float64(now.Requests - before.Requests))
		m.received.Add(float64(now.Received - before.Received))
	}
	if now.Failed > before.Failed {
		m.failed.Add(float64(now.Failed - before.Failed))
	}
}

func (m *metrics) published(took time.Duration, messages int) {
	m.turns.WithLabelValues("stored").Inc()
	m.publishing.Observe(took.Seconds())
	m.messages.Add(float64(messages))
}

// watch adds what needs a session, until stop is called.
func (m *metrics) watch(s *session) (stop func()) {
	collector := prometheus.CollectorFunc(func(to chan<- prometheus.Metric) {
		gauge := func(name, help string, value int64) {
			to <- prometheus.MustNewConstMetric(prometheus.NewDesc("sheaf_"+name, help, nil, nil), prometheus.GaugeValue, float64(value))
		}
		held, awaited := s.leases.Count()
		gauge("worker_held_leases", "Web servers on which this worker holds the lease.", int64(held))
		gauge("worker_awaited_leases", "Web servers whose lease this worker is waiting for.", int64(awaited))
		ctx, cancel := context.WithTimeout(s.cluster.lifetime, time.Second)
		defer cancel()
		b, _ := s.cluster.backlog(ctx) // the troubles count it
		gauge("cluster_queued_urls", "URLs in the queues of all batches.", b.QueuedURLs)
		gauge("cluster_waiting_batches", "Batches that wait for a worker.", b.WaitingBatches)
		gauge("cluster_unindexed_files", "WARC files whose text is not yet in OpenSearch.", b.UnindexedFiles)
	})
	m.registry.MustRegister(collector)
	return func() { m.registry.Unregister(collector) }
}
