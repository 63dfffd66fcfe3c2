package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/harvester/cluster"
)

func workerCommand() *cobra.Command {
	var url, metrics string
	var options cluster.WorkerOptions
	command := &cobra.Command{
		Use:   "worker --cluster URL",
		Short: "Crawl and index for a cluster",
		Long: `Crawl and index for a cluster. Workers may join and leave at any time, and read their
settings from the database. On SIGTERM or Ctrl-C a worker stores what it has fetched and exits.`,
		Example: "  PGPASSFILE=/etc/sheaf/pgpass sheaf worker --cluster postgres://sheaf@db.example/sheaf --metrics 127.0.0.1:9464",
		Args:    cobra.NoArgs,
		PreRunE: acceptOldTLS,
		RunE: func(*cobra.Command, []string) error {
			if url == "" {
				return errNoCluster
			} else if err := options.Validate(); err != nil {
				return err
			}
			options.Log = slog.New(slog.NewTextHandler(os.Stderr, nil))
			return work(func(ctx context.Context) error {
				if metrics != "" {
					server, err := serveMetrics(ctx, metrics, &options)
					if err != nil {
						return err
					}
					defer server.Close()
				}
				return cluster.Work(ctx, url, options)
			})
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	addClusterFlag(flags, &url)
	flags.IntVar(&options.Jobs, "jobs", cluster.DefaultJobs, "crawl `N` batches of sites at once")
	flags.DurationVar(&options.Turn, "turn", cluster.DefaultTurn, "store each batch's results this often; a crash repeats at most this much work")
	flags.DurationVar(&options.Lease, "lease", cluster.DefaultLease, "how long after this worker's last heartbeat other workers take over its batches")
	flags.StringVar(&options.Scratch, "scratch", "", "local `DIR` for results that are not yet stored (default sheaf in the user's cache folder)")
	flags.StringVar(&metrics, "metrics", "", "serve Prometheus metrics at this `ADDRESS`, under /metrics")
	return command
}

func serveMetrics(ctx context.Context, address string, options *cluster.WorkerOptions) (*http.Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; give --metrics a free address, such as 127.0.0.1:9464", err)
	}
	registry, routes, log := prometheus.NewRegistry(), http.NewServeMux(), options.Log
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	routes.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	options.Metrics = registry
	server := &http.Server{Handler: routes, ReadHeaderTimeout: 10 * time.Second}
	go func() { log.Debug("no longer serving metrics", "cause", server.Serve(listener)) }()
	log.Info("serving metrics", "url", fmt.Sprintf("http://%s/metrics", listener.Addr()))
	return server, nil
}
