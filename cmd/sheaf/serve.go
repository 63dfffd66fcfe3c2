package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/serve"
	"github.com/sheaf-archive/sheaf/internal/cli/bytesize"
)

func serveCommand() *cobra.Command {
	var site siteFlags
	command := &cobra.Command{
		Use:   "serve DIR",
		Short: "Serve a folder as a website with an OAI-PMH endpoint",
		Long: `Serve the files of a folder at /, and offer them over OAI-PMH at /oai, on plain
HTTP. Dotfiles, keys, logs, backups and whatever --exclude names are neither
listed nor served. For HTTPS or more, write a Caddyfile and use "sheaf run".

With --origin it runs as a sidecar next to another web server, such as nginx or
Apache. It then serves only the endpoint, and lists only what the site has
published: its home page, the URLs in its sitemaps, and the files that those link to.`,
		Example: `  sheaf serve ./public
  sheaf serve /var/www --listen :8080 --base-url https://example.org --exclude '/drafts/**'
  sheaf serve /var/www --origin http://127.0.0.1 --base-url https://example.org`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			options, err := site.options(args[0])
			if err != nil {
				return err
			}
			return work(func(ctx context.Context) error {
				server, err := serve.Start(ctx, options)
				if err != nil {
					return err
				}
				if options.Origin == "" {
					fmt.Printf("Serving %s at %s/\n", options.Root, server.BaseURL)
				} else {
					fmt.Printf("Listening at %s/ for the requests that %s forwards\n", server.LocalURL, options.Origin)
				}
				fmt.Printf("OAI-PMH endpoint: %s/oai\nStatus page: %[1]s/oai/status\n", server.BaseURL)
				<-ctx.Done()
				return server.Stop()
			})
		},
	}
	command.Flags().SortFlags = false
	site.addTo(command.Flags())
	return command
}

// siteFlags describe a folder's site, for serve and check.
type siteFlags struct {
	serve.Options
	names, signatures, sitemaps []string
	cache                       bool
	bandwidth                   string
	own                         *pflag.FlagSet
}

func (s *siteFlags) addTo(all *pflag.FlagSet) {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	s.own, flags.SortFlags = flags, false
	flags.StringVar(&s.Listen, "listen", "127.0.0.1:8080", "`ADDRESS` to listen on")
	flags.StringVar(&s.BaseURL, "base-url", "", "the site's public `URL` (default that of --origin or --listen)")
	flags.StringVar(&s.Origin, "origin", "", "fetch every resource from the web server at this `URL`, and serve only the endpoint")
	flags.StringVar((*string)(&s.List), "list", "", "`linked|all`: list what the site links to, or the whole folder (default all, but linked with --origin)")
	flags.StringArrayVar(&s.Publish, "publish", nil, "list what matches this `GLOB` although nothing links to it; repeatable")
	flags.StringArrayVar(&s.ChangeMarkers, "change-marker", nil, "check a CMS's pages only after this `PATH` has changed; repeatable")
	flags.StringArrayVar(&s.sitemaps, "sitemap", nil, "also list what this sitemap names: a `FILE or URL`; repeatable")
	flags.StringArrayVar(&s.Exclude, "exclude", nil, "neither list nor serve what matches this `GLOB`; repeatable")
	flags.StringVar(&s.State, "state", "", "the state `DIR`, which records changes and deletions (default under Caddy's data folder)")
	flags.DurationVar((*time.Duration)(&s.Rescan), "rescan", 5*time.Minute, "time between full scans of files and sitemaps; files are also watched for changes")
	flags.StringSliceVar(&s.names, "plugins", []string{"default"}, "metadata plugins: `default|all|none|a,b,c`")
	flags.StringArrayVar(&s.signatures, "signatures", nil, signaturesUsage)
	flags.BoolVar(&s.cache, "cache", true, "cache the plugins' results; --cache=false runs them for every record")
	flags.IntVar(&s.Budget, "budget", 0, "at most `N` plugin runs at once (default half the cores)")
	flags.IntVar(&s.MaxHarvests, "max-harvests", 0, "at most `N` requests for records at once (default 8)")
	flags.StringVar(&s.bandwidth, "max-bandwidth", "", "limit all harvests together to this `SIZE` per second")
	flags.StringVar(&s.Name, "name", "", "the repository's name, as `TEXT` (default the host)")
	flags.StringVar(&s.AdminEmail, "admin-email", "", "contact `ADDRESS` for archives")
	flags.StringVar(&s.Publisher, "publisher", "", "who publishes the site, as `TEXT`")
	flags.StringVar(&s.Rights, "rights", "", "a statement of rights, as `TEXT`")
	flags.StringVar(&s.License, "license", "", "the `URL` of the site's licence")
	all.AddFlagSet(flags)
}

func (s *siteFlags) given(all *pflag.FlagSet) (names []string) {
	all.Visit(func(flag *pflag.Flag) {
		if s.own.Lookup(flag.Name) != nil {
			names = append(names, flag.Name)
		}
	})
	return names
}

func (s *siteFlags) options(dir string) (o serve.Options, err error) {
	o = s.Options
	o.Root, o.CacheOff = dir, !s.cache
	for _, name := range trimmed(s.names) {
		o.Plugins = append(o.Plugins, caddymodule.PluginConfig{Name: name})
	}
	if len(s.signatures) > 0 {
		o.Plugins = append(o.Plugins, caddymodule.PluginConfig{Name: "pronom", Signatures: s.signatures})
	}
	for _, sitemap := range s.sitemaps {
		if strings.Contains(sitemap, "://") {
			o.SitemapURLs = append(o.SitemapURLs, sitemap)
		} else {
			o.SitemapFiles = append(o.SitemapFiles, sitemap)
		}
	}
	if s.bandwidth != "" {
		if o.MaxBandwidth, err = bytesize.ParseRate(s.bandwidth); err != nil {
			return o, fmt.Errorf("--max-bandwidth: %w", err)
		}
	}
	return o, o.Validate()
}
