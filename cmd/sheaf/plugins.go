package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/describe"
	"github.com/sheaf-archive/sheaf/plugins/builtin"
)

const signaturesUsage = "`PATH` of DROID's signature files for pronom, or of their folder; repeatable"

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
