package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/report"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/console"
)

func reportCommand() *cobra.Command {
	var at place
	var request report.Request
	var kinds strings.Builder
	for _, kind := range report.Kinds() {
		fmt.Fprintf(&kinds, "\n  %-15s %s", kind.Name, kind.About)
	}
	command := &cobra.Command{
		Use:   "report [NAME] --archive DIR",
		Short: "Show what a harvest did, or the formats of a collection",
		Long:  "Show what a harvest did. With no name: crawl, or in HTML all. The reports from\nformats on are about a collection, or without --collection the whole archive.\n" + kinds.String(),
		Example: `  sheaf report hosts --archive ./archive
  sheaf report failed --archive ./archive --host example.org
  sheaf report formats --archive ./archive --collection katrina
  sheaf report --archive ./archive --format html > report.html`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, names []string) error {
			request.Name = strings.Join(names, "")
			request.Notice = console.NewDisplay(os.Stderr).Notice
			request.Place = at.asFlag()
			if err := request.Validate(); err != nil {
				return err
			}
			return at.use(archive.OpenToRead, func(ctx context.Context, h holding) error { return report.Write(ctx, os.Stdout, h.Archive, request) })
		},
	}
	flags := command.Flags()
	at.addFlags(flags)
	flags.StringVar((*string)(&request.Format), "format", string(report.Text), "`text|csv|json|html`")
	flags.Int64Var(&request.Harvest, "harvest", 0, "the harvest's `ID` (default the one that ran last)")
	flags.StringVar(&request.Collection, "collection", "", "the collection with this `NAME`, or its last harvest")
	flags.Int64Var(&request.Against, "against", 0, "compare with the harvest of this `ID` (default the whole round before it)")
	flags.StringVar(&request.Host, "host", "", "in a list of URLs, only those of this `HOST`")
	flags.StringVar(&request.Fate, "fate", "", "in a list of URLs, only those with this `FATE`")
	flags.StringVar(&request.PUID, "puid", "", "in a list of files, only those of the format with this `PUID`")
	flags.StringVar(&request.Sample, "sample", "", "the `FILE` of URLs whose coverage is wanted")
	return command
}

func whyCommand() *cobra.Command {
	var at place
	var harvest int64
	command := &cobra.Command{
		Use:     "why URL --archive DIR",
		Short:   "Explain what happened to a URL, and how it was found",
		Example: "  sheaf why https://example.org/report.pdf --archive ./archive",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, urls []string) error {
			return at.use(archive.OpenToRead, func(ctx context.Context, h holding) error {
				return report.Why(ctx, os.Stdout, h.Archive, urls[0], harvest)
			})
		},
	}
	at.addFlags(command.Flags())
	command.Flags().Int64Var(&harvest, "harvest", 0, "the harvest's `ID` (default the latest that met the URL)")
	return command
}
