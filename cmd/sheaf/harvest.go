package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/console"
	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/harvester/cluster"
	"github.com/sheaf-archive/sheaf/internal/cli/flaggroup"
)

func harvestCommand() *cobra.Command {
	var options harvester.Options
	var asJSON bool
	var url string
	command := &cobra.Command{
		Use:   "harvest [URL...] --archive DIR",
		Short: "Capture sites into an archive",
		Long: `Capture sites into an archive.

Each URL is a website or an OAI-PMH endpoint. If a site has an endpoint, Sheaf
downloads what the endpoint lists and crawls the rest. Run the same command to
resume after an interruption, or later to store what has changed.`,
		Example: `  sheaf harvest example.org --archive ./archive --contact https://library.example/harvest
  sheaf harvest --seeds sites.csv --archive ./archive --scope domain --max-urls-per-host 10000
  sheaf harvest https://example.org/oai --archive ./archive --set mime:image --from 2008-03-13`,
		PreRunE: acceptOldTLS,
		RunE: func(_ *cobra.Command, urls []string) error {
			named := options.Archive
			if options.URLs = urls; url != "" {
				options.Archive = "the cluster's"
			}
			if err := options.Validate(); err != nil {
				return err
			}
			if url != "" {
				return inCluster(url, planning(named), func(ctx context.Context, c *cluster.Cluster) error {
					return harvest(ctx, c.Harvest, options, place{cluster: url}, asJSON)
				})
			}
			return work(func(ctx context.Context) error {
				return harvest(ctx, harvester.Run, options, place{dir: named}, asJSON)
			})
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	options.AddFlags(flags)
	addClusterFlag(flags, &url)
	flags.BoolVar(&asJSON, "json", false, "print the summary as one JSON object")
	flaggroup.Network.Add(flags.Lookup("cluster"))
	flaggroup.Common.Add(flags.Lookup("json"))
	groupFlags(command)
	return command
}

func harvest(ctx context.Context, run func(context.Context, harvester.Options) (harvester.Summary, error), options harvester.Options, at place, asJSON bool) error {
	display := console.NewDisplay(os.Stderr)
	options.Notice, options.Progress = display.Notice, display.Progress
	summary, err := run(ctx, options)
	display.Clear()
	printErr := printResult(asJSON, summary, console.Summary(summary))
	if err == nil && !asJSON && summary.Failed+summary.Missing+summary.Truncated > 0 {
		display.Notice(console.FailuresHint(summary.Harvest, at.asFlag()))
	}
	return errors.Join(err, printErr)
}

// acceptOldTLS is only for the commands that harvest, so that a server's TLS stays strict.
func acceptOldTLS(*cobra.Command, []string) error { return harvester.AcceptOldTLS() }
