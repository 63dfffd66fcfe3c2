package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/describe"
	"github.com/sheaf-archive/sheaf/plugins/builtin"
)

const signaturesUsage = "`PATH` of DROID's signature files for pronom, or of their folder; repeatable"

func describeCommand() *cobra.Command {
	var (
		options     builtin.Options
		names       []string
		contentType string
	)
	command := &cobra.Command{
		Use:   "describe FILE",
		Short: "Show what the metadata plugins say about a file",
		Example: `  sheaf describe report.pdf
  sheaf describe photo.jpg --plugins exif,pronom --signatures ./droid`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			rules, err := builtin.Rules(options, trimmed(names)...)
			if err != nil {
				return err
			}
			return work(func(ctx context.Context) error { return describe.File(ctx, os.Stdout, args[0], contentType, rules) })
		},
	}
	flags := command.Flags()
	flags.StringSliceVar(&names, "plugins", []string{"all"}, "which to run: `default|all|a,b,c`")
	flags.StringArrayVar(&options.Signatures, "signatures", nil, signaturesUsage)
	flags.StringVar(&contentType, "type", "", "the `MIME` type that it would be served as (default by its extension, or else its bytes)")
	return command
}

func pluginsCommand() *cobra.Command {
	var options builtin.Options
	command := &cobra.Command{
		Use:     "plugins",
		Short:   "List the built-in metadata plugins, with their versions and types",
		Example: "  sheaf plugins",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return work(func(context.Context) error { return describe.Plugins(os.Stdout, options) })
		},
	}
	command.Flags().StringArrayVar(&options.Signatures, "signatures", nil, signaturesUsage)
	return command
}
