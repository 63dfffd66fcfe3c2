package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/review"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/console"
)

func reviewCommand() *cobra.Command {
	var at place
	var options review.Options
	var asJSON bool
	command := &cobra.Command{
		Use:   "review --archive DIR",
		Short: "Check the quality of captured pages by replaying them in a browser",
		Long: `Replay the latest capture of each page in Chromium or Chrome, and report missing
resources. No request goes to the live sites. The results are stored for "sheaf browse"
and "sheaf harvest --patch". After an interruption, run the same command to resume.`,
		Example: `  sheaf review --archive ./archive
  sheaf review --archive ./archive --harvest 1 --json`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return at.use(archive.OpenExisting, func(ctx context.Context, h holding) error {
				h.migrate(ctx)
				display := console.NewDisplay(os.Stderr)
				options.Progress = func(done, total int) {
					display.Step(done, total, fmt.Sprintf("reviewing: %d of %d pages", done, total))
				}
				results, err := review.Run(ctx, h.Archive, options)
				display.Clear()
				if err != nil && ctx.Err() != nil {
					return errInterrupted
				}
				if err != nil {
					return err
				}
				return printResult(asJSON, results, console.Reviewed(results))
			})
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	at.addFlags(flags)
	flags.Int64Var(&options.Harvest, "harvest", 0, "review the pages of the harvest with this `ID`")
	flags.StringVar(&options.Collection, "collection", "", "review the pages of the collection with this `NAME`")
	flags.StringVar(&options.Blocklist, "blocklist", "", blocklistUsage)
	flags.StringVar(&options.BrowserPath, "browser-path", "", "the browser's executable `FILE` (default: the system's Chromium or Chrome)")
	flags.IntVar(&options.Browsers, "browsers", 0, "open `N` pages at once (default: depends on cores and memory)")
	flags.BoolVar(&asJSON, "json", false, "print a JSON array, with an object for each page")
	command.MarkFlagsMutuallyExclusive("harvest", "collection")
	return command
}
