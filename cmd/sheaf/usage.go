package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sheaf-archive/sheaf/internal/cli/suggest"
)

// explainMistakes makes a mistyped command or flag, anywhere below root, an error that names the right one.
func explainMistakes(root *cobra.Command) {
	root.SetFlagErrorFunc(explainFlag)
	for _, group := range root.Commands() {
		if group.HasSubCommands() {
			group.Args = unknownCommand
			group.RunE = func(group *cobra.Command, _ []string) error { return group.Help() }
		}
	}
}

func unknownCommand(group *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, command := range group.Commands() {
		names = append(names, command.Name())
	}
	slices.Sort(names)
	return fmt.Errorf("%s has no command %q; %s", group.CommandPath(), args[0], suggest.Among(args[0], names))
}

func explainFlag(command *cobra.Command, err error) error {
	unknown, isUnknown := errors.AsType[*pflag.NotExistError](err)
	if !isUnknown {
		return err
	}
	// The flags of a mistyped command are unknown too, but are not the mistake.
	if words := command.Flags().Args(); command.HasSubCommands() && len(words) > 0 {
		return unknownCommand(command, words)
	}
	typed := unknown.GetSpecifiedName()
	if letters := unknown.GetSpecifiedShortnames(); letters != "" {
		typed = letters // a long flag with one dash
	}
	var names []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if meant := suggest.Nearest(typed, names); meant != "" {
		return fmt.Errorf("%w; did you mean --%s?", err, meant)
	}
	return err
}

// addOwnHelp adds cobra's commands now, so that they get examples like the rest.
func addOwnHelp(root *cobra.Command) {
	root.SetCompletionCommandGroupID(aboutSheaf)
	root.SetHelpCommandGroupID(aboutSheaf)
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Example = "  sheaf help campaign run"
		case "completion":
			command.Example = "  sheaf completion bash > sheaf.bash"
			for _, shell := range command.Commands() {
				shell.Example = fmt.Sprintf("  sheaf completion %s > sheaf.%[1]s", shell.Name())
			}
		}
	}
}
