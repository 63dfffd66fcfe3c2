package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/serve"
)

func serveCommand() *cobra.Command {
	var (
		options           serve.Options
		names, signatures []string
		cache             bool
	)
	command := &cobra.Command{
		Use:   "serve DIR",
		Short: "Serve a folder as a website with an OAI-PMH endpoint",
		Long: `Serve the files of a folder at /, and offer them over OAI-PMH at /oai, on plain
HTTP. Dotfiles, keys, backups and whatever --exclude names are neither listed
nor served. For HTTPS or anything more, write a Caddyfile and use "sheaf run".`,
		Example: `  sheaf serve ./public
  sheaf serve /var/www --listen :8080 --base-url https://example.org --exclude '/drafts/**'`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			options.Root, options.CacheOff = args[0], !cache
			for _, name := range trimmed(names) {
				options.Plugins = append(options.Plugins, caddymodule.PluginConfig{Name: name})
			}
			if len(signatures) > 0 {
				options.Plugins = append(options.Plugins, caddymodule.PluginConfig{Name: "pronom", Signatures: signatures})
			}
			if err := options.Validate(); err != nil {
				return err
			}
			return work(func(ctx context.Context) error {
				server, err := serve.Start(ctx, options)
				if err != nil {
					return err
				}
				fmt.Printf("Serving %s at %s/\nOAI-PMH endpoint: %s/oai\n", options.Root, server.BaseURL, server.BaseURL)
				<-ctx.Done()
				return server.Stop()
			})
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&options.Listen, "listen", "127.0.0.1:8080", "`ADDRESS` to listen on")
	flags.StringVar(&options.State, "state", "", "`DIR` that remembers changes and deletions (default under Caddy's data folder)")
	flags.StringSliceVar(&names, "plugins", []string{"default"}, "metadata plugins: `default|all|none|a,b,c`")
	flags.StringArrayVar(&signatures, "signatures", nil, signaturesUsage)
	flags.BoolVar(&cache, "cache", true, "keep the plugins' results; --cache=false runs them for every record")
	flags.IntVar(&options.Budget, "budget", 0, "at most `N` plugin runs at once (default half the cores)")
	flags.StringVar(&options.BaseURL, "base-url", "", "the site's public `URL` (default that of --listen)")
	flags.StringVar(&options.AdminEmail, "admin-email", "", "`ADDRESS` that archives may write to")
	flags.StringArrayVar(&options.Exclude, "exclude", nil, "neither list nor serve what matches this `GLOB`; repeatable")
	return command
}
