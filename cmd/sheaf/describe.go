package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/describe"
	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin"
)

// A pluginChoice is the flags that say which plugins to run.
type pluginChoice struct {
	names      []string
	configFile string
	options    builtin.Options
}

// use sets the plugins up for the length of some work. A mistyped name is a usage error.
func (p pluginChoice) use(use func([]plugins.Rule) error) error {
	if p.configFile == "" {
		rules, err := builtin.Rules(p.options, trimmed(p.names)...)
		if err != nil {
			return err
		}
		return use(rules)
	}
	rules, release, err := describe.ConfiguredRules(context.Background(), p.configFile, trimmed(p.names))
	if err != nil {
		return failure{err}
	}
	err = use(rules)
	if releaseErr := release(); err == nil && releaseErr != nil {
		return failure{releaseErr}
	}
	return err
}

func describeCommand() *cobra.Command {
	var (
		choice   pluginChoice
		captures archiveDescribing
		asJSON   bool
		files    = describe.Files{Out: os.Stdout, Log: os.Stderr}
	)
	command := &cobra.Command{
		Use:   "describe FILE|DIR... | --archive DIR",
		Short: "Run the metadata plugins on files, or on an archive's captures",
		Long: `Run the metadata plugins. For files and folders, it prints what they find.

With --archive or --cluster, it stores the results in the archive as metadata records.
Each version of a plugin runs once on each distinct payload, so the same command
resumes after an interruption, and later describes only what is new. It may run
beside a harvest.`,
		Example: `  sheaf describe report.pdf
  sheaf describe ./public --plugins pronom,validate --json
  sheaf describe photo.jpg --config Caddyfile
  sheaf describe --archive ./archive --collection elections`,
		RunE: func(command *cobra.Command, paths []string) error {
			isArchive := captures.at != place{}
			if err := checkDescribeUsage(command, paths, isArchive); err != nil {
				return err
			}
			return choice.use(func(rules []plugins.Rule) error {
				if isArchive {
					return captures.run(rules, asJSON)
				}
				files.Rules = rules
				files.JSON = asJSON
				return work(func(ctx context.Context) error { return files.Describe(ctx, paths) })
			})
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&choice.names, "plugins", []string{"all"}, "which to run: `default|all|a,b,c`")
	flags.StringVar(&choice.configFile, "config", "", "take the plugins from this `Caddyfile`, or JSON file")
	flags.StringArrayVar(&choice.options.Signatures, "signatures", nil, signaturesUsage)
	flags.BoolVar(&asJSON, "json", false, "print JSON: an object on a line for each file, or an archive's totals")
	flags.StringVar(&files.ContentType, "type", "", "the `MIME` type that the files would be served as (default by extension, or else by the bytes)")
	captures.at.addFlags(flags)
	flags.StringVar(&captures.collection, "collection", "", "describe only the captures of the collection with this `NAME`")
	flags.BoolVar(&captures.retryFailed, "retry-failed", false, "run a plugin again on the payloads on which it failed or timed out")
	command.MarkFlagsMutuallyExclusive("config", "signatures")
	return command
}

func checkDescribeUsage(command *cobra.Command, paths []string, isArchive bool) error {
	isGiven := command.Flags().Changed
	switch {
	case isArchive && len(paths) > 0:
		return fmt.Errorf("describe takes files or an archive, but not both; leave out %q, and use --collection to choose captures", paths[0])
	case isArchive && isGiven("type"):
		return errors.New("--type is for files; a capture has the type that it was served as")
	case isGiven("cluster") && (isGiven("config") || isGiven("signatures")):
		return errors.New("a cluster's workers run only the built-in plugins, with the signatures that are installed on their machines; leave out --config and --signatures")
	case isArchive:
		return nil
	case isGiven("collection") || isGiven("retry-failed"):
		return errNoArchive
	case len(paths) == 0:
		return errors.New("name the files or folders to describe, or an archive with --archive DIR")
	}
	return nil
}
