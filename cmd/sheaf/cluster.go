package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/console"
	"github.com/sheaf-archive/sheaf/harvester/cluster"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

const endpointUsage = "the `URL` of an S3 server that is not Amazon's (default AWS_ENDPOINT_URL)"

func clusterCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "cluster",
		Short: "Set up and watch a cluster, and move archives in and out",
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
		Short: "Make a cluster's tables, and set what its workers are to know",
		Long: `Make or upgrade a cluster's tables, and change the settings that are given. Running
workers follow. Keys come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS's
files, and from OPENSEARCH_USERNAME and OPENSEARCH_PASSWORD. They are never stored.`,
		Example: "  sheaf cluster setup --cluster $CLUSTER --archive s3://archive/web --opensearch https://search.example:9200/sheaf",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if url == "" {
				return errNoCluster
			}
			return work(func(ctx context.Context) error {
				settings, err := cluster.Setup(ctx, url, change)
				if err == nil {
					fmt.Println(console.ClusterSettings(settings))
				}
				return err
			})
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	addClusterFlag(flags, &url)
	flags.StringVar(&change.Archive, "archive", "", "the `PLACE` of the WARC files: a folder that all machines share, or s3://BUCKET/PREFIX")
	flags.StringVar(&change.S3Endpoint, "s3-endpoint", "", endpointUsage)
	flags.StringVar(&change.OpenSearch, "opensearch", "", "keep the full text at this `URL`, whose path names the index")
	flags.IntVar(&change.Batches, "batches", 0, fmt.Sprintf("divide a harvest into at least `N` batches; use the workers' jobs in all (at first %d)", cluster.DefaultBatches))
	return command
}

func clusterStatusCommand() *cobra.Command {
	var url string
	var asJSON bool
	command := &cobra.Command{
		Use:     "status --cluster URL",
		Short:   "Show the workers and the work that is left",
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
		Long: `Copy a local archive into an empty cluster, with its log, orders and schedules, so
that the next harvest is incremental. The folder is left as it is.`,
		Example: "  sheaf cluster move-in ./archive --cluster $CLUSTER --archive s3://archive/web",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, dirs []string) error {
			return inCluster(to.cluster, planning(to.dir), func(ctx context.Context, c *cluster.Cluster) error {
				return copying(c.Settings().Archive, func(progress func(done, total int)) error { return c.MoveIn(ctx, dirs[0], progress) })
			})
		},
	}
	addClusterFlag(command.Flags(), &to.cluster)
	command.Flags().StringVar(&to.dir, "archive", "", "the `PLACE` of the cluster's WARC files, if it has none yet")
	return command
}

func copyOutCommand() *cobra.Command {
	var from, endpoint string
	command := &cobra.Command{
		Use:     "copy-out DIR --archive PLACE",
		Short:   "Make a local archive from a cluster's WARC files alone",
		Long:    "Make a local archive from a cluster's WARC files alone. It needs no database, and\nbrings the crawl log, orders and closures. A second run copies only what is new.",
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
		fmt.Printf("%s has the archive; files: %d\n", printable.Line(to), files)
	}
	return err
}
