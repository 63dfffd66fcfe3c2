package caddymodule

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/caddyserver/caddy/v2"

	"github.com/sheaf-archive/sheaf/plugins"
)

// LoadPlugins sets up the plugins of some sites without starting a server. A plugin
// that several sites set up alike comes once. Call release when they are done with.
func LoadPlugins(ctx context.Context, sites []Config) (rules []plugins.Rule, release func() error, _ error) {
	modules, cancel := caddy.NewContext(caddy.Context{Context: ctx})
	var all []plugins.Rule
	release = func() (err error) {
		defer cancel()
		for _, rule := range all {
			if closer, ok := rule.Plugin.(io.Closer); ok {
				err = errors.Join(err, closer.Close())
			}
		}
		return err
	}
	for _, site := range sites {
		loaded, err := checkAndLoad(modules, site.Plugins)
		if err != nil {
			return nil, nil, errors.Join(err, release())
		}
		all = append(all, loaded...)
	}
	for _, rule := range all {
		isAlike := func(r plugins.Rule) bool { return r.Identity() == rule.Identity() && slices.Equal(r.Types, rule.Types) }
		if !slices.ContainsFunc(rules, isAlike) {
			rules = append(rules, rule)
		}
	}
	return rules, release, nil
}

func checkAndLoad(ctx caddy.Context, configs []PluginConfig) ([]plugins.Rule, error) {
	for _, config := range configs {
		if err := config.check(); err != nil {
			return nil, err
		}
	}
	return loadPlugins(ctx, configs)
}
