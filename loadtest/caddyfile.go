package loadtest

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/internal/content/charsets"
	"github.com/sheaf-archive/sheaf/plugins/builtin"
)

const directive = "oai_pmh"

// readCaddyfile returns the options of the oai_pmh directive, with each plugin
// of a group on its own. Nothing else in the file is interpreted.
func readCaddyfile(path string) (caddymodule.Config, error) {
	if path == "" {
		return caddymodule.Config{Plugins: eachPlugin([]caddymodule.PluginConfig{{Name: "all"}})}, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return caddymodule.Config{}, fmt.Errorf("reading --config: %w", err)
	} else if err := charsets.RequireUTF8(path, content); err != nil {
		return caddymodule.Config{}, err
	}
	blocks, err := caddyfile.Parse(path, content)
	if err != nil {
		return caddymodule.Config{}, fmt.Errorf("%s is not a Caddyfile: %w", path, err)
	}
	var found []caddyfile.Segment
	for _, block := range blocks {
		for _, segment := range block.Segments {
			found = append(found, directivesIn(segment)...)
		}
	}
	if len(found) == 0 {
		return caddymodule.Config{}, fmt.Errorf("%s has no %s directive; add one to a site block, in a file saved as UTF-8", path, directive)
	}
	var first caddymodule.Config
	for i, segment := range found {
		var h caddymodule.Handler
		if err := h.UnmarshalCaddyfile(caddyfile.NewDispenser(segment)); err != nil {
			return first, err
		}
		if config := whatIsTested(h.Config); i == 0 {
			first = config
		} else if !reflect.DeepEqual(config, first) {
			return first, fmt.Errorf("%s:%d: this %s differs from that on line %d; copy the site to test to a file of its own", segment[0].File, segment[0].Line, directive, found[0][0].Line)
		}
	}
	return first, nil
}

// directivesIn also looks inside blocks such as handle and route.
func directivesIn(segment caddyfile.Segment) (found []caddyfile.Segment) {
	d := caddyfile.NewDispenser(segment)
	for line := 0; d.Next(); line = d.Line() {
		if d.Val() != directive || d.Line() == line {
			continue
		}
		tokens := d.NextSegment()
		if len(tokens) > 1 && tokens[1].Line == tokens[0].Line && strings.IndexAny(tokens[1].Text, "*/@") == 0 {
			tokens = slices.Delete(tokens, 1, 2) // a matcher
		}
		found = append(found, tokens)
	}
	return found
}

// whatIsTested leaves out every option that names a place.
func whatIsTested(c caddymodule.Config) caddymodule.Config {
	if len(c.Plugins) == 0 {
		c.Plugins = []caddymodule.PluginConfig{{Name: "default"}}
	}
	return caddymodule.Config{
		PageSize: c.PageSize, MaxInlineSize: c.MaxInlineSize,
		Exclude: c.Exclude, Include: c.Include, FollowSymlinks: c.FollowSymlinks, HideUnlisted: c.HideUnlisted,
		Rescan: c.Rescan, Budget: c.Budget, CacheSize: c.CacheSize, Plugins: eachPlugin(c.Plugins),
	}
}

// eachPlugin takes groups apart. As in the server, an entry replaces what a group brings.
func eachPlugin(configs []caddymodule.PluginConfig) (each []caddymodule.PluginConfig) {
	for _, config := range configs {
		names, err := builtin.Names(config.Name)
		if err != nil {
			names = []string{config.Name}
		}
		for _, name := range names {
			one := config
			if one.Name = name; name != "pronom" {
				one.Signatures = nil
			}
			if i := slices.IndexFunc(each, func(p caddymodule.PluginConfig) bool { return p.Name == name }); i < 0 {
				each = append(each, one)
			} else if name == config.Name {
				each[i] = one
			}
		}
	}
	return each
}
