package caddymodule

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"
)

// A directive cannot see its site's address, so it is read from the routes of
// the running server.

// placement is where a handler stands among a server's routes.
type placement struct {
	top   int      // index of the top-level route
	hosts []string // patterns of the nearest host matcher around it
}

func findPlacement(server *caddyhttp.Server, wanted caddyhttp.MiddlewareHandler) (placement, error) {
	var found []placement
	for i := range server.Routes {
		walkRoutes(server, server.Routes[i:i+1], nil, func(around []caddyhttp.Route, handler caddyhttp.MiddlewareHandler) {
			if h, ok := handler.(*Handler); !ok || h != wanted {
				return
			}
			p := placement{top: i}
			for _, route := range around {
				if hosts := hostsOf(route); len(hosts) > 0 {
					p.hosts = hosts
				}
			}
			found = append(found, p)
		})
	}
	if len(found) != 1 {
		return placement{}, errors.New("oai_pmh must be in exactly one site's routes; move it out of handle_errors, handle_response or a named route that several places invoke")
	}
	return found[0], nil
}

// walkRoutes visits each handler, with the routes that lead to it.
func walkRoutes(server *caddyhttp.Server, routes, around []caddyhttp.Route, visit func([]caddyhttp.Route, caddyhttp.MiddlewareHandler)) {
	const maxNesting = 32 // named routes may invoke each other
	for _, route := range routes {
		path := append(slices.Clip(around), route)
		for _, handler := range route.Handlers {
			visit(path, handler)
			switch h := handler.(type) {
			case *caddyhttp.Subroute:
				walkRoutes(server, h.Routes, path, visit)
			case *caddyhttp.Invoke:
				if named := server.NamedRoutes[h.Name]; named != nil && len(path) < maxNesting {
					walkRoutes(server, []caddyhttp.Route{*named}, path, visit)
				}
			}
		}
	}
}

func hostsOf(route caddyhttp.Route) (hosts []string) {
	repl := caddy.NewReplacer()
	for _, set := range route.MatcherSets {
		for _, matcher := range set {
			if patterns, ok := matcher.(*caddyhttp.MatchHost); ok {
				for _, pattern := range *patterns {
					hosts = append(hosts, repl.ReplaceKnown(pattern, ""))
				}
			}
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

func isLiteral(hostPattern string) bool { return !strings.ContainsAny(hostPattern, "*{") }

// hostMatches follows Caddy: a star stands for one label.
func hostMatches(patterns []string, host string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return slices.EqualFunc(strings.Split(pattern, "."), strings.Split(host, "."), func(p, label string) bool {
			return p == "*" || strings.EqualFold(p, label)
		})
	})
}

// probeHost returns a host that leads to this site and to no other before it.
func (p placement) probeHost(server *caddyhttp.Server, preferred string) (string, error) {
	const madeUp = "sheaf-probe"
	candidates := []string{preferred}
	for _, pattern := range p.hosts {
		candidates = append(candidates, strings.ReplaceAll(pattern, "*", madeUp))
	}
	for _, host := range append(candidates, madeUp+".invalid") {
		taken := slices.ContainsFunc(server.Routes[:p.top], func(earlier caddyhttp.Route) bool {
			return earlier.Terminal && hostMatches(hostsOf(earlier), host)
		})
		if !taken && isLiteral(host) && (len(p.hosts) == 0 || hostMatches(p.hosts, host)) {
			return host, nil
		}
	}
	return "", errors.New("no host name leads to this site; give its block an address that no earlier site block matches")
}

// walkSite visits the handlers that a visitor of the site may pass through.
func (p placement) walkSite(server *caddyhttp.Server, visit func([]caddyhttp.Route, caddyhttp.MiddlewareHandler)) {
	routes := server.Routes
	if routes[p.top].Terminal {
		routes = routes[p.top : p.top+1]
	}
	walkRoutes(server, routes, nil, visit)
}

// likeness describes the site's routes.
func (p placement) likeness(server *caddyhttp.Server) string {
	var description strings.Builder
	p.walkSite(server, func(around []caddyhttp.Route, handler caddyhttp.MiddlewareHandler) {
		// What cannot be marshalled is still told apart by its type.
		matchers, _ := json.Marshal(around[len(around)-1].MatcherSets)
		settings, _ := json.Marshal(handler)
		fmt.Fprintf(&description, "%s %T %s\n", matchers, handler, settings)
	})
	return description.String()
}

func (p placement) hasFileServer(server *caddyhttp.Server) (has bool) {
	p.walkSite(server, func(_ []caddyhttp.Route, handler caddyhttp.MiddlewareHandler) {
		has = has || caddy.GetModuleID(handler) == "http.handlers.file_server"
	})
	return has
}

func (p placement) hasAccessRules(server *caddyhttp.Server) (has bool) {
	p.walkSite(server, func(_ []caddyhttp.Route, handler caddyhttp.MiddlewareHandler) {
		has = has || isAccessRule(handler)
	})
	return has
}

// fixedRoots returns the values of the root directives that may apply to the site,
// with global placeholders expanded and those of requests left standing.
func (p placement) fixedRoots(server *caddyhttp.Server) (roots []string) {
	repl := caddy.NewReplacer()
	note := func(_ []caddyhttp.Route, handler caddyhttp.MiddlewareHandler) {
		if vars, ok := handler.(*caddyhttp.VarsMiddleware); ok {
			if root, ok := (*vars)["root"].(string); ok {
				roots = append(roots, repl.ReplaceKnown(root, ""))
			}
		}
	}
	p.walkSite(server, note)
	earlier := slices.DeleteFunc(slices.Clone(server.Routes[:p.top]), func(route caddyhttp.Route) bool { return route.Terminal })
	walkRoutes(server, earlier, nil, note)
	slices.Sort(roots)
	return slices.Compact(roots)
}
