// Package builtin lists the plugins that come with Sheaf.
package builtin

import (
	"fmt"

	"github.com/sheaf-archive/sheaf/internal/suggest"
	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/internal/digest"
	"github.com/sheaf-archive/sheaf/plugins/internal/filemagic"
)

// All returns every built-in plugin, with the types that it understands.
func All() []plugins.Rule {
	return []plugins.Rule{
		{Name: "sha256", Plugin: digest.SHA256{}},
		{Name: "file", Plugin: filemagic.Plugin{}},
	}
}

// Select returns the plugin of a name, or those of a group: "default", "all"
// or "none".
func Select(name string) ([]plugins.Rule, error) {
	switch name {
	case "none":
		return nil, nil
	case "all", "default":
		return All(), nil
	}
	known := []string{"default", "all", "none"}
	for _, rule := range All() {
		if rule.Name == name {
			return []plugins.Rule{rule}, nil
		}
		known = append(known, rule.Name)
	}
	return nil, fmt.Errorf("unknown plugin %q; %s", name, suggest.Among(name, known))
}
