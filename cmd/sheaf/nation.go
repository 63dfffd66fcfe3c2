package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/loadtest/simweb"
)

func nationCommand() *cobra.Command {
	config := simweb.Config{Nation: &simweb.Nation{Film: 120_000_000}}
	var changeEvery time.Duration
	command := &cobra.Command{
		Use:   "nation DIR",
		Short: "Serve a simulated national web for campaigns",
		Long: `Serve a national web on loopback, shaped like New Zealand's of 2008. DIR gets its
zone file, its GeoIP database and the lists that the example campaigns name.
On Ctrl-C it reports what was fetched. The exit status is 1 if a crawler broke a\npoliteness rule: the delay, the number of connections, or robots.txt.`,
		Example: "  sheaf loadtest nation ./dk --tld dk --hosts 200 --delay 20ms --ignored-robots",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, dirs []string) error {
			return work(func(ctx context.Context) error { return serveNation(ctx, config, dirs[0], changeEvery) })
		},
	}
	flags, n := command.Flags(), config.Nation
	flags.StringVar(&n.TLD, "tld", "nz", "its top-level `DOMAIN`")
	flags.IntVar(&n.Largest, "largest", 1000, "its largest sites have `N` URLs")
	flags.Float64Var(&n.Cooperating, "cooperating", 0.1, "the `SHARE` of sites with an OAI-PMH endpoint")
	flags.Float64Var(&n.Change, "change", 0.1, "the `SHARE` of URLs that change each time")
	flags.DurationVar(&changeEvery, "change-every", 0, "time between changes to the sites (default never)")
	flags.BoolVar(&n.IgnoredRobots, "ignored-robots", false, "do not count ignoring robots.txt as a violation")
	addWebFlags(flags, &config)
	return command
}

func serveNation(ctx context.Context, config simweb.Config, dir string, changeEvery time.Duration) (err error) {
	web, err := simweb.Start(ctx, config)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, web.Close()) }()
	if err := web.WriteFiles(dir); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Put a campaign file into %s, and give it all these flags, which keep it off the real web:\n", dir)
	fmt.Printf("sheaf campaign run FILE.yaml --dns %s --connect-to '*=:%d' --allow-private --delay %s --archive DIR\n", web.NameServer(), web.Port(), config.Delay)
	for changes := time.Tick(changeEvery); ; web.Advance() {
		select {
		case <-changes:
		case <-ctx.Done():
			return printTally(web)
		}
	}
}
