package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/archive/search/opensearch"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/console"
	"github.com/sheaf-archive/sheaf/harvester/cluster"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

const endpointUsage = "the `URL` of an S3 server that is not Amazon's (default AWS_ENDPOINT_URL)"

func clusterCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "cluster",
		Short: "Set up and monitor a cluster, and move archives in and out",
		Example: `  sheaf cluster setup --cluster $CLUSTER --archive s3://archive/web
  sheaf worker --cluster $CLUSTER
  sheaf campaign run snapshot.yaml --cluster $CLUSTER`,
	}
	command.AddCommand(clusterSetupCommand(), clusterStatusCommand(), moveInCommand(), copyOutCommand())
	return command
}

func clusterSetupCommand() *cobra.Command {
	var url string
	var change cluster.Settings
	command := &cobra.Command{
		Use:   "setup --cluster URL",
		Short: "Create a cluster's tables, or change its settings",
		Long: `Create or upgrade a cluster's tables, and change the settings that are given. Running
workers pick up the changes.

S3 keys come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, from AWS's configuration
files, or from the role of the workload or instance. The OpenSearch login comes from
OPENSEARCH_USERNAME and OPENSEARCH_PASSWORD. None of these is stored.`,
		Example: "  sheaf cluster setup --cluster $CLUSTER --archive s3://archive/web --opensearch https://search.example:9200/sheaf --expected-captures 200000000",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if url == "" {
				return errNoCluster
			}
			return work(func(ctx context.Context) error { return setUpCluster(ctx, url, change) })
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	addClusterFlag(flags, &url)
	flags.StringVar(&change.Archive, "archive", "", "the `PLACE` where the WARC files are kept: a folder that all machines share, or s3://BUCKET/PREFIX")
	flags.StringVar(&change.S3Endpoint, "s3-endpoint", "", endpointUsage)
	flags.StringVar(&change.OpenSearch, "opensearch", "", "keep the full-text index in OpenSearch at this `URL`, whose path is the index's name")
	flags.Int64Var(&change.ExpectedCaptures, "expected-captures", 0, "give the OpenSearch index enough shards for `N` captures (default: as many as the archive has)")
	flags.IntVar(&change.Batches, "batches", 0, fmt.Sprintf("divide a harvest into at least `N` batches of domains; use the sum of all workers' --jobs (default %d)", cluster.DefaultBatches))
	return command
}

func setUpCluster(ctx context.Context, url string, change cluster.Settings) error {
	settings, err := cluster.Setup(ctx, url, change)
	if err != nil {
		return err
	}
	fmt.Println(console.ClusterSettings(settings))
	if change.OpenSearch == "" && change.ExpectedCaptures == 0 {
		return nil
	}
	shards, err := opensearch.ShardsOf(ctx, settings.OpenSearch)
	if err != nil {
		return err
	}
	fmt.Println(console.Shards(shards))
	return nil
}

func clusterStatusCommand() *cobra.Command {
	var url string
	var asJSON bool
	command := &cobra.Command{
		Use:     "status --cluster URL",
		Short:   "Show the workers and the remaining work",
		Example: "  sheaf cluster status --cluster $CLUSTER",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return inCluster(url, cluster.Options{}, func(ctx context.Context, c *cluster.Cluster) error {
				status, err := c.Status(ctx)
				if err != nil {
					return err
				}
				return printResult(asJSON, status, console.ClusterStatus(status))
			})
		},
	}
	addClusterFlag(command.Flags(), &url)
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return command
}

func moveInCommand() *cobra.Command {
	var to place
	command := &cobra.Command{
		Use:   "move-in DIR --cluster URL",
		Short: "Copy a local archive into an empty cluster",
		Long: `Copy a local archive into an empty cluster, with its crawl log, operators' orders and
schedules, so that the next harvest is incremental. The local folder is not changed.`,
		Example: "  sheaf cluster move-in ./archive --cluster $CLUSTER --archive s3://archive/web",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, dirs []string) error {
			return inCluster(to.cluster, planning(to.dir), func(ctx context.Context, c *cluster.Cluster) error {
				return copying(c.Settings().Archive, func(progress func(done, total int)) error { return c.MoveIn(ctx, dirs[0], progress) })
			})
		},
	}
	addClusterFlag(command.Flags(), &to.cluster)
	command.Flags().StringVar(&to.dir, "archive", "", "the `PLACE` for the cluster's WARC files, if it has not been set up yet")
	return command
}

func copyOutCommand() *cobra.Command {
	var from, endpoint string
	command := &cobra.Command{
		Use:     "copy-out DIR --archive PLACE",
		Short:   "Make a local archive from a cluster's WARC files alone",
		Long:    "Make a local archive from a cluster's WARC files alone. No database is needed. The copy\nincludes the crawl log, operators' orders and takedowns. A second run copies only new files.",
		Example: "  sheaf cluster copy-out ./archive --archive s3://archive/web",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, dirs []string) error {
			if from == "" {
				return errors.New("name the cluster's folder or s3://BUCKET/PREFIX with --archive")
			}
			store, err := cluster.OpenStore(from, endpoint)
			if err != nil {
				return err
			}
			return work(func(ctx context.Context) error {
				return copying(dirs[0], func(progress func(done, total int)) error { return cluster.CopyOut(ctx, store, dirs[0], progress) })
			})
		},
	}
	command.Flags().StringVar(&from, "archive", "", "the `PLACE` of the cluster's WARC files")
	command.Flags().StringVar(&endpoint, "s3-endpoint", "", endpointUsage)
	return command
}

func copying(to string, copyAll func(progress func(done, total int)) error) error {
	display, files := console.NewDisplay(os.Stderr), 0
	err := copyAll(func(done, total int) {
		files = total
		display.Step(done, total, fmt.Sprintf("copying: %d of %d files", done, total))
	})
	if display.Clear(); err == nil {
		fmt.Printf("Copied the archive to %s. WARC files: %d\n", printable.Line(to), files)
	}
	return err
}
