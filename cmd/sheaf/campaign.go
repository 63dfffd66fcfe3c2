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
		Short: "Run and steer snapshots, selective harvests and events",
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
	all.Bool("json", false, "print each summary as a JSON object on a line")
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

const overridesHelp = `Any flag of "sheaf harvest" may be given, and replaces the key of that name.`

func campaignRunCommand() *cobra.Command {
	var url string
	var flags overrides
	command := &cobra.Command{
		Use:   "run FILE.yaml... --archive DIR [--cluster URL]",
		Short: "Run campaigns",
		Long: `Run campaigns side by side, at one pace. Without a schedule it ends when the
last step is done. After a stop or a kill, the same command goes on.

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
		Long: `Fetch what a campaign's last round missed: URLs that failed, files over its limits
of size and time, embeds that are not held, and whatever is new behind them. Those
limits are ten times the file's. A domain whose limit has been raised goes on.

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
		Short: "Find the faults in campaign files, and say what they would do",
		Long: `Find the faults in campaign files and their lists, and say what they would do.
Nothing is fetched. A bad line in a list of seeds is named, but is no failure.`,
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
		Long:    "Write the page for webmasters that a campaign's contact is to point to.\nIt names the sites that have settings of their own, unless the archive has closed them.",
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
		Short:   "Show how far the campaigns have got",
		Example: "  sheaf campaign status --archive ./archive",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, names []string) error {
			return at.use(archive.OpenToRead, func(ctx context.Context, h holding) error {
				return printStatus(ctx, h.Archive, at, strings.Join(names, ""), asJSON)
			})
		},
	}
	at.addFlags(command.Flags())
	command.Flags().BoolVar(&asJSON, "json", false, "print a JSON object a line, with the slowest and largest hosts and the latest errors")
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
