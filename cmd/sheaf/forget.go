package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/serve"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

func forgetCommand() *cobra.Command {
	var (
		forgetting caddymodule.Forgetting
		configFile string
	)
	command := &cobra.Command{
		Use:   "forget URL|GLOB...",
		Short: "Remove a URL that was published by mistake from the endpoint",
		Long: `Remove a URL's record, deletion notice and cached metadata from this machine's
endpoint, whether the server runs or not. Run it as the server's user.

Write a glob as for --exclude, in quotes. If the machine has several sites, start
the glob with the site's address.

If the site still serves the URL, it stays out of all lists until you run the same
command with --undo. Archives keep what they have already harvested.`,
		Example: `  sheaf forget https://example.org/staff/salaries.pdf
  sheaf forget 'https://example.org/staff/**'
  sheaf forget '*.zip' --config /etc/caddy/Caddyfile`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, urls []string) error {
			for _, address := range urls {
				if err := (caddymodule.Forgetting{URL: address}).Check(); err != nil {
					return err
				}
			}
			return work(func(ctx context.Context) (err error) {
				if configFile != "" {
					config, err := serve.ReadConfig(configFile)
					if err != nil {
						return err
					}
					forgetting.States = append(forgetting.States, serve.StatesIn(config)...)
				}
				for _, forgetting.URL = range urls {
					err = errors.Join(err, forget(ctx, forgetting))
				}
				return err
			})
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&forgetting.States, "state", nil, "the site's state `DIR`, if it is not under Caddy's data folder")
	flags.StringVar(&configFile, "config", "", "take the state folders from this `Caddyfile`")
	flags.BoolVar(&forgetting.Undo, "undo", false, "allow the URL to be listed again")
	return command
}

func forget(ctx context.Context, f caddymodule.Forgetting) error {
	done, err := f.Apply(ctx)
	switch address := printable.Line(f.URL); {
	case errors.Is(err, caddymodule.ErrNoState):
		return fmt.Errorf("%s: %w; write the URL as the endpoint lists it, run this as the server's user, or give --state or --config", address, err)
	case errors.Is(err, caddymodule.ErrNoRecord) && f.Undo:
		return fmt.Errorf("%s is not being kept out of the lists, so there is nothing to undo", address)
	case errors.Is(err, caddymodule.ErrNoRecord):
		return fmt.Errorf("%s has no record; write it as the endpoint lists it, with any index.html", address)
	case err != nil:
		return fmt.Errorf("%s: %w", address, err)
	case f.Undo:
		fmt.Println(address, "may be listed again.")
	case done.Deletions+done.Withheld > 1 && done.Withheld > 0:
		fmt.Printf("%s: %d URLs were removed from the endpoint. The site still serves %d of them, which stay unlisted until --undo: remove them there too.\n", address, done.Deletions+done.Withheld, done.Withheld)
	case done.Deletions > 1:
		fmt.Printf("%s: %d URLs were removed from the endpoint.\n", address, done.Deletions)
	case done.Withheld > 0:
		fmt.Println(address, "was removed from the endpoint, and stays unlisted until --undo. The site still serves it: remove it there too.")
	default:
		fmt.Println(address, "was removed from the endpoint.")
	}
	return nil
}
