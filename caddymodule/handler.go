// Package caddymodule is the oai_pmh handler for Caddy. It offers what a site has
// published over OAI-PMH, each resource as a CRATE. Import it for its side effect, or build
// it into Caddy with xcaddy.
//
// The handler never hands out a file from disk. It asks the site's own routes,
// as an anonymous visitor, and lists and sends only what they answer with 200.
// The endpoint itself is as public as its place among those routes makes it.
package caddymodule

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	"github.com/caddyserver/caddy/v2/modules/caddyevents"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
)

func init() {
	caddy.RegisterModule(new(Handler))
	httpcaddyfile.RegisterHandlerDirective("oai_pmh", parseDirective)
	// After basic_auth, which then covers the endpoint. Before templates,
	// which would run its replies as templates.
	httpcaddyfile.RegisterDirectiveOrder("oai_pmh", httpcaddyfile.Before, "templates")
}

// Handler answers OAI-PMH requests at one path, and has a status page, a sitemap
// and ResourceSync below it. Link headers on the site's answers lead there.
type Handler struct {
	Config

	site *site
}

// CaddyModule implements caddy.Module.
func (*Handler) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: "http.handlers.oai_pmh", New: func() caddy.Module { return new(Handler) }}
}

// Provision touches no file and asks no route: the routes do not exist yet, and
// `caddy validate` provisions beside a running server.
func (h *Handler) Provision(ctx caddy.Context) error {
	config, err := h.withDefaults()
	if err != nil {
		return err
	}
	server, ok := ctx.Value(caddyhttp.ServerCtxKey).(*caddyhttp.Server)
	if !ok {
		return errors.New("oai_pmh must be among the routes of an HTTP server")
	}
	app, err := ctx.App("events")
	events, ok := app.(*caddyevents.App)
	if !ok {
		return fmt.Errorf("loading the events app: %w", err)
	}
	if h.site, err = newSite(ctx, h, config, server, events); err != nil {
		return err
	}
	return events.On("started", h.site)
}

// Cleanup implements caddy.CleanerUpper. Requests in flight go on.
func (h *Handler) Cleanup() error {
	if h.site == nil {
		return nil
	}
	return h.site.close()
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request, next caddyhttp.Handler) error {
	// The path after rewrites, as basic_auth has seen it.
	open, visitor := h.site.doorOf(r.URL.Path), !isProbe(r)
	switch {
	case !visitor && r.Context().Value(haltKey{}) != nil:
		return nil
	case open == nil:
	// The sub-requests of templates drop the context, and so do the probes that an origin passes back.
	case !visitor || r.Header.Get("Caddy-Templates-Include") != "" || r.UserAgent() == probe.UserAgent:
		return refuseProbe(w, r, next)
	default:
		return h.site.serveOwn(open, w, r)
	}
	w = h.site.watching(w, r, visitor)
	if visitor && h.HideUnlisted {
		if err := h.site.refuseUnlisted(r); err != nil {
			return err
		}
	}
	return next.ServeHTTP(w, r)
}

var (
	_ caddy.Provisioner           = (*Handler)(nil)
	_ caddy.CleanerUpper          = (*Handler)(nil)
	_ caddyhttp.MiddlewareHandler = (*Handler)(nil)
)
