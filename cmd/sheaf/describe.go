package main

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/describe"
	"github.com/sheaf-archive/sheaf/plugins/builtin"
)

func describeCommand() *cobra.Command {
	var (
		options    builtin.Options
		names      []string
		configFile string
		files      = describe.Files{Out: os.Stdout, Log: os.Stderr}
	)
	command := &cobra.Command{
		Use:   "describe FILE|DIR...",
		Short: "Show what the metadata plugins say about files",
		Example: `  sheaf describe report.pdf
  sheaf describe ./public --plugins pronom,validate --json
  sheaf describe photo.jpg --config Caddyfile`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, paths []string) (err error) {
			if configFile != "" {
				return work(func(ctx context.Context) error {
					rules, release, err := describe.ConfiguredRules(ctx, configFile, trimmed(names))
					if err != nil {
						return err
					}
					files.Rules = rules
					return errors.Join(files.Describe(ctx, paths), release())
				})
			}
			if files.Rules, err = builtin.Rules(options, trimmed(names)...); err != nil {
				return err
			}
			return work(func(ctx context.Context) error { return files.Describe(ctx, paths) })
		},
	}
	flags := command.Flags()
	flags.StringSliceVar(&names, "plugins", []string{"all"}, "which to run: `default|all|a,b,c`")
	flags.StringVar(&configFile, "config", "", "take the plugins from this `Caddyfile`, or JSON file")
	flags.BoolVar(&files.JSON, "json", false, "print JSON, an object on a line for each file")
	flags.StringArrayVar(&options.Signatures, "signatures", nil, signaturesUsage)
	flags.StringVar(&files.ContentType, "type", "", "the `MIME` type that they would be served as (default by extension, or else by the bytes)")
	command.MarkFlagsMutuallyExclusive("config", "signatures")
	return command
}
