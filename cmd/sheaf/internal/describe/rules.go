package describe

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/cmd/sheaf/internal/serve"
	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin"
)

// ConfiguredRules sets up the plugins of a Caddyfile, and returns those among some
// names and groups. The group "all" is all that the file has.
func ConfiguredRules(ctx context.Context, configFile string, names []string) (rules []plugins.Rule, release func() error, _ error) {
	config, err := serve.ReadConfig(configFile)
	if err != nil {
		return nil, nil, err
	}
	sites := serve.SitesIn(config)
	if len(sites) == 0 {
		return nil, nil, fmt.Errorf("no site in %s has oai_pmh, so it names no plugins", configFile)
	}
	rules, release, err = caddymodule.LoadPlugins(ctx, sites)
	if err != nil {
		return nil, nil, err
	}
	if rules, err = chosen(rules, names); err != nil {
		_ = release() // the first error matters
		return nil, nil, fmt.Errorf("%s: %w", configFile, err)
	}
	return rules, release, nil
}

func chosen(rules []plugins.Rule, names []string) ([]plugins.Rule, error) {
	if slices.Contains(names, "all") {
		return rules, nil
	}
	var configured, wanted []string
	for _, rule := range rules {
		configured = append(configured, rule.Name)
	}
	for _, name := range names {
		switch {
		case slices.Contains(configured, name):
			wanted = append(wanted, name)
		case name == "default" || name == "none":
			members, _ := builtin.Names(name) // both are groups
			wanted = append(wanted, members...)
		default:
			return nil, fmt.Errorf("there is no plugin %q; it has %s", name, strings.Join(configured, ", "))
		}
	}
	return slices.DeleteFunc(rules, func(rule plugins.Rule) bool { return !slices.Contains(wanted, rule.Name) }), nil
}

// isBuiltin goes by the plugin's package, since a Caddyfile may give any plugin a built-in's name.
func isBuiltin(rule plugins.Rule) bool {
	return strings.HasPrefix(reflect.TypeOf(rule.Plugin).PkgPath(), reflect.TypeFor[builtin.Options]().PkgPath()+"/")
}
