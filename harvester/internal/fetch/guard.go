package fetch

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"

	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

// ErrPrivateAddress is the guard's refusal.
var ErrPrivateAddress = errors.New("a private address")

// guardedAddresses returns those of u's addresses that may be dialled.
func (r *resolver) guardedAddresses(ctx context.Context, u *url.URL, port uint16) ([]netip.AddrPort, error) {
	found, err := r.names.lookUp(ctx, u.Hostname())
	if err != nil {
		return nil, err
	}
	trusted := r.mayBePrivate(u)
	var allowed []netip.AddrPort
	for _, address := range found {
		if trusted || isPublic(address.Unmap()) {
			allowed = append(allowed, netip.AddrPortFrom(address.Unmap(), port))
		}
	}
	if len(allowed) == 0 {
		return nil, Permanent(fmt.Errorf("%s is %w and was not named as a URL to harvest; if it is yours, use --allow-private or --connect-to", u.Host, ErrPrivateAddress))
	}
	return allowed, nil
}

func (r *resolver) mayBePrivate(u *url.URL) bool {
	return r.allowPrivate || slices.ContainsFunc(r.typed, func(typed *url.URL) bool { return sameServer(typed, u) })
}

// IsOpenToAll reports whether anyone could get what the Fetcher gets for u: it is sent no
// login, and the guard applies to its server.
func (f *Fetcher) IsOpenToAll(u *url.URL) bool { return !f.HasLogin(u) && !f.resolver.mayBePrivate(u) }

// sameServer allows for the step from HTTP to HTTPS, and for the several names
// of this machine.
func sameServer(a, b *url.URL) bool {
	isLocal := func(u *url.URL) bool { return slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, u.Hostname()) }
	sameHost := a.Hostname() == b.Hostname() || isLocal(a) && isLocal(b)
	return sameHost && (weburl.Port(a) == weburl.Port(b) || a.Port() == "" && b.Port() == "")
}

func isPublic(address netip.Addr) bool {
	if !address.IsGlobalUnicast() || address.IsPrivate() {
		return false
	}
	in := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address.WithZone("")) }
	raw := address.As16()
	switch {
	case in("64:ff9b::/96"): // NAT64
		return isPublic(netip.AddrFrom4([4]byte(raw[12:])))
	case in("2002::/16"): // 6to4
		return isPublic(netip.AddrFrom4([4]byte(raw[2:])))
	}
	// Not routed on the internet, although netip does not call them private.
	return !slices.ContainsFunc([]string{"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4", "::/96", "64:ff9b:1::/48", "fec0::/10"}, in)
}
