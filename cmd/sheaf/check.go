package main

import (
	"context"
	"errors"
	"os"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/check"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/serve"
)

func checkCommand() *cobra.Command {
	var (
		site        siteFlags
		configFile  string
		all, asJSON bool
	)
	command := &cobra.Command{
		Use:   "check DIR | --config Caddyfile",
		Short: "Show what an endpoint would make public, without starting it",
		Long: `Request the site's files and pages as an anonymous visitor would, and report what
the endpoint would list. The biggest risks come first: likely secrets, errors in the
configuration, listed files that nothing links to, photos and videos with GPS
positions, and documents that name their authors. Then come the files that are left
out and why, dead links, the full list, and the size of a full harvest.

With DIR it takes the flags of "sheaf serve". It opens no port and changes nothing.
The exit status is 1 if it finds a likely secret or a configuration error.`,
		Example: `  sheaf check ./public --exclude '/drafts/**'
  sheaf check --config /etc/caddy/Caddyfile --all`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, dirs []string) error {
			if (len(dirs) == 0) == (configFile == "") {
				return errors.New("name either a folder, or a Caddyfile with --config")
			}
			read := func() (*caddy.Config, error) { return serve.ReadConfig(configFile) }
			if given := site.given(command.Flags()); configFile != "" && len(given) > 0 {
				return errors.New("--" + strings.Join(given, " and --") + " cannot be combined with --config; set that option in the Caddyfile")
			} else if configFile == "" {
				options, err := site.options(dirs[0])
				if read = options.CaddyConfig; err != nil {
					return err
				}
			}
			return work(func(ctx context.Context) error {
				config, err := read()
				if err != nil {
					return err
				}
				return dryRun(ctx, config, all, asJSON)
			})
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&configFile, "config", "", "check the sites of this `Caddyfile`, or JSON file")
	flags.BoolVar(&all, "all", false, "print every list in full")
	flags.BoolVar(&asJSON, "json", false, "print everything as JSON, one object per site")
	site.addTo(flags)
	return command
}

func dryRun(ctx context.Context, config *caddy.Config, all, asJSON bool) error {
	surveys, err := caddymodule.DryRun(ctx, config)
	if err != nil {
		return err
	}
	if asJSON {
		for _, survey := range surveys {
			err = errors.Join(err, printResult(true, survey, ""))
		}
	} else {
		err = check.Write(os.Stdout, surveys, all)
	}
	for _, survey := range surveys {
		if len(survey.Secrets) > 0 {
			return errors.Join(err, errors.New("a likely secret would be listed"))
		}
	}
	for _, survey := range surveys {
		if len(survey.Mistakes) > 0 {
			return errors.Join(err, errors.New("the configuration has errors"))
		}
	}
	return err
}
