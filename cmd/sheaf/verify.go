package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/console"
	"github.com/sheaf-archive/sheaf/harvester/cluster"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

func verifyCommand() *cobra.Command {
	var at place
	var secondCopy, endpoint string
	command := &cobra.Command{
		Use:   "verify --archive DIR",
		Short: "Check an archive's fixity, and report any damage",
		Long: `Reread every record of an archive, check its digests, and compare the files with
the index. Damage is reported with its file and offset, and the exit status is then 1.
Nothing is changed without --repair-from, so this can run during a harvest.`,
		Example: "  sheaf verify --archive ./archive\n  sheaf verify --cluster $CLUSTER --repair-from /mnt/second-copy",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if at.dir != "" && at.cluster == "" && secondCopy == "" {
				return work(func(ctx context.Context) error { return console.Verify(ctx, at.dir, os.Stdout) })
			}
			second, err := cluster.OpenStore(secondCopy, endpoint)
			if err != nil {
				return err
			}
			return at.use(archive.OpenExisting, func(ctx context.Context, h holding) error {
				damaged, err := console.VerifyOpen(ctx, h.Archive, h.location, os.Stdout)
				if secondCopy != "" && repair(ctx, h.Archive, damaged, second) > 0 {
					_, err = console.VerifyOpen(ctx, h.Archive, h.location, os.Stdout)
				}
				return err
			})
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	at.addFlags(flags)
	flags.StringVar(&secondCopy, "repair-from", "", "repair damaged files from the copy of the archive at this `PLACE`: a folder or s3://BUCKET/PREFIX")
	flags.StringVar(&endpoint, "s3-endpoint", "", "the `URL` of that copy's S3 server (default AWS_ENDPOINT_URL)")
	return command
}

func repair(ctx context.Context, a *archive.Archive, names []string, second archive.Store) (mended int) {
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if err := a.Repair(ctx, name, second); err != nil {
			fmt.Println(printable.Line(fmt.Sprintf("%s is not repaired: %v", name, err)))
		} else {
			mended++
			fmt.Println(printable.Line(name), "is repaired")
		}
	}
	return mended
}
