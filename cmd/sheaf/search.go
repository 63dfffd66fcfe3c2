package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/archive/access"
	"github.com/sheaf-archive/sheaf/archive/search"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/console"
)

const blocklistUsage = "also treat the URL prefixes in this `FILE` as closed"

func searchCommand() *cobra.Command {
	var at place
	var blocklist string
	var request search.Request
	var explain, asJSON bool
	command := &cobra.Command{
		Use:   "search QUERY --archive DIR",
		Short: "Search the text of an archive",
		Long: `Search the text, titles and URLs of an archive, and the links between its pages.

  levee breach        both words           site:gov            a host or domain suffix
  "new orleans"       a phrase             url:reports/2005    words in the URL
  levee OR dike       either               type:pdf            or image, or application/pdf
  -draft              without it           format:fmt/18       a PRONOM id
  sort:date           every version        collection:katrina
  sort:-date          the latest first     date:200508-200509  each end has 4 to 14 digits`,
		Example: `  sheaf search '"new orleans" levee -draft type:pdf' --archive ./archive
  sheaf search 'levees collection:katrina date:200508-200509 sort:date' --archive ./archive --json`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, words []string) (err error) {
			if request.Query = strings.Join(words, " "); command.Flags().Changed("hits-per-dup") && request.HitsPerDup == 0 {
				request.DedupField = search.DedupNone
			}
			if fault, isMalformed := errors.AsType[*search.RequestError](request.Validate()); isMalformed {
				return errors.New(console.QueryFault(fault))
			}
			return at.use(archive.OpenExisting, func(ctx context.Context, h holding) error {
				results, err := searchUpToDate(ctx, h, request, blocklist)
				if err != nil {
					return err
				}
				return printResult(asJSON, results, console.Hits(results, console.HitStyle{Start: request.Start, Explain: explain, Bold: console.IsTerminal(os.Stdout)}))
			})
		},
	}
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		if strings.Contains(err.Error(), "shorthand") {
			return fmt.Errorf("%w; to leave out a word, quote the whole query and do not begin it with the minus: 'levee -draft'", err)
		}
		return err
	})
	flags := command.Flags()
	flags.SortFlags = false
	at.addFlags(flags)
	flags.IntVar(&request.Count, "count", search.DefaultCount, "show `N` hits")
	flags.IntVar(&request.Start, "start", 0, "skip the first `N` hits")
	flags.StringVar((*string)(&request.DedupField), "dedup-field", "", "`url|site|none`: what makes hits duplicates (default url, or none with sort:date)")
	flags.IntVar(&request.HitsPerDup, "hits-per-dup", 0, "show `N` of each set of duplicates, or with 0 all (default 1)")
	flags.BoolVar(&request.Reverse, "reverse", false, "reverse the order")
	flags.BoolVar(&explain, "explain", false, "show how each score is calculated")
	flags.StringVar(&blocklist, "blocklist", "", blocklistUsage)
	flags.BoolVar(&asJSON, "json", false, "print the results as one JSON object")
	return command
}

// searchUpToDate searches what there is if the index cannot be added to just now.
func searchUpToDate(ctx context.Context, h holding, request search.Request, blocklist string) (_ *search.Results, err error) {
	if blocklist != "" {
		if request.Closed, err = access.Load(blocklist); err != nil {
			return nil, err
		}
	}
	x, err := h.openText(ctx, false)
	if err != nil {
		return nil, err
	}
	defer x.Close()
	var behind error
	if !h.hasOpenSearch() {
		_, behind = update(ctx, x, search.UpdateOptions{})
	}
	if ctx.Err() != nil {
		return nil, behind
	}
	results, err := x.Search(ctx, request)
	if err == nil && results.Partial {
		behind = errors.New("the workers have not indexed every file yet; sheaf index does it now")
	}
	if err == nil && behind != nil {
		results.Partial = true
		console.NewDisplay(os.Stderr).Notice("there may be more hits: " + behind.Error())
	}
	return results, err
}
