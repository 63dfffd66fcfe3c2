package fetch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// A Route sends the connections for some hosts to a fixed address.
type Route struct {
	hostGlob string
	// Port 0 keeps the URL's, and an address that is not valid keeps the host's own.
	address netip.AddrPort
}

// ParseRoute reads HOSTGLOB=IP[:PORT] or HOSTGLOB=:PORT.
func ParseRoute(text string) (Route, error) {
	glob, target, _ := strings.Cut(text, "=")
	address, hasTarget := parseRouteTarget(target)
	route := Route{hostGlob: strings.ToLower(strings.TrimSpace(glob)), address: address}
	_, err := path.Match(route.hostGlob, "")
	if !hasTarget || err != nil || glob == "" || strings.ContainsAny(glob, "/:") {
		return route, fmt.Errorf("%q is not HOSTGLOB=IP[:PORT]; write it like '*.example.org=127.0.0.1:8080'", text)
	}
	return route, nil
}

func parseRouteTarget(text string) (_ netip.AddrPort, ok bool) {
	if address, ok := parseAddress(text); ok {
		return address, true
	}
	digits, found := strings.CutPrefix(strings.TrimSpace(text), ":")
	port, err := strconv.ParseUint(digits, 10, 16)
	return netip.AddrPortFrom(netip.Addr{}, uint16(port)), found && err == nil && port != 0
}

// A destination is where a URL may be reached. Exactly its addresses are dialled,
// so a name cannot point elsewhere between the guard's check and the connection.
type destination struct {
	addresses []netip.AddrPort
	proxied   bool
	// server names the machine, for politeness.
	server string
	// A connection serves every destination with the same reuseKey.
	reuseKey string
}

// AddressOf returns the IP address in the name of a server. Behind a proxy it may not be valid.
func AddressOf(server string) netip.Addr {
	if withPort, err := netip.ParseAddrPort(server); err == nil {
		return withPort.Addr()
	}
	address, _ := netip.ParseAddr(server)
	return address
}

// A resolver finds the destinations of URLs, and guards against private addresses.
type resolver struct {
	names    *nameCache
	routes   []Route
	hasProxy bool
	// typed and allowPrivate are as in Options.
	typed        []*url.URL
	allowPrivate bool
}

func newResolver(options Options) *resolver {
	return &resolver{
		names:        newNameCache(options),
		routes:       options.ConnectTo,
		hasProxy:     options.Proxy != nil,
		typed:        options.Typed,
		allowPrivate: options.AllowPrivate,
	}
}

func (r *resolver) resolve(ctx context.Context, u *url.URL) (destination, error) {
	ownPort, err := strconv.ParseUint(weburl.Port(u), 10, 16)
	if err != nil {
		return destination{}, Permanent(err)
	}
	routed := r.route(u)
	port := cmp.Or(routed.Port(), uint16(ownPort))
	if routed.Addr().IsValid() {
		return newDestination(u, []netip.AddrPort{netip.AddrPortFrom(routed.Addr(), port)}, false), nil
	}
	proxied := r.hasProxy && routed.Port() == 0
	addresses, err := r.guardedAddresses(ctx, u, port)
	switch {
	case err == nil:
		return newDestination(u, addresses, proxied), nil
	case errors.Is(err, ErrPrivateAddress):
		return destination{}, err
	case proxied && ctx.Err() == nil:
		// Behind a proxy, the local name server may not know public names.
		return destination{proxied: true, server: u.Hostname(), reuseKey: weburl.Origin(u)}, nil
	default:
		return destination{}, unreachableError{err}
	}
}

// route returns the target of the first route that matches, or the zero value.
func (r *resolver) route(u *url.URL) netip.AddrPort {
	for _, route := range r.routes {
		if route.matches(u) {
			return route.address
		}
	}
	return netip.AddrPort{}
}

func newDestination(u *url.URL, addresses []netip.AddrPort, proxied bool) destination {
	// Name servers rotate their answers, so the lowest address names the server.
	lowest := slices.MinFunc(addresses, netip.AddrPort.Compare)
	d := destination{addresses: addresses, proxied: proxied, server: lowest.Addr().String(), reuseKey: weburl.Origin(u)}
	if lowest.Addr().IsLoopback() {
		d.server = lowest.String() // on this machine, another port is another program
	}
	if u.Scheme == "http" && !proxied && len(addresses) == 1 {
		d.reuseKey = lowest.String()
	}
	return d
}

func (r Route) matches(u *url.URL) bool {
	matched, _ := path.Match(r.hostGlob, u.Hostname()) // the pattern has been checked
	return matched
}
