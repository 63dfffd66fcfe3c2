package caddymodule

import (
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
	"github.com/sheaf-archive/sheaf/oaipmh"
)

// address is how a site is named outside, and reached inside.
type address struct {
	baseURL   string // without a slash at the end
	endpoint  string
	link      string // the Link header that announces the endpoint
	probeHost string
	secure    bool
	local     net.Addr
	likeness  string
	// roots are those that the site's routes set, and servesFiles says that they have a file_server.
	roots       []string
	servesFiles bool
	// hasAccessRules says that some route of the site may deny a request.
	hasAccessRules bool
}

func findAddress(h *Handler, config Config, server *caddyhttp.Server, httpPort int) (*address, error) {
	place, err := findPlacement(server, h)
	if err != nil {
		return nil, err
	}
	a := &address{baseURL: config.BaseURL, likeness: place.likeness(server)}
	a.roots, a.servesFiles = place.fixedRoots(server), place.hasFileServer(server)
	a.hasAccessRules = place.hasAccessRules(server)
	port := 0
	if listeners := server.Listeners(); len(listeners) > 0 {
		a.local = listeners[0].Addr()
		if tcp, ok := a.local.(*net.TCPAddr); ok {
			port = tcp.Port
		}
	} else if len(server.Listen) > 0 { // in a dry run
		planned, _ := caddy.ParseNetworkAddress(server.Listen[0])
		port = int(planned.StartPort)
	}
	a.secure = len(server.TLSConnPolicies) > 0 && port != httpPort

	if a.baseURL == "" {
		if len(place.hosts) != 1 || !isLiteral(place.hosts[0]) {
			return nil, errors.New("the site does not have exactly one host name, so its public address is unknown; add a line like this to oai_pmh: base_url https://example.org")
		}
		a.baseURL = a.scheme() + "://" + a.withPort(place.hosts[0], port)
	}
	base, err := url.Parse(a.baseURL)
	if err != nil {
		return nil, err
	}
	host, err := place.probeHost(server, base.Hostname())
	if err != nil {
		return nil, err
	}
	a.probeHost = a.withPort(host, port)
	a.endpoint = a.urlOf(strings.TrimPrefix(config.Path, "/"))
	a.link = "<" + a.endpoint + `>; rel="describedby"; type="text/xml"; profile="` + oaipmh.Namespace + `"`
	return a, nil
}

func (a *address) scheme() string {
	if a.secure {
		return "https"
	}
	return "http"
}

func (a *address) withPort(host string, port int) string {
	joined := net.JoinHostPort(host, strconv.Itoa(port))
	if port == 0 || port == 80 && !a.secure || port == 443 && a.secure {
		return joined[:strings.LastIndexByte(joined, ':')]
	}
	return joined
}

// urlOf returns the identifier of a path under the root.
func (a *address) urlOf(path string) string {
	return a.baseURL + sitepath.Target(path).RequestURI()
}

// pathOf is the inverse of urlOf, for any spelling of the escapes.
func (a *address) pathOf(identifier string) (string, bool) {
	escaped, found := strings.CutPrefix(identifier, a.baseURL+"/")
	target, err := url.ParseRequestURI("/" + escaped)
	if !found || err != nil {
		return "", false
	}
	return sitepath.Of(target), true
}

func (a *address) schemaURL() string { return a.endpoint + schemaPath }
