package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"strings"

	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	_ "github.com/caddyserver/caddy/v2/modules/standard" // everything that an ordinary Caddyfile may use
	"github.com/spf13/cobra"

	"github.com/sheaf-archive/sheaf/internal/content/charsets"
)

// caddyCommands returns those of Caddy's commands that make sense here. Others,
// such as upgrade, would replace this program with a plain Caddy.
func caddyCommands() (commands []*cobra.Command) {
	for _, example := range []string{
		"run --config Caddyfile", "reload --config Caddyfile", "stop --config Caddyfile", "validate --config Caddyfile",
		"adapt --config Caddyfile --pretty", "fmt --overwrite Caddyfile", "hash-password < password.txt",
	} {
		name, _, _ := strings.Cut(example, " ")
		original := caddycmd.Commands()[name]
		command := &cobra.Command{Use: name + " " + original.Usage, Short: "Caddy: " + original.Short, Long: strings.TrimSpace(original.Long), Example: "  sheaf " + example}
		original.CobraFunc(command)
		run := command.RunE
		command.RunE = func(command *cobra.Command, args []string) error {
			if err := checkConfigText(command, args); err != nil {
				return failure{err}
			} else if err := run(command, args); err != nil {
				return failure{err}
			}
			return nil
		}
		commands = append(commands, command)
	}
	return commands
}

// checkConfigText names the faults of saving about which Caddy's own errors are a riddle.
func checkConfigText(command *cobra.Command, args []string) error {
	flag := command.Flags().Lookup("config")
	if flag == nil {
		return nil
	}
	name := cmp.Or(flag.Value.String(), strings.Join(args, ""), "Caddyfile")
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil //nolint:nilerr // Caddy says what is missing, and a pipe can be read only once
	}
	text, err := os.ReadFile(name)
	if err != nil {
		return err
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return fmt.Errorf("%s is empty; give it a site block with oai_pmh", name)
	}
	return charsets.RequireUTF8(name, text)
}
