package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/signatures"
)

func signaturesCommand() *cobra.Command {
	var places []string
	update := &cobra.Command{
		Use:   "update",
		Short: "Install PRONOM's current signature files",
		Long: `Download DROID's signature file and container signature file from The National
Archives, check them, and make them this user's default for every command.
If anything fails, the installed files are not changed.`,
		Example: `  sheaf signatures update
  sheaf signatures update --from ./droid`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return work(func(ctx context.Context) error { return signatures.Update(ctx, os.Stdout, places) })
		},
	}
	update.Flags().StringArrayVar(&places, "from", []string{signatures.OfficialPage},
		"the `URL|FILE` of a signature file, or of a page or folder that has them; repeatable")
	command := &cobra.Command{Use: "signatures", Short: "Manage the PRONOM signatures that identify file formats", Example: "  sheaf signatures update"}
	command.AddCommand(update)
	return command
}
