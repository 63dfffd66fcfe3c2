package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/console"
	"github.com/sheaf-archive/sheaf/internal/archive/captures"
)

func importCommand() *cobra.Command {
	var at place
	var options archive.ImportOptions
	var asJSON bool
	command := &cobra.Command{
		Use:   "import FILE... --archive DIR",
		Short: "Add other programs' WARC, ARC and WACZ files to an archive",
		Long: `Copy the records of WARC, ARC and WACZ files into an archive. Records that it already
has are skipped. A damaged record is reported with its file and offset, and the import
continues. The exit status is 1 if a file cannot be read at all.`,
		Example: "  sheaf import crawls/*.warc.gz site.wacz --archive ./archive --collection katrina",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, files []string) error {
			if err := captures.CheckCollection(options.Collection); err != nil {
				return err
			}
			return at.use(archive.Open, func(ctx context.Context, h holding) error {
				total, err := importAll(ctx, h.Archive, files, options)
				return errors.Join(err, printResult(asJSON, total, console.Imported(total)))
			})
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	at.addFlags(flags)
	flags.StringVar(&options.Collection, "collection", archive.DefaultCollection, "store the captures in the collection `NAME`")
	flags.BoolVar(&options.IgnoreDigests, "ignore-digests", false, "also import records whose digests do not match their content")
	flags.BoolVar(&asJSON, "json", false, "print the summary as one JSON object")
	return command
}

// importAll goes on after a file that cannot be read.
func importAll(ctx context.Context, a *archive.Archive, files []string, options archive.ImportOptions) (total archive.Imported, err error) {
	display := console.NewDisplay(os.Stderr)
	defer display.Clear()
	options.Damaged = func(d archive.Damage) { display.Notice(console.Damage(d)) }
	total.WARCs = []string{}
	var unread int
	for i, file := range files {
		display.Step(i, len(files), fmt.Sprintf("%d of %d files, %d records", i, len(files), total.Records))
		found, err := a.Import(ctx, file, options)
		if total.Add(found); ctx.Err() != nil {
			return total, errInterrupted
		} else if errors.Is(err, archive.ErrStorage) {
			return total, err
		} else if err != nil {
			unread++
			display.Notice(err.Error())
		}
	}
	if unread > 0 {
		return total, fmt.Errorf("%d of %d files could not be read", unread, len(files))
	}
	return total, nil
}
