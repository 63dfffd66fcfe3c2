// Package flaggroup lists a command's flags under headings in its help.
package flaggroup

import (
	"strings"

	"github.com/spf13/pflag"
)

// A Group is a heading in the help.
type Group string

// The groups of a harvest's flags.
const (
	Common     Group = "Common flags"
	Kind       Group = "Kind of harvest"
	Browser    Group = "Pages that need a browser"
	Politeness Group = "Politeness and speed"
	Limits     Group = "Limits"
	Endpoints  Group = "OAI-PMH and ResourceSync endpoints"
	Logins     Group = "Logins"
	Network    Group = "Network and cluster"
	// Other has the flags that were put in no group.
	Other Group = "Other flags"
)

var inOrder = []Group{Common, Kind, Politeness, Limits, Browser, Endpoints, Logins, Network, Other}

const annotation = "sheaf_group"

// Add puts a flag in the group.
func (g Group) Add(flag *pflag.Flag) {
	if flag.Annotations == nil {
		flag.Annotations = map[string][]string{}
	}
	flag.Annotations[annotation] = []string{string(g)}
}

func groupOf(flag *pflag.Flag) Group {
	values := flag.Annotations[annotation]
	if len(values) == 0 || values[0] == "" {
		return Other
	}
	return Group(values[0])
}

// Usages returns the help for the flags, with a heading for each group that has any.
func Usages(flags *pflag.FlagSet) string {
	var sections []string
	for _, group := range inOrder {
		members := pflag.NewFlagSet("", pflag.ContinueOnError)
		members.SortFlags = false
		flags.VisitAll(func(flag *pflag.Flag) {
			if groupOf(flag) == group {
				members.AddFlag(flag)
			}
		})
		if members.HasAvailableFlags() {
			sections = append(sections, string(group)+":\n"+members.FlagUsages())
		}
	}
	return strings.Join(sections, "\n")
}
