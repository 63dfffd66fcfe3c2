package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/export"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/console"
	"github.com/sheaf-archive/sheaf/internal/cli/date"
	"github.com/sheaf-archive/sheaf/internal/cli/flagvalue"
	"github.com/sheaf-archive/sheaf/internal/store/newfile"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// An exportFormat makes either a stream or a folder.
type exportFormat struct {
	name, suffix string
	isTable      bool
	stream       func(context.Context, io.Writer, *archive.Archive, export.Options) (export.Exported, error)
	folder       func(context.Context, string, *archive.Archive, export.Options) (export.Exported, error)
}

// exportFormats ends with the one that any other name gets.
func exportFormats() []exportFormat {
	return []exportFormat{
		{name: "warc", suffix: ".warc.gz", stream: export.WARC},
		{name: "wacz", suffix: ".wacz", stream: export.WACZ},
		{name: "cdxj", suffix: ".cdxj", stream: export.CDXJ},
		{name: "csv", suffix: ".csv", stream: export.CSV, isTable: true},
		{name: "jsonl", suffix: ".jsonl", stream: export.JSONLines, isTable: true},
		{name: "parquet", suffix: ".parquet", stream: export.Parquet, isTable: true},
		{name: "bagit", folder: export.Bag},
		{name: "files", folder: export.Files},
	}
}

type exportFlags struct {
	format, table, collection, site, blocklist string
	from, until                                date.Date
	includeClosed, asJSON                      bool
}

func exportCommand() *cobra.Command {
	var at place
	var f exportFlags
	command := &cobra.Command{
		Use:   "export TARGET --archive DIR",
		Short: "Write a part of an archive as WARC, WACZ, a BagIt bag, CDXJ, plain files or a table",
		Long: `Write all of an archive, or a collection, site or range of dates. What is closed
is left out.

A TARGET that ends in .warc.gz, .wacz or .cdxj is a file of that format, and - is
standard output. Any other is a folder: a bag with --format bagit, and otherwise
plain files with their metadata and a manifest. Nothing that exists is replaced.

A TARGET that ends in .csv, .jsonl or .parquet is a table, which --table chooses:
  captures  a row for each capture, with its size, title, format and validity
  links     a row for each link in a page, with its source, target and anchor text
  text      a row for each page or document, with its text
Formats and validity come from sheaf describe --archive, so run that first.`,
		Example: `  sheaf export katrina.wacz --archive ./archive --collection katrina
  sheaf export ./deposit --format bagit --archive ./archive --collection katrina --include-closed
  sheaf export ./town --archive ./archive --site example.org --from 2008-01-01 --until 2008-12-31
  sheaf export captures.csv --archive ./archive
  sheaf export links.parquet --table links --archive ./archive --collection katrina
  sheaf export - --format cdxj --archive ./archive`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			selection, err := f.selection()
			if err != nil {
				return err
			}
			format, err := f.formatOf(args[0])
			if err != nil {
				return err
			}
			if err := f.checkTable(format); err != nil {
				return err
			}
			if f.includeClosed && f.blocklist != "" {
				return errors.New("--include-closed would undo --blocklist; give only one of them")
			}
			return at.use(archive.OpenExisting, func(ctx context.Context, h holding) error {
				h.migrate(ctx)
				return f.run(ctx, h.Archive, args[0], format, selection)
			})
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	at.addFlags(flags)
	flags.StringVar(&f.format, "format", "", "`warc|wacz|bagit|cdxj|files|csv|jsonl|parquet` (default by the end of TARGET)")
	flags.StringVar(&f.table, "table", "", "which table, `captures|links|text` (default captures)")
	flags.StringVar(&f.collection, "collection", "", "only the collection with this `NAME`")
	flags.StringVar(&f.site, "site", "", "only this `HOST` and its subdomains or, with a path, the URLs that begin so")
	flags.Var(flagvalue.Date(&f.from, date.Parse), "from", "only captures made on or after this day or time")
	flags.Var(flagvalue.Date(&f.until, date.Parse), "until", "only captures made on or before this day or time")
	flags.StringVar(&f.blocklist, "blocklist", "", blocklistUsage)
	flags.BoolVar(&f.includeClosed, "include-closed", false, "for a deposit: take in closed captures, the closures and operators' orders")
	flags.BoolVar(&f.asJSON, "json", false, "print the summary as one JSON object")
	return command
}

func (f *exportFlags) selection() (archive.Selection, error) {
	s := archive.Selection{Collection: f.collection, From: f.from.First(), Until: f.until.Last(), Match: archive.MatchDomain}
	if !s.Until.IsZero() && s.Until.Before(s.From) {
		return s, fmt.Errorf("--from %s is after --until %s; swap them", f.from, f.until)
	}
	if f.site == "" {
		return s, nil
	}
	site := f.site
	if !strings.ContainsAny(site, "/*") {
		site = "http://" + site // so that a suffix such as gov is a host too
	}
	target, err := access.ParseTarget(site)
	if err != nil {
		return s, fmt.Errorf("--site %w", err)
	}
	u, err := weburl.Parse(target.URL)
	if err != nil {
		return s, err
	}
	s.URL = target.URL
	if u.RequestURI() != "/" || u.Port() != "" {
		s.Match = archive.MatchPrefix
	}
	return s, nil
}

func (f *exportFlags) formatOf(target string) (exportFormat, error) {
	formats := exportFormats()
	endsIn := func(suffix string) bool { return suffix != "" && strings.HasSuffix(strings.ToLower(target), suffix) }
	at := slices.IndexFunc(formats, func(format exportFormat) bool {
		return strings.EqualFold(f.format, format.name) || f.format == "" && endsIn(format.suffix)
	})
	switch {
	case at >= 0:
	case f.format != "":
		return exportFormat{}, fmt.Errorf("--format %q is unknown; use warc, wacz, bagit, cdxj, files, csv, jsonl or parquet", f.format)
	case slices.ContainsFunc([]string{".warc", ".arc", ".gz", ".zip", ".tar", ".cdx", ".bag", ".tsv", ".json", ".ndjson", ".xls", ".xlsx", ".ods"}, endsIn):
		return exportFormat{}, fmt.Errorf("cannot tell what %s is to be; end the name in .warc.gz, .wacz or .cdxj, or for a table in .csv, .jsonl or .parquet, or add --format bagit or --format files for a folder", target)
	default:
		at = len(formats) - 1
	}
	if target == "-" && (formats[at].stream == nil || f.asJSON) {
		return exportFormat{}, errors.New("standard output takes a file's format, such as --format wacz or --format csv, and no --json")
	}
	return formats[at], nil
}

func (f *exportFlags) checkTable(format exportFormat) error {
	if f.table != "" && !format.isTable {
		return errors.New("--table is for a table; end the name in .csv, .jsonl or .parquet")
	}
	return export.Table(f.table).Validate()
}

func (f *exportFlags) run(ctx context.Context, a *archive.Archive, target string, format exportFormat, selection archive.Selection) (err error) {
	display := console.NewDisplay(os.Stderr)
	options := export.Options{
		Selection: selection, IncludeClosed: f.includeClosed, Table: export.Table(f.table),
		Unresolved: func(e archive.Entry) {
			display.Notice(fmt.Sprintf("left out: %s of %s is a revisit of a capture that has not been imported", e.URL, e.Time.Format(time.RFC3339)))
		},
		Damaged: func(d archive.Damage) { display.Notice(fmt.Sprintf("left out: a record of %s: %s", d.URL, d.Reason)) },
		Progress: func(done, total int) {
			display.Step(done, total, fmt.Sprintf("%d of %d captures", done, max(done, total)))
		},
	}
	if f.blocklist != "" {
		if options.Closed, err = access.Load(f.blocklist); err != nil {
			return err
		}
	}
	totals, err := format.write(ctx, target, a, options)
	display.Clear()
	if err != nil && !errors.Is(err, export.ErrIncomplete) {
		return explainExport(ctx, err, target)
	}
	if format.name == "cdxj" && totals.Originals > 0 {
		display.Notice(fmt.Sprintf("%d of its revisits refer to captures that it does not list; a WARC, WACZ or bag would have their bytes", totals.Originals))
	}
	summary := console.Exported
	if format.isTable {
		summary = console.ExportedTable
	}
	if target != "-" {
		return errors.Join(printResult(f.asJSON, totals, summary(totals, target)), err)
	}
	if totals.Closed+totals.ClosedLinks > 0 {
		display.Notice(summary(totals, "standard output"))
	}
	return err
}

// write keeps an export that only lacks some damaged records.
func (format exportFormat) write(ctx context.Context, target string, a *archive.Archive, options export.Options) (export.Exported, error) {
	if format.folder != nil {
		return format.folder(ctx, target, a, options)
	}
	if target == "-" {
		return format.stream(ctx, os.Stdout, a, options)
	}
	var totals export.Exported
	var incomplete error
	err := newfile.Write(target, func(w io.Writer) (err error) {
		totals, err = format.stream(ctx, w, a, options)
		if errors.Is(err, export.ErrIncomplete) {
			incomplete = err
			return nil
		}
		return err
	})
	if err != nil {
		return totals, err
	}
	return totals, incomplete
}

func explainExport(ctx context.Context, err error, target string) error {
	switch {
	case target == "-":
		return err
	case ctx.Err() != nil:
		return fmt.Errorf("interrupted, and %s was not written", target)
	case errors.Is(err, syscall.ENOSPC):
		return fmt.Errorf("%s was not written: %w; make room, or name a place on another disk", target, err)
	}
	return err
}
