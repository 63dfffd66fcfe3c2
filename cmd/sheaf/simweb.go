package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/loadtest/simweb"
)

func webCommand() *cobra.Command {
	var config simweb.Config
	command := &cobra.Command{
		Use:   "web SEEDFILE",
		Short: "Serve a simulated web to crawl",
		Long: `Serve a simulated web on loopback, and write its home pages' URLs to a new seed file.
On Ctrl-C it reports what was fetched. The exit status is 1 if a crawler broke a
politeness rule: the delay, the number of connections, or robots.txt.`,
		Example: "  sheaf loadtest web seeds.txt --hosts 100 --urls 2000",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, files []string) error {
			return work(func(ctx context.Context) error { return serveWeb(ctx, config, files[0]) })
		},
	}
	flags := command.Flags()
	flags.IntVar(&config.URLs, "urls", 2000, "simulate `N` URLs in total")
	addWebFlags(flags, &config)
	return command
}

func addWebFlags(flags *pflag.FlagSet, config *simweb.Config) {
	flags.IntVar(&config.Hosts, "hosts", 100, "simulate `N` hosts")
	flags.Uint64Var(&config.Seed, "seed", 1, "the same `N` gives the same web")
	flags.DurationVar(&config.Latency, "latency", 0, "the longest response time of a server")
	flags.DurationVar(&config.Delay, "delay", harvester.DefaultDelay, "the delay that servers expect between requests")
	flags.IntVar(&config.Connections, "connections", 1, "servers expect at most `N` requests at once")
}

func serveWeb(ctx context.Context, config simweb.Config, seedFile string) (err error) {
	web, err := simweb.Start(ctx, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, web.Close()) }()
	file, err := os.OpenFile(seedFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return fmt.Errorf("%w; name a new file for the seeds", err)
	}
	_, err = fmt.Fprintln(file, strings.Join(slices.Collect(web.Seeds()), "\n"))
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	fmt.Printf("sheaf harvest --seeds %q --dns %s --allow-private --delay %s --connections %d --archive DIR\n", seedFile, web.NameServer(), config.Delay, config.Connections)
	<-ctx.Done()
	return printTally(web)
}

func printTally(web *simweb.Web) error {
	tally, urls := web.Tally(), 0
	for range web.URLs() {
		urls++
	}
	fmt.Printf("%d of %d URLs were fetched, with %d repeats, in %d requests\n", tally.Fetched, urls, tally.Repeats, tally.Requests)
	if tally.Breaches > 0 {
		return fmt.Errorf("%d politeness violations, including:\n%s", tally.Breaches, strings.Join(web.Breaches(), "\n"))
	}
	return nil
}
