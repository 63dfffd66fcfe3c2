package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/console"
	"github.com/sheaf-archive/sheaf/internal/archive/archivestore"
	"github.com/sheaf-archive/sheaf/internal/archive/control"
	"github.com/sheaf-archive/sheaf/internal/archive/operator"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
	"github.com/sheaf-archive/sheaf/internal/web/seeds"
)

type orderMaker func(args []string) ([]control.Order, error)

func orderCommands() []*cobra.Command {
	const complaint = ` --reason "their mail of 3 May"`
	forCampaign := func(kind control.OrderKind, short string) *cobra.Command {
		return orderCommand(string(kind)+" [NAME]", short, "", cobra.MaximumNArgs(1), func(args []string) ([]control.Order, error) {
			return []control.Order{{Kind: kind, Campaign: strings.Join(args, "")}}, nil
		})
	}
	forSite := func(kind control.OrderKind, operands, short, example string) *cobra.Command {
		return orderCommand(string(kind)+" "+operands, short, example+complaint, cobra.ExactArgs(len(strings.Fields(operands))), func(args []string) ([]control.Order, error) {
			return []control.Order{{Kind: kind, Site: args[0], Value: strings.Join(args[1:], "")}}, nil
		})
	}
	return []*cobra.Command{
		forCampaign(control.OrderPause, "Pause a campaign until it is resumed, even across a restart"),
		forCampaign(control.OrderResume, "Resume a paused campaign"),
		forCampaign(control.OrderStop, "End a campaign's process, and keep its queue"),
		addSeedsCommand(),
		trapCommand(),
		forSite(control.OrderSlow, "SITE PAUSE", "Wait longer between requests to a site or a server, from now on", " example.org 10s"),
		forSite(control.OrderBlock, "SITE", "Make no request to a site or a server, from now on", " example.org"),
		forSite(control.OrderObey, "SITE", "Obey a site's robots rules in full, from now on", " example.org"),
		orderCommand("undo ORDER", "Cancel a trap, slow, block or obey order, given its number", ` 12 --reason "they have a faster server"`, cobra.ExactArgs(1),
			func(args []string) ([]control.Order, error) {
				return []control.Order{{Kind: control.OrderUndo, Value: args[0]}}, nil
			}),
	}
}

func orderCommand(use, short, example string, args cobra.PositionalArgs, makeOrders orderMaker) *cobra.Command {
	var at place
	var reason string
	name, _, _ := strings.Cut(use, " ")
	command := &cobra.Command{
		Use: use + " --archive DIR", Short: short, Args: args,
		Long:    short + ".\nRunning harvests apply this order within seconds. \"sheaf report orders\" lists every order.",
		Example: "  sheaf campaign " + name + example + " --archive ./archive",
		RunE: func(_ *cobra.Command, args []string) error {
			orders, err := makeOrders(args)
			if err != nil {
				return err
			}
			err = at.use(archive.OpenExisting, func(ctx context.Context, h holding) error { return give(ctx, h.Archive, orders, reason) })
			if errors.Is(err, operator.ErrBadOrder) {
				return errors.Unwrap(err) // it is one of usage
			}
			return err
		},
	}
	at.addFlags(command.Flags())
	command.Flags().StringVar(&reason, "reason", "", "`TEXT` that says why, for the log")
	return command
}

func give(ctx context.Context, a *archive.Archive, orders []control.Order, reason string) error {
	author := currentUser()
	for i := range orders {
		orders[i].Reason, orders[i].Author = reason, author
	}
	given, err := operator.Give(ctx, archivestore.Of(a), orders...)
	if err != nil {
		return err
	}
	first := given[0]
	if len(given) > 1 {
		fmt.Printf("orders %d to %d: add %d seeds to %s\n", first.ID, given[len(given)-1].ID, len(given), printable.Line(first.Campaign))
		return nil
	}
	fmt.Printf("order %d: %s\n", first.ID, printable.Line(first.String()))
	if first.Kind != control.OrderResume {
		return nil
	}
	campaigns, err := archivestore.Of(a).Campaigns.All(ctx)
	if c, unknown := operator.FindCampaign(campaigns, first.Campaign); unknown == nil && !c.State.IsLive() {
		fmt.Println(printable.Line("the pause is lifted, but " + operator.CannotResume(c)))
	}
	return err
}

func trapCommand() *cobra.Command {
	var site string
	command := orderCommand("trap PATTERN", "Leave out the URLs that match a regular expression or a report's pattern, from now on",
		` '/calendar/\d+' --site example.org --reason "it has no end"`, cobra.ExactArgs(1), func(args []string) ([]control.Order, error) {
			return []control.Order{{Kind: control.OrderTrap, Site: site, Value: args[0]}}, nil
		})
	command.Flags().StringVar(&site, "site", "", "only on this `DOMAIN` (default every site)")
	return command
}

func addSeedsCommand() *cobra.Command {
	var file string
	command := orderCommand("add NAME [URL...]", "Add seeds to a campaign, for this round and the later ones", " elections candidate.example party.example/news/",
		cobra.MinimumNArgs(1), func(args []string) (orders []control.Order, err error) {
			urls := args[1:]
			if file != "" {
				listed, err := seedsIn(file)
				if urls = append(urls, listed...); err != nil {
					return nil, err
				}
			}
			for _, url := range urls {
				orders = append(orders, control.Order{Kind: control.OrderSeed, Campaign: args[0], Value: url})
			}
			if len(orders) == 0 {
				return nil, errors.New("there is no seed to add; give the campaign's name and then URLs, or a list with --seeds")
			}
			return orders, nil
		})
	command.Flags().StringVar(&file, "seeds", "", "read more from this text, CSV, TSV or DNS zone `FILE`")
	return command
}

func seedsIn(name string) (urls []string, _ error) {
	for line, err := range seeds.ReadFile(name) {
		if err != nil {
			return nil, err
		}
		if line.Fault != nil {
			console.NewDisplay(os.Stderr).Notice(fmt.Sprintf("%s:%d: %v", name, line.Number, line.Fault))
		} else {
			urls = append(urls, line.String())
		}
	}
	return urls, nil
}
