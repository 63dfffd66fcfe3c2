// Package serve runs a Caddy that serves one folder with an OAI-PMH endpoint,
// and reads the configurations of others.
// Caddy has one configuration for each process, so only one can run at a time.
package serve

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp/fileserver"
	"github.com/caddyserver/caddy/v2/modules/caddytls"
	"github.com/caddyserver/caddy/v2/modules/logging"

	"github.com/sheaf-archive/sheaf/caddymodule"
	"github.com/sheaf-archive/sheaf/internal/cli/placeholders"
)

// Options are the handler's, with Root required, and where to listen.
type Options struct {
	caddymodule.Config
	// Listen is HOST:PORT. Port 0 takes a free one.
	Listen string
	// Quiet logs only errors.
	Quiet bool
}

// Validate explains the first option that is wrong.
func (o Options) Validate() error { return cmp.Or(CheckListen(o.Listen), o.Check()) }

// CheckListen explains what is wrong with the value of --listen.
func CheckListen(address string) error {
	_, port, err := net.SplitHostPort(address)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return fmt.Errorf("--listen %q is not an address; write it like 127.0.0.1:8080 or :8080", address)
	}
	return nil
}

// Server is a running Caddy.
type Server struct {
	// BaseURL is the site's public address, and LocalURL where this server listens.
	BaseURL, LocalURL string
}

// Start returns once the site is being served.
func Start(ctx context.Context, o Options) (_ *Server, err error) {
	if o.Listen, err = freeAddress(ctx, o.Listen); err != nil {
		return nil, err
	}
	config, err := o.CaddyConfig()
	if err == nil {
		err = caddy.Run(config)
	}
	return &Server{BaseURL: o.baseURL(), LocalURL: LocalURL(o.Listen)}, err
}

func (o Options) baseURL() string {
	return strings.TrimRight(cmp.Or(o.BaseURL, o.Origin, LocalURL(o.Listen)), "/")
}

// CaddyConfig returns the configuration that Start would run.
func (o Options) CaddyConfig() (_ *caddy.Config, err error) {
	if info, err := os.Stat(o.Root); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder that can be read; name the one that holds the site's files", o.Root)
	}
	if o.Root, err = filepath.Abs(o.Root); err != nil {
		return nil, err
	}
	o.BaseURL = o.baseURL()
	// One port may serve another folder tomorrow, and that is another site.
	o.State = cmp.Or(o.State, caddymodule.DefaultState(o.BaseURL+"/oai", o.Root))
	o.Root, o.State, o.HideUnlisted = placeholders.Escape(o.Root), placeholders.Escape(o.State), true
	o.SitemapFiles, o.ChangeMarkers = escaped(o.SitemapFiles), escaped(o.ChangeMarkers)
	// Whoever serves a folder publishes it.
	if o.List == "" && o.Origin == "" {
		o.List = caddymodule.ListAll
	}
	return o.caddyConfig(), nil
}

func escaped(paths []string) (all []string) {
	for _, path := range paths {
		all = append(all, placeholders.Escape(path))
	}
	return all
}

// Stop gives requests in flight a moment to end.
func (*Server) Stop() error { return caddy.Stop() }

// freeAddress tries the address first, because Caddy would share a port that
// another Caddy has, and each would get half of the requests.
func freeAddress(ctx context.Context, address string) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return "", fmt.Errorf("%w; choose another address with --listen", err)
	}
	host, _, hostErr := net.SplitHostPort(address)
	_, port, portErr := net.SplitHostPort(listener.Addr().String())
	return net.JoinHostPort(host, port), errors.Join(hostErr, portErr, listener.Close())
}

// LocalURL is where this machine reaches a server that listens on an address.
func LocalURL(address string) string {
	host, port, _ := net.SplitHostPort(address)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "localhost"
	}
	return strings.TrimSuffix("http://"+net.JoinHostPort(host, port), ":80")
}

func (o Options) caddyConfig() *caddy.Config {
	handlers := []json.RawMessage{
		caddyconfig.JSONModuleObject(&caddymodule.Handler{Config: o.Config}, "handler", "oai_pmh", nil),
		caddyconfig.JSONModuleObject(fileserver.FileServer{Root: o.Root}, "handler", "file_server", nil),
	}
	if o.Origin != "" {
		handlers[1] = caddyconfig.JSONModuleObject(caddyhttp.StaticError{StatusCode: "404"}, "handler", "error", nil)
	}
	web := &caddyhttp.App{
		GracePeriod: caddy.Duration(5 * time.Second),
		Servers: map[string]*caddyhttp.Server{"sheaf": {
			Listen:    []string{o.Listen},
			Protocols: []string{"h1"},
			AutoHTTPS: &caddyhttp.AutoHTTPSConfig{Disabled: true},
			Routes:    caddyhttp.RouteList{{HandlersRaw: handlers}},
		}},
	}
	return &caddy.Config{
		Admin:   &caddy.AdminConfig{Disabled: true, Config: &caddy.ConfigSettings{Persist: new(false)}},
		Logging: o.logging(),
		AppsRaw: caddy.ModuleMap{
			"http": caddyconfig.JSON(web, nil),
			"tls":  caddyconfig.JSON(&caddytls.TLS{DisableStorageCheck: true, DisableStorageClean: true}, nil),
		},
	}
}

// logging shows what the handler says, and only the errors of the rest of Caddy.
func (o Options) logging() *caddy.Logging {
	const handler = "http.handlers.oai_pmh"
	plain := caddyconfig.JSONModuleObject(&logging.ConsoleEncoder{LogEncoderConfig: logging.LogEncoderConfig{LevelFormat: "upper"}}, "format", "console", nil)
	level := "INFO"
	if o.Quiet {
		level = "ERROR"
	}
	return &caddy.Logging{Logs: map[string]*caddy.CustomLog{
		caddy.DefaultLoggerName: {BaseLog: caddy.BaseLog{EncoderRaw: plain, Level: "ERROR"}, Exclude: []string{handler}},
		"sheaf":                 {BaseLog: caddy.BaseLog{EncoderRaw: plain, Level: level}, Include: []string{handler}},
	}}
}
