package serve

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/internal/content/charsets"
)

// ReadConfig reads a Caddyfile, or JSON if its name ends so.
func ReadConfig(path string) (*caddy.Config, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("reading --config: %w", err)
	} else if err := charsets.RequireUTF8(path, content); err != nil {
		return nil, err
	}
	if filepath.Ext(path) != ".json" {
		if content, _, err = caddyconfig.GetAdapter("caddyfile").Adapt(content, map[string]any{"filename": path}); errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("%s is empty; give it a site block with oai_pmh", path)
		} else if err != nil {
			return nil, err
		}
	}
	var config caddy.Config
	if err := caddy.StrictUnmarshalJSON(caddy.RemoveMetaFields(content), &config); err != nil {
		return nil, fmt.Errorf("%s is not Caddy's JSON: %w", path, err)
	}
	return &config, nil
}

// StatesIn returns the state folders that a configuration names.
func StatesIn(config *caddy.Config) (states []string) {
	for _, site := range SitesIn(config) {
		if site.State != "" {
			states = append(states, caddy.NewReplacer().ReplaceKnown(site.State, ""))
		}
	}
	return states
}

// SitesIn returns the settings of each oai_pmh in a configuration.
func SitesIn(config *caddy.Config) (sites []caddymodule.Config) {
	var visit func(routes caddyhttp.RouteList)
	visit = func(routes caddyhttp.RouteList) {
		for _, route := range routes {
			for _, raw := range route.HandlersRaw {
				var handler struct {
					Handler string
					Routes  caddyhttp.RouteList
				}
				var ours caddymodule.Config
				// Another module may use these keys otherwise, and is then passed over.
				if json.Unmarshal(raw, &handler) == nil && handler.Handler == "oai_pmh" && json.Unmarshal(raw, &ours) == nil {
					sites = append(sites, ours)
				}
				visit(handler.Routes)
			}
		}
	}
	var web caddyhttp.App
	if json.Unmarshal(config.AppsRaw["http"], &web) == nil {
		for _, name := range slices.Sorted(maps.Keys(web.Servers)) {
			server := web.Servers[name]
			visit(server.Routes)
			for _, named := range server.NamedRoutes {
				visit(caddyhttp.RouteList{*named})
			}
		}
	}
	return sites
}
