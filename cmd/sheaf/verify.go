package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/console"
)

func verifyCommand() *cobra.Command {
	var dir string
	command := &cobra.Command{
		Use:   "verify --archive DIR",
		Short: "Reread an archive and name any damage",
		Long: `Reread every record of an archive, check its digests, and compare the files with
the index. Damage is named by file and offset, and the exit status is then 1.
Nothing is changed, so this may run beside a harvest.`,
		Example: "  sheaf verify --archive ./archive",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if dir == "" {
				return errNoArchive
			}
			return work(func(ctx context.Context) error { return console.Verify(ctx, dir, os.Stdout) })
		},
	}
	command.Flags().StringVar(&dir, "archive", "", "the archive's folder `DIR`")
	return command
}
