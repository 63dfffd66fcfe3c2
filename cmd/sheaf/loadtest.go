package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
	"github.com/sheaf-archive/sheaf/loadtest"
	"github.com/sheaf-archive/sheaf/loadtest/papersite"
)

func loadtestCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "loadtest", Short: "Measure how harvests affect a server and its visitors",
		Example: "  sheaf loadtest run --out quick --quick",
	}
	command.AddCommand(siteCommand(), experimentCommand(), compareCommand(), webCommand(), nationCommand())
	return command
}

func siteCommand() *cobra.Command {
	var options papersite.Options
	command := &cobra.Command{
		Use:     "site DIR",
		Short:   "Generate the test site of Smith and Nelson's paper",
		Long:    "Write the site of Table 1 in Smith and Nelson's evaluation of CRATE: 1,084 files, 78 MB.",
		Example: "  sheaf loadtest site ./site",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, dirs []string) error {
			if err := options.Validate(); err != nil {
				return err
			}
			return work(func(ctx context.Context) error {
				totals, err := papersite.Write(ctx, dirs[0], options)
				if err == nil {
					fmt.Printf("Wrote %d files, %s, to %s\n", totals.Files, bytesize.Format(totals.Bytes), dirs[0])
				}
				return err
			})
		},
	}
	command.Flags().IntVar(&options.Scale, "scale", 1, "make it `N` times as large")
	command.Flags().Uint64Var(&options.Seed, "seed", 1, "the same `N` gives the same site")
	return command
}

func experimentCommand() *cobra.Command {
	options := loadtest.Options{Progress: os.Stderr}
	command := &cobra.Command{
		Use:   "run --out DIR",
		Short: "Run the load test, and write a report",
		Long: `Start a server on loopback, find its capacity, and time each kind of harvest
with visitor traffic at 0%, 50% and 100% of that capacity. The results go to
report.html, results.csv and results.json in DIR. Keep the machine otherwise idle.`,
		Example: `  sheaf loadtest run --out quick --quick
  sheaf loadtest run --out mine --site /var/www --config /etc/caddy/Caddyfile --rate 200
  sheaf loadtest run --out sweep --rows wget,all --budget 1,2,4 --repeat 5`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			options.Rows = trimmed(options.Rows)
			err := work(func(ctx context.Context) error { return loadtest.Run(ctx, options, os.Stdout) })
			if errors.Is(err, loadtest.ErrOptions) {
				return errors.Unwrap(err)
			}
			return err
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&options.Out, "out", "", "`DIR` for the report and the results")
	flags.BoolVar(&options.Quick, "quick", false, "measure briefly, and end within two minutes")
	flags.StringVar(&options.Site, "site", "", "serve this `DIR`, which is only read (default the paper's site)")
	flags.StringVar(&options.Caddyfile, "config", "", "take the oai_pmh options from this `Caddyfile` (default all built-in plugins)")
	flags.StringSliceVar(&options.Rows, "rows", nil, "run only these rows (test cases) or groups, `a,b`, and the baseline")
	flags.IntSliceVar(&options.Budgets, "budget", nil, "run the rows with plugins under each of these budgets, `N,N`")
	flags.IntVar(&options.Rate, "rate", 0, "use `N` requests per second as the full load (default the server's capacity)")
	flags.IntVar(&options.Repeat, "repeat", 0, "run each row `N` times (default 3, or 1 with --quick)")
	flags.Uint64Var(&options.Seed, "seed", 1, "the same `N` gives the same site, requests and order")
	flags.DurationVar(&options.Timeout, "timeout", 30*time.Minute, "fail a row if one harvest takes longer")
	return command
}

func compareCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "compare A B",
		Short:   "Compare the results of two load tests",
		Long:    "Compare the results of two load tests. Name each by its --out folder or its results.json.",
		Example: "  sheaf loadtest compare before after",
		Args:    cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, runs []string) error {
			return work(func(context.Context) error { return loadtest.Compare(os.Stdout, runs[0], runs[1]) })
		},
	}
}
