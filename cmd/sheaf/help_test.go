package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sheaf-archive/sheaf/internal/cli/flaggroup"
)

func TestEveryCommandIsInAGroup(t *testing.T) {
	root := rootCommand()
	if len(root.Groups()) == 0 {
		t.Fatal("sheaf --help has no groups")
	}
	eachCommand(root, func(parent *cobra.Command) {
		for _, c := range parent.Commands() {
			if len(parent.Groups()) > 0 && !parent.ContainsGroup(c.GroupID) {
				t.Errorf("%s is in no group; add it with addGroup", c.CommandPath())
			}
		}
	})
}

func TestEveryFlagOfHarvestIsInAGroup(t *testing.T) {
	help := succeed(t, command(t, "harvest", "--help"))
	if _, ungrouped, found := strings.Cut(help, string(flaggroup.Other)+":"); found {
		t.Errorf("these flags are in no group:%s", ungrouped)
	}
	_, listed, _ := strings.Cut(help, "\n"+string(flaggroup.Common)+":\n")
	harvestCommand().Flags().VisitAll(func(flag *pflag.Flag) {
		if n := strings.Count(listed, "  --"+flag.Name+" ") + strings.Count(listed, flag.Shorthand+", --"+flag.Name+" "); n != 1 {
			t.Errorf("--%s is listed %d times from the common flags on, want once:\n%s", flag.Name, n, help)
		}
	})
}
