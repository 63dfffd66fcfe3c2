// Package demo shows the whole round on loopback: serve, harvest, change,
// harvest again, verify.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/caddyserver/caddy/v2"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/console"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/serve"
	"github.com/sheaf-archive/sheaf/harvester"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

// Run works in a new temporary folder, and leaves it for the user to look at.
func Run(ctx context.Context, out io.Writer) (err error) {
	dir, err := os.MkdirTemp("", "sheaf-demo-")
	if err != nil {
		return err
	}
	site, archive := filepath.Join(dir, "site"), filepath.Join(dir, "archive")
	if err := writeSite(site); err != nil {
		return err
	}
	server, err := serve.Start(ctx, serve.Options{
		Config: caddymodule.Config{Root: site, State: filepath.Join(dir, "state"), Rescan: caddy.Duration(250 * time.Millisecond)},
		Listen: "127.0.0.1:0", Quiet: true,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	harvest := func() error {
		summary, err := harvester.Run(ctx, harvester.Options{URLs: []string{server.BaseURL}, Archive: archive, Mode: harvester.ModeOAI})
		fmt.Fprintln(out, "  ", console.Summary(summary))
		return err
	}

	fmt.Fprintf(out, "1. Serving a small site at %s/\n2. Harvesting it\n", server.BaseURL)
	if err := harvest(); err != nil {
		return err
	}
	fmt.Fprintln(out, "3. Editing one page, adding one, deleting one\n4. Harvesting only the changes")
	// Long enough for a rescan, where the system cannot watch files.
	if err := errors.Join(changeSite(site), wait.For(ctx, 500*time.Millisecond)); err != nil {
		return err
	}
	if err := harvest(); err != nil {
		return err
	}
	fmt.Fprint(out, "5. Verifying the archive\n   ")
	if err := console.Verify(ctx, archive, out); err != nil {
		return err
	}
	fmt.Fprintf(out, "\nThe archive is in %s\n", archive)
	return nil
}
