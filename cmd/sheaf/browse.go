package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/readingroom"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/serve"
	"github.com/sheaf-archive/sheaf/internal/cli/printable"
)

func browseCommand() *cobra.Command {
	var at place
	var options readingroom.Options
	command := &cobra.Command{
		Use:   "browse --archive DIR",
		Short: "Replay and search an archive in a web browser",
		Long: `Start a web server for an archive, with replay, search, reports, Memento and the
CDX API. It can run during harvests, and shows new captures as they arrive. The
--users and --blocklist files are reloaded when they change.`,
		Example: `  sheaf browse --archive ./archive
  echo "ada:$(sheaf hash-password)" >> users.txt
  sheaf browse --archive ./archive --users users.txt --blocklist closed.txt --base-url https://archive.example.org --replay-domain replay.example.net`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			if err := serve.CheckListen(options.Listen); err != nil {
				return err
			}
			options.Log = slog.New(slog.NewTextHandler(os.Stderr, nil))
			return at.use(archive.OpenExisting, func(ctx context.Context, h holding) error {
				h.migrate(ctx)
				options.Ready = func(address string) {
					fmt.Printf("Browse %s at %s/\n", printable.Line(h.location), serve.LocalURL(address))
				}
				if h.hasOpenSearch() {
					x, err := h.openText(ctx, false)
					if err != nil {
						return err
					}
					defer x.Close()
					options.Search = x
				}
				return readingroom.Serve(ctx, h.Archive, options)
			})
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	at.addFlags(flags)
	flags.StringVar(&options.Listen, "listen", "127.0.0.1:8081", "`ADDRESS` to listen on")
	flags.StringVar(&options.Users, "users", "", "require a login; this `FILE` has a NAME:HASH line for each user")
	flags.StringVar(&options.Blocklist, "blocklist", "", blocklistUsage)
	flags.StringVar(&options.BaseURL, "base-url", "", "the archive's public `URL`, when it is behind a reverse proxy")
	flags.StringVar(&options.ReplayDomain, "replay-domain", "", "serve archived sites on subdomains of this `DOMAIN` (default: of replay.localhost)")
	return command
}
