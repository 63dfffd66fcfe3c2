package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/console"
	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/harvester/campaign"
	"github.com/sheaf-archive/sheaf/harvester/cluster"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/operator"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

func campaignCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "campaign",
		Short: "Run and control scheduled or national harvests, described in YAML files",
		Example: `  sheaf campaign check denmark.yaml
  sheaf campaign run denmark.yaml news.yaml --archive ./archive
  sheaf campaign slow example.dk 10s --reason "their mail of 3 May" --archive ./archive`,
	}
	addGroup(command, "Running campaigns", campaignCheckCommand(), campaignNoticeCommand(), campaignRunCommand(), campaignStatusCommand(), campaignPatchCommand())
	addGroup(command, "Orders, which take effect while harvests run", orderCommands()...)
	return command
}

// overrides are the flags of a harvest, as they were typed.
type overrides []campaign.Override

type override struct {
	pflag.Value
	name string
	all  *overrides
}

func (o override) Set(text string) error {
	*o.all = append(*o.all, campaign.Override{Name: o.name, Value: text})
	return o.Value.Set(text)
}

// addFlags shows only a few in the help, which speaks of the rest.
func (o *overrides) addFlags(to *pflag.FlagSet, shown ...string) {
	all := pflag.NewFlagSet("", pflag.ContinueOnError)
	new(harvester.Options).AddFlags(all)
	all.Bool("json", false, "print each summary as one line of JSON")
	all.VisitAll(func(flag *pflag.Flag) {
		flag.Value, flag.Hidden = override{flag.Value, flag.Name, o}, !slices.Contains(shown, flag.Name)
		if flag.Value.Type() != "bool" {
			flag.DefValue = ""
		}
		to.AddFlag(flag)
	})
}

func (o overrides) load(files []string) (all []*campaign.Campaign, err error) {
	for _, file := range files {
		c, fault := campaign.Load(file, o...)
		all, err = append(all, c), errors.Join(err, fault)
	}
	return all, err
}

// run loads campaigns and works on them, in a cluster if there is a URL.
func (o overrides) run(files []string, url string, use func(context.Context, []*campaign.Campaign) error) error {
	all, err := o.load(files)
	switch {
	case err != nil:
		return err
	case url == "" && slices.ContainsFunc(all, func(c *campaign.Campaign) bool { return c.Archive == "" }):
		return errNoArchive
	case url == "":
		return work(func(ctx context.Context) error { return use(ctx, all) })
	}
	var named string
	for _, c := range all {
		if named = cmp.Or(named, c.Archive); c.Archive != "" && c.Archive != named {
			return fmt.Errorf("a cluster has one archive, but the campaigns name %s and %s; give --archive", named, c.Archive)
		}
	}
	return inCluster(url, planning(named), func(ctx context.Context, shared *cluster.Cluster) error {
		for _, c := range all {
			c.Cluster, c.Archive = shared, shared.Settings().Archive
		}
		return use(ctx, all)
	})
}

const overridesHelp = `Any flag of "sheaf harvest" is accepted, and overrides the file's key of that name.`

func campaignRunCommand() *cobra.Command {
	var url string
	var flags overrides
	command := &cobra.Command{
		Use:   "run FILE.yaml... --archive DIR [--cluster URL]",
		Short: "Run campaigns",
		Long: `Run one or more campaigns. They share the delays between requests to each server.
A campaign without a schedule ends after one round. After a stop or a crash, run
the same command to resume.

` + overridesHelp,
		Example: `  sheaf campaign run snapshot.yaml selective.yaml --archive ./archive
  sheaf campaign run snapshot.yaml --archive ./archive --dry-run --max-time 2h`,
		Args:    cobra.MinimumNArgs(1),
		PreRunE: acceptOldTLS,
		RunE: func(_ *cobra.Command, files []string) error {
			return flags.run(files, url, runCampaigns)
		},
	}
	flags.addFlags(command.Flags(), "archive", "dry-run", "max-time", "restart", "json")
	addClusterFlag(command.Flags(), &url)
	return command
}

func runCampaigns(ctx context.Context, all []*campaign.Campaign) error {
	display := console.NewDisplay(os.Stderr)
	defer display.Clear()
	asJSON := slices.ContainsFunc(all, func(c *campaign.Campaign) bool { return c.JSON })
	observer := campaign.Observer{Notice: display.Notice, Ended: func(r campaign.Result) {
		display.Clear()
		_ = printResult(asJSON, r, console.Result(r)) // the harvests matter more than their summaries
	}}
	if len(all) == 1 {
		observer.Progress = display.Progress
	}
	return campaign.Run(ctx, observer, all...)
}

func campaignPatchCommand() *cobra.Command {
	var flags overrides
	var harvest int64
	var url string
	command := &cobra.Command{
		Use:   "patch FILE.yaml --archive DIR",
		Short: "Fetch what a campaign's last round missed",
		Long: `Fetch what a campaign's last round missed: failed URLs, files that were too large or
too slow, missing embeds, and any new URLs that these link to. The size and time
limits are ten times the campaign's. Domains whose limit you have raised are resumed.

` + overridesHelp,
		Example: "  sheaf campaign patch snapshot.yaml --archive ./archive --max-file-size 4GB",
		Args:    cobra.ExactArgs(1),
		PreRunE: acceptOldTLS,
		RunE: func(_ *cobra.Command, files []string) error {
			return flags.run(files, url, func(ctx context.Context, all []*campaign.Campaign) error {
				if err := all[0].Patch(ctx, harvest); err != nil {
					return err
				}
				return runCampaigns(ctx, all)
			})
		},
	}
	flags.addFlags(command.Flags(), "archive", "max-file-size", "max-fetch-time", "json")
	addClusterFlag(command.Flags(), &url)
	command.Flags().Int64Var(&harvest, "harvest", 0, "patch the harvest with this `ID` instead")
	return command
}

func campaignCheckCommand() *cobra.Command {
	var flags overrides
	command := &cobra.Command{
		Use:   "check FILE.yaml...",
		Short: "Check campaign files for errors, and show what they would do",
		Long: `Check campaign files and their seed lists for errors, and show what they would do.
Nothing is fetched. A bad line in a seed list is a warning, not an error.`,
		Example: "  sheaf campaign check snapshot.yaml",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, files []string) error {
			all, err := flags.load(files)
			for i := 0; i < len(all) && err == nil; i++ {
				var lines []string
				if lines, err = all[i].Check(console.NewDisplay(os.Stderr).Notice); err == nil {
					fmt.Println(printable.Text(strings.Join(lines, "\n")))
				}
			}
			return err
		},
	}
	flags.addFlags(command.Flags())
	return command
}

func campaignNoticeCommand() *cobra.Command {
	var url string
	var flags overrides
	command := &cobra.Command{
		Use:     "notice FILE.yaml",
		Short:   "Write a campaign's page for webmasters",
		Long:    "Write an HTML page that explains a campaign to webmasters. Publish it at the campaign's contact URL.\nIt lists the sites that have their own settings, except those that are closed in the archive.",
		Example: "  sheaf campaign notice snapshot.yaml > harvest.html",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, files []string) error {
			all, err := flags.load(files)
			if err != nil {
				return err
			}
			if url == "" {
				return all[0].WriteNotice(os.Stdout)
			}
			return inCluster(url, cluster.Options{}, func(_ context.Context, shared *cluster.Cluster) error {
				all[0].Cluster = shared
				return all[0].WriteNotice(os.Stdout)
			})
		},
	}
	flags.addFlags(command.Flags(), "archive")
	addClusterFlag(command.Flags(), &url)
	return command
}

func campaignStatusCommand() *cobra.Command {
	var at place
	var asJSON bool
	command := &cobra.Command{
		Use:     "status [NAME] --archive DIR",
		Short:   "Show the progress of campaigns",
		Example: "  sheaf campaign status --archive ./archive",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, names []string) error {
			return at.use(archive.OpenToRead, func(ctx context.Context, h holding) error {
				return printStatus(ctx, h.Archive, at, strings.Join(names, ""), asJSON)
			})
		},
	}
	at.addFlags(command.Flags())
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object per line, with the slowest and largest hosts and the latest errors")
	return command
}

// printStatus prints every campaign if name is empty.
func printStatus(ctx context.Context, a *archive.Archive, at place, name string, asJSON bool) error {
	closed, err := access.Of(ctx, a)
	if err != nil {
		return err
	}
	all, err := archivestore.Of(a).ShownCampaigns(ctx)
	if err != nil {
		return err
	}
	if name != "" || len(all) == 0 {
		named, err := operator.FindCampaign(all, name)
		if err != nil {
			return err
		}
		all = []control.Campaign{named}
	}
	for _, c := range all {
		c = c.Without(func(text string) bool { return closed.Mentioned(text, time.Now()) })
		if err := printResult(asJSON, c, console.Status(c, at.asFlag())); err != nil {
			return err
		}
	}
	return nil
}
