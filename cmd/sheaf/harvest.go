package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/console"
	"github.com/sheaf-archive/sheaf/harvester"
)

func harvestCommand() *cobra.Command {
	var (
		options = harvester.Options{MaxWARCSize: archive.DefaultMaxWARCSize}
		mode    string
		asJSON  bool
	)
	command := &cobra.Command{
		Use:   "harvest URL... --archive DIR",
		Short: "Pull what is new on a site into an archive",
		Long: `Pull what is new on a site into an archive.

A URL is a site or its OAI-PMH endpoint. The archive remembers how far each
endpoint and set has been pulled, so the same command later brings only what
changed, and goes on after an interruption.`,
		Example: `  sheaf harvest https://example.org/ --archive ./archive
  sheaf harvest https://example.org/oai --archive ./archive --set mime:image --from 2008-03-13`,
		RunE: func(_ *cobra.Command, urls []string) error {
			options.URLs = urls
			if mode != "auto" && mode != "oai" {
				return fmt.Errorf("--mode %q is not available; use auto or oai", mode)
			}
			if err := options.Validate(); err != nil {
				return err
			}
			return work(func(ctx context.Context) error { return harvest(ctx, options, asJSON) })
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&options.Archive, "archive", "", "the archive's folder `DIR`, made if need be")
	flags.StringVar(&options.Collection, "collection", "", "tag what is stored with this `NAME` (default \"default\")")
	flags.StringVar(&mode, "mode", "auto", "`auto|oai`; both need an OAI-PMH endpoint")
	flags.Var(dateFlag{&options.From}, "from", "only records changed on or after this day or time")
	flags.Var(dateFlag{&options.Until}, "until", "only records changed on or before this day or time")
	flags.StringVar(&options.Set, "set", "", "only the records of this `SPEC`, such as mime:image")
	flags.BoolVar(&options.ByReference, "by-reference", false, "fetch each resource with a request of its own")
	flags.BoolVar(&options.Full, "full", false, "list everything again, and compare it with the archive")
	flags.DurationVar(&options.Delay, "delay", harvester.DefaultDelay, "least pause between requests to one host; 0 turns every pause off")
	flags.StringVar(&options.Contact, "contact", "", "`URL` of your notice to webmasters, put in the User-Agent")
	flags.Var(sizeFlag{&options.MaxFileSize}, "max-file-size", "leave out larger resources (default no limit)")
	flags.DurationVar(&options.MaxFetchTime, "max-fetch-time", 20*time.Minute, "leave out resources that take longer to fetch")
	flags.Var(sizeFlag{&options.MaxWARCSize}, "max-warc-size", "begin a new WARC file at this size")
	flags.StringArrayVar(&options.ConnectTo, "connect-to", nil, "dial there instead: `HOSTGLOB=IP[:PORT]`; repeatable, first match wins")
	flags.BoolVar(&options.AllowPrivate, "allow-private", false, "follow links to loopback and private addresses")
	flags.BoolVar(&asJSON, "json", false, "print the summary as one JSON object")
	return command
}

func harvest(ctx context.Context, options harvester.Options, asJSON bool) error {
	display := console.NewDisplay(os.Stderr)
	options.Notice, options.Progress = display.Notice, display.Progress
	summary, err := harvester.Run(ctx, options)
	display.Clear()
	var printErr error
	if asJSON {
		printErr = json.NewEncoder(os.Stdout).Encode(summary)
	} else {
		_, printErr = fmt.Println(console.Summary(summary))
	}
	return errors.Join(err, printErr)
}
