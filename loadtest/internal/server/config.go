package server

import (
	"encoding/json"
	"path/filepath"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/fileserver"
	"github.com/caddyserver/caddy/v2/modules/caddytls"
	"github.com/caddyserver/caddy/v2/modules/metrics"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/internal/cli/placeholders"
)

// The paths of the endpoint, and of the metrics on the side.
const (
	EndpointPath = "/oai"
	metricsPath  = "/metrics"
)

func (b *Bench) config(options *caddymodule.Config) []byte {
	files := func(dir string) json.RawMessage {
		return caddyconfig.JSONModuleObject(fileserver.FileServer{Root: placeholders.Escape(dir)}, "handler", "file_server", nil)
	}
	site := []json.RawMessage{files(b.root)}
	if options != nil {
		h := &caddymodule.Handler{Config: *options}
		h.Path, h.BaseURL = EndpointPath, "http://"+b.Address
		h.List = caddymodule.ListAll // the experiment is about all the files that it is given
		h.Root, h.State = placeholders.Escape(b.root), placeholders.Escape(filepath.Join(b.dir, "state"))
		site = append([]json.RawMessage{caddyconfig.JSONModuleObject(h, "handler", "oai_pmh", nil)}, site...)
	}
	on := func(socket string, routes ...caddyhttp.Route) *caddyhttp.Server {
		return &caddyhttp.Server{Listen: []string{socket}, Protocols: []string{"h1"}, AutoHTTPS: &caddyhttp.AutoHTTPSConfig{Disabled: true}, Routes: routes}
	}
	web := caddyhttp.App{GracePeriod: caddy.Duration(time.Second), Servers: map[string]*caddyhttp.Server{
		"site": on("fd/3", caddyhttp.Route{HandlersRaw: site}),
		"side": on("fd/4", caddyhttp.Route{
			MatcherSetsRaw: caddyhttp.RawMatcherSets{{"path": caddyconfig.JSON(caddyhttp.MatchPath{metricsPath}, nil)}},
			HandlersRaw:    []json.RawMessage{caddyconfig.JSONModuleObject(metrics.Metrics{}, "handler", "metrics", nil)},
		}, caddyhttp.Route{HandlersRaw: []json.RawMessage{files(b.SideDir)}}),
	}}
	return caddyconfig.JSON(&caddy.Config{
		Admin: &caddy.AdminConfig{Disabled: true, Config: &caddy.ConfigSettings{Persist: new(false)}},
		AppsRaw: caddy.ModuleMap{
			"http": caddyconfig.JSON(&web, nil),
			"tls":  caddyconfig.JSON(&caddytls.TLS{DisableStorageCheck: true, DisableStorageClean: true}, nil),
		},
	}, nil)
}
