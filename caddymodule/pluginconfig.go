package caddymodule

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/caddyserver/caddy/v2"

	"github.com/sheaf-archive/sheaf/plugins"
	"github.com/sheaf-archive/sheaf/plugins/builtin"
)

// PluginConfig switches on a plugin, or a group of them. A later entry replaces
// an earlier one of the same name, so one of a group can be adjusted.
type PluginConfig struct {
	// Name is that of a built-in plugin, or "default", "all" or "none".
	Name string `json:"name"`

	// Types are patterns of served MIME types, such as image/*. Default: those
	// that the plugin understands.
	Types []string `json:"types,omitempty"`

	// Timeout for one resource. Default: 10s.
	Timeout caddy.Duration `json:"timeout,omitempty"`

	// Weight is the share of the budget that one run takes. Default: 1.
	Weight int `json:"weight,omitempty"`
}

func (p PluginConfig) check() error {
	if p.Timeout < 0 || p.Weight < 0 {
		return fmt.Errorf("plugin %s: timeout and weight cannot be negative; leave one out to get its default", p.Name)
	}
	if _, err := builtin.Select(p.Name); err != nil {
		return err
	}
	return plugins.Types(p.Types).Validate()
}

func pluginRules(configs []PluginConfig) ([]plugins.Rule, error) {
	if len(configs) == 0 {
		configs = []PluginConfig{{Name: "default"}}
	}
	var rules []plugins.Rule
	for _, config := range configs {
		selected, err := builtin.Select(config.Name)
		if err != nil {
			return nil, err
		}
		for _, rule := range selected {
			if len(config.Types) > 0 {
				rule.Types = config.Types
			}
			rule.Timeout = cmp.Or(time.Duration(config.Timeout), rule.Timeout)
			rule.Weight = cmp.Or(config.Weight, rule.Weight)
			switch i := slices.IndexFunc(rules, func(r plugins.Rule) bool { return r.Name == rule.Name }); {
			case i < 0:
				rules = append(rules, rule)
			case rule.Name == config.Name: // a group never undoes an adjustment
				rules[i] = rule
			}
		}
	}
	return rules, nil
}
