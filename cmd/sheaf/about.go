package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"

	"github.com/sheaf-archive/sheaf/internal/version"
)

// A build is what the program knows of its making. The commit is empty outside a clone.
type build struct {
	Version   string    `json:"version"`
	Commit    string    `json:"commit"`
	Committed time.Time `json:"committed,omitzero"`
	Modified  bool      `json:"modified"`
	Caddy     string    `json:"caddy"`
	Go        string    `json:"go"`
	Platform  string    `json:"platform"`
}

func thisBuild() build {
	b := build{Version: version.Number, Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	b.Caddy, _ = caddy.Version()
	if info, known := debug.ReadBuildInfo(); known {
		for _, s := range info.Settings {
			switch s.Key {
			case "vcs.revision":
				b.Commit = s.Value
			case "vcs.time":
				b.Committed, _ = time.Parse(time.RFC3339, s.Value) // else it is unknown
			case "vcs.modified":
				b.Modified = s.Value == "true"
			}
		}
	}
	return b
}

func (b build) String() string {
	text := "sheaf " + b.Version
	if b.Commit != "" {
		text += fmt.Sprintf(", commit %.12s of %s", b.Commit, b.Committed.Format(time.DateOnly))
	}
	if b.Modified {
		text += " with changes"
	}
	return fmt.Sprintf("%s\nCaddy %s, %s, %s", text, b.Caddy, b.Go, b.Platform)
}

func versionCommand() *cobra.Command {
	var asJSON bool
	command := &cobra.Command{
		Use:     "version",
		Short:   "Show the version of Sheaf",
		Example: "  sheaf version",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			b := thisBuild()
			return printResult(asJSON, b, b.String())
		},
	}
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return command
}

func manpageCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "manpage DIR",
		Short:   "Write a manual page for each command",
		Example: "  sheaf manpage ./man1",
		Args:    cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, dirs []string) error {
			return work(func(context.Context) error {
				if err := os.MkdirAll(dirs[0], 0o755); err != nil {
					return err
				}
				return doc.GenManTree(command.Root(), &doc.GenManHeader{Section: "1", Source: "Sheaf " + version.Number, Manual: "Sheaf manual"}, dirs[0])
			})
		},
	}
}
