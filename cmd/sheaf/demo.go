package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/demo"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "demo",
		Short:   "Try Sheaf: serve, harvest and verify a small site on this machine",
		Example: "  sheaf demo",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return work(func(ctx context.Context) error { return demo.Run(ctx, os.Stdout) })
		},
	}
}
