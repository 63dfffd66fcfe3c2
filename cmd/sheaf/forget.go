package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/serve"
	"github.com/sheaf-archive/sheaf/internal/printable"
	"github.com/sheaf-archive/sheaf/internal/weburl"
)

func forgetCommand() *cobra.Command {
	var (
		forgetting caddymodule.Forgetting
		configFile string
	)
	command := &cobra.Command{
		Use:   "forget URL...",
		Short: "Withdraw something that was published by mistake",
		Long: `Remove a URL's record, deletion notice and cached metadata from this machine's
endpoint, whether the server runs or not. Run it as the server's user.

If the site still serves the URL, it stays out of all lists until --undo.
Archives keep what they have harvested.`,
		Example: `  sheaf forget https://example.org/staff/salaries.pdf
  sheaf forget https://example.org/staff/salaries.pdf --config /etc/caddy/Caddyfile`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, urls []string) error {
			for _, address := range urls {
				if _, err := weburl.Parse(address); err != nil {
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
	flags.BoolVar(&forgetting.Undo, "undo", false, "let a URL be listed again")
	return command
}

func forget(ctx context.Context, f caddymodule.Forgetting) error {
	withheld, err := f.Do(ctx)
	switch address := printable.Line(f.URL); {
	case errors.Is(err, caddymodule.ErrNoState):
		return fmt.Errorf("%s: %w; write the URL as the endpoint lists it, run this as the server's user, or give --state or --config", address, err)
	case errors.Is(err, caddymodule.ErrNoRecord) && f.Undo:
		return fmt.Errorf("%s is not withheld, so there is nothing to undo", address)
	case errors.Is(err, caddymodule.ErrNoRecord):
		return fmt.Errorf("%s has no record; write it as the endpoint lists it, with any index.html", address)
	case err != nil:
		return fmt.Errorf("%s: %w", address, err)
	case f.Undo:
		fmt.Println(address, "may be listed again.")
	case withheld:
		fmt.Println(address, "is forgotten, and stays unlisted until --undo. The site was still serving it: remove it there too.")
	default:
		fmt.Println(address, "is forgotten.")
	}
	return nil
}
