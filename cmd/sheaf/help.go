package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/internal/cli/flaggroup"
)

// The help lists commands in the order in which they are added, so the common ones come first.
func init() { cobra.EnableCommandSorting = false }

// addGroup adds commands to parent, and lists them under a heading in its help.
func addGroup(parent *cobra.Command, heading string, commands ...*cobra.Command) {
	parent.AddGroup(&cobra.Group{ID: heading, Title: heading + ":"})
	for _, command := range commands {
		command.GroupID = heading
		parent.AddCommand(command)
	}
}

// groupFlags makes a command's help list its flags by group.
func groupFlags(command *cobra.Command) {
	command.SetUsageFunc(func(c *cobra.Command) error {
		c.InitDefaultHelpFlag()
		flaggroup.Common.Add(c.Flags().Lookup("help"))
		_, err := fmt.Fprintf(c.OutOrStderr(), "Usage:\n  %s\n\nExamples:\n%s\n\n%s", c.UseLine(), c.Example, flaggroup.Usages(c.Flags()))
		return err
	})
}
