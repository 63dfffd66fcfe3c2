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
	address, ok := parseAddress(target)
	if digits, found := strings.CutPrefix(strings.TrimSpace(target), ":"); found && !ok {
		port, err := strconv.ParseUint(digits, 10, 16)
		address, ok = netip.AddrPortFrom(netip.Addr{}, uint16(port)), err == nil && port != 0
	}
	route := Route{hostGlob: strings.ToLower(strings.TrimSpace(glob)), address: address}
	if _, err := path.Match(route.hostGlob, ""); !ok || err != nil || glob == "" || strings.ContainsAny(glob, "/:") {
		return route, fmt.Errorf("%q is not HOSTGLOB=IP[:PORT]; write it like '*.example.org=127.0.0.1:8080'", text)
	}
	return route, nil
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

// Server names the machine behind a URL. Hosts that share one share its pace.
func (f *Fetcher) Server(ctx context.Context, u *url.URL) (string, error) {
	d, err := f.destination(ctx, u)
	return d.server, err
}

func (f *Fetcher) destination(ctx context.Context, u *url.URL) (d destination, err error) {
	port, err := strconv.ParseUint(weburl.Port(u), 10, 16)
	if err != nil {
		return d, Permanent(err)
	}
	var routed netip.AddrPort
	if i := slices.IndexFunc(f.ConnectTo, func(r Route) bool { return r.matches(u) }); i >= 0 {
		routed = f.ConnectTo[i].address
	}
	if dialled := cmp.Or(routed.Port(), uint16(port)); routed.Addr().IsValid() {
		d.addresses = []netip.AddrPort{netip.AddrPortFrom(routed.Addr(), dialled)}
	} else {
		d.proxied = f.Proxy != nil && routed.Port() == 0
		d.addresses, err = f.guardedAddresses(ctx, u, dialled)
	}
	switch {
	case err == nil:
	case errors.Is(err, ErrPrivateAddress):
		return d, err
	case d.proxied && ctx.Err() == nil:
		// Behind a proxy, there may be no name server that knows the world.
		return destination{proxied: true, server: u.Hostname(), reuseKey: weburl.Origin(u)}, nil
	default:
		return d, unreachableError{err}
	}
	// Name servers rotate their answers.
	sorted := slices.SortedFunc(slices.Values(d.addresses), netip.AddrPort.Compare)
	d.server, d.reuseKey = sorted[0].Addr().String(), weburl.Origin(u)
	if sorted[0].Addr().IsLoopback() {
		d.server = sorted[0].String() // here, another port is another program
	}
	if u.Scheme == "http" && !d.proxied && len(sorted) == 1 {
		d.reuseKey = sorted[0].String()
	}
	return d, nil
}

func (r Route) matches(u *url.URL) bool {
	matched, _ := path.Match(r.hostGlob, u.Hostname()) // the pattern has been checked
	return matched
}
