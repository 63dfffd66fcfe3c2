package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/console"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
)

func indexCommand() *cobra.Command {
	var at place
	var rebuild, listSkipped, asJSON bool
	var options search.UpdateOptions
	command := &cobra.Command{
		Use:   "index --archive DIR",
		Short: "Bring an archive's indexes up to date",
		Long: `Add new captures to an archive's indexes. The archive stays searchable meanwhile.
After an interruption, run the same command to resume. "sheaf search" and
"sheaf browse" also update the indexes automatically.`,
		Example: `  sheaf index --archive ./archive
  sheaf index --archive ./archive --rebuild --signatures ./droid`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			openArchive := archive.OpenExisting
			if rebuild {
				openArchive = archive.Rebuild
			}
			return at.use(openArchive, func(ctx context.Context, h holding) error {
				x, err := h.openText(ctx, rebuild)
				if err != nil {
					return err
				}
				defer x.Close()
				if listSkipped {
					return printSkipped(ctx, h.Archive, x, asJSON)
				}
				h.migrate(ctx)
				options.Wait = true
				progress, err := update(ctx, x, options)
				return errors.Join(err, printResult(asJSON, progress, console.Indexed(progress)))
			})
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	at.addFlags(flags)
	flags.BoolVar(&rebuild, "rebuild", false, "rebuild the indexes from the WARC files; in a cluster, only the full-text index")
	flags.BoolVar(&listSkipped, "skipped", false, "only list the documents whose text was not fully indexed, and why")
	flags.StringArrayVar(&options.Signatures, "signatures", nil, "`PATH` of DROID's signature files for format:, or of their folder; repeatable")
	flags.DurationVar(&options.Timeout, "timeout", search.DefaultTimeout, "skip a document whose text takes longer than this to extract")
	flags.BoolVar(&asJSON, "json", false, "print one JSON object per line")
	command.MarkFlagsMutuallyExclusive("rebuild", "skipped")
	return command
}

func update(ctx context.Context, x fullText, options search.UpdateOptions) (search.Progress, error) {
	display := console.NewDisplay(os.Stderr)
	defer display.Clear()
	options.Committed = func(p search.Progress) {
		display.Step(int(p.Bytes>>10), int(p.BytesInAll>>10), fmt.Sprintf("indexing: %s of %s, %d captures", bytesize.Format(p.Bytes), bytesize.Format(p.BytesInAll), p.Captures))
	}
	progress, err := x.Update(ctx, options)
	if ctx.Err() != nil {
		return progress, errInterrupted
	}
	return progress, err
}

func printSkipped(ctx context.Context, a *archive.Archive, engine search.Engine, asJSON bool) error {
	rules, err := access.Of(ctx, a)
	if err != nil {
		return err
	}
	for s, err := range engine.Skipped(ctx) {
		if err == nil && !rules.ClosesURL(s.URL, s.Time) {
			err = printResult(asJSON, s, console.Damage(archive.Damage{File: s.WARC, Offset: s.Offset, URL: s.URL, Reason: s.Reason}))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
