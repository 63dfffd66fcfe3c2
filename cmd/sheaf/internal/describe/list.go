package describe

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/sheaf-archive/sheaf/plugins/builtin"
)

// Plugins prints a table of the built-in plugins.
func Plugins(out io.Writer, options builtin.Options) error {
	rules, err := builtin.Rules(options, "all")
	if err != nil {
		return err
	}
	defaults, err := builtin.Names("default")
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tDEFAULT\tVERSION\tTYPES")
	for _, rule := range rules {
		isDefault := "no"
		if slices.Contains(defaults, rule.Name) {
			isDefault = "yes"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", rule.Name, isDefault, rule.Plugin.Version(), cmp.Or(strings.Join(rule.Types, " "), "*/*"))
	}
	return table.Flush()
}
