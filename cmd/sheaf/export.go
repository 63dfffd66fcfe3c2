package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/export"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/console"
	"github.com/sheaf-archive/sheaf/internal/cli/flagvalue"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

type exportFlags struct {
	format, collection, site string
	from, until              oaipmh.Datestamp
	asJSON                   bool
}

func exportCommand() *cobra.Command {
	var at place
	var f exportFlags
	command := &cobra.Command{
		Use:   "export TARGET --archive DIR",
		Short: "Write a part of an archive as WACZ, CDXJ or plain files",
		Long: `Write all of an archive, or a collection, site or range of dates.

A TARGET that ends in .wacz or .cdxj is a file of that format, and - is standard
output. Any other is a folder of plain files, with their metadata and a manifest.
Nothing that exists is replaced.`,
		Example: `  sheaf export katrina.wacz --archive ./archive --collection katrina
  sheaf export ./town --archive ./archive --site example.org --from 2008-01-01 --until 2008-12-31
  sheaf export - --format cdxj --archive ./archive`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			selection, err := f.selection()
			if err == nil {
				err = f.chooseFormat(args[0])
			}
			if err != nil {
				return err
			}
			return at.use(archive.OpenExisting, func(ctx context.Context, h holding) error {
				h.migrate(ctx)
				return f.run(ctx, h.Archive, args[0], selection)
			})
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	at.addFlags(flags)
	flags.StringVar(&f.format, "format", "", "`wacz|cdxj|files` (default by the end of TARGET)")
	flags.StringVar(&f.collection, "collection", "", "only the collection with this `NAME`")
	flags.StringVar(&f.site, "site", "", "only this `HOST` and its subdomains or, with a path, the URLs that begin so")
	flags.Var(flagvalue.Date(&f.from, oaipmh.ParseDate), "from", "only captures made on or after this day or time")
	flags.Var(flagvalue.Date(&f.until, oaipmh.ParseDate), "until", "only captures made on or before this day or time")
	flags.BoolVar(&f.asJSON, "json", false, "print the summary as one JSON object")
	return command
}

func (f *exportFlags) selection() (archive.Selection, error) {
	s := archive.Selection{Collection: f.collection, From: f.from.First(), Match: archive.MatchDomain}
	if !f.until.IsZero() {
		if s.Until = f.until.Last().Add(time.Second - time.Microsecond); s.Until.Before(s.From) {
			return s, fmt.Errorf("--from %s is after --until %s; swap them", f.from, f.until)
		}
	}
	if s.URL = strings.TrimPrefix(f.site, "*."); s.URL == "" {
		return s, nil
	} else if !strings.Contains(s.URL, "://") {
		s.URL = "http://" + s.URL
	}
	u, err := weburl.Parse(s.URL)
	if err != nil {
		return s, fmt.Errorf("--site %q is not a host or a URL; write it like example.org or example.org/news/", f.site)
	} else if u.Path != "/" || u.RawQuery != "" || u.Port() != "" {
		s.Match = archive.MatchPrefix
	}
	return s, nil
}

func (f *exportFlags) chooseFormat(target string) error {
	switch extension := strings.ToLower(filepath.Ext(target)); {
	case f.format != "":
		f.format = strings.ToLower(f.format)
	case extension == ".wacz" || extension == ".cdxj":
		f.format = extension[1:]
	case slices.Contains([]string{".warc", ".arc", ".gz", ".zip", ".cdx"}, extension):
		return fmt.Errorf("cannot export as %s; end the name in .wacz or .cdxj, or add --format files for a folder of that name", extension)
	default:
		f.format = "files"
	}
	switch {
	case f.format != "wacz" && f.format != "cdxj" && f.format != "files":
		return fmt.Errorf("--format %q is unknown; use wacz, cdxj or files", f.format)
	case target == "-" && (f.format == "files" || f.asJSON):
		return errors.New("standard output takes --format wacz or --format cdxj, and no --json")
	}
	return nil
}

func (f *exportFlags) run(ctx context.Context, a *archive.Archive, target string, selection archive.Selection) (err error) {
	display := console.NewDisplay(os.Stderr)
	options := export.Options{Selection: selection, Unresolved: func(e archive.Entry) {
		display.Notice(fmt.Sprintf("left out: %s of %s is a revisit of a capture that has not been imported", e.URL, e.Time.Format(time.RFC3339)))
	}}
	write := export.CDXJ
	if f.format == "wacz" {
		write = export.WACZ
	}
	var totals export.Exported
	switch {
	case f.format == "files":
		totals, err = export.Files(ctx, target, a, options)
	case target == "-":
		_, err = write(ctx, os.Stdout, a, options)
		return err
	default:
		err = writeNew(target, func(file *os.File) (err error) {
			totals, err = write(ctx, file, a, options)
			return err
		})
	}
	if err != nil {
		return err
	}
	return printResult(f.asJSON, totals, console.Exported(totals, target))
}
