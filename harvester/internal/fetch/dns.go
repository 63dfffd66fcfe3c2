package fetch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// The system's resolver does not report a record's TTL.
const (
	nameLifetime = 10 * time.Minute
	// An answer that lacks IPv4 addresses because their query failed is kept only briefly.
	partialLifetime = 2 * time.Second
	cachedNames     = 8192
)

// ErrNoSuchName marks a host name that does not exist in the DNS.
var ErrNoSuchName = errors.New("does not exist")

type cachedName struct {
	addresses []netip.Addr
	err       error
	expires   time.Time
}

// ParseNameServer reads IP[:PORT].
func ParseNameServer(text string) (netip.AddrPort, error) {
	server, ok := parseAddress(text)
	if !ok {
		return server, fmt.Errorf("%q is not the address of a name server; write it like 192.0.2.53 or 127.0.0.1:5353", text)
	}
	if server.Port() == 0 {
		server = netip.AddrPortFrom(server.Addr(), 53)
	}
	return server, nil
}

// parseAddress gives port 0 if there is none.
func parseAddress(text string) (_ netip.AddrPort, ok bool) {
	text = strings.TrimSpace(text)
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		return withPort, true
	}
	address, err := netip.ParseAddr(strings.Trim(text, "[]"))
	return netip.AddrPortFrom(address, 0), err == nil
}

func systemNetwork(nameServer netip.AddrPort) Network {
	resolver := net.DefaultResolver
	if nameServer.IsValid() {
		resolver = &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, nameServer.String())
		}}
	}
	return struct {
		*net.Dialer
		*net.Resolver
	}{&net.Dialer{}, resolver}
}

// A nameCache looks up host names, and caches the answers.
type nameCache struct {
	network Network
	// hasNameServer says that the user has chosen one.
	hasNameServer bool
	cache         *lru.Cache[string, cachedName]
}

func newNameCache(options Options) *nameCache {
	cache, _ := lru.New[string, cachedName](max(cachedNames, 4*options.ServersAtOnce)) // it fails only for a bad size
	return &nameCache{network: options.Network, hasNameServer: options.NameServer.IsValid(), cache: cache}
}

func (n *nameCache) lookUp(ctx context.Context, name string) ([]netip.Addr, error) {
	if literal, err := netip.ParseAddr(name); err == nil {
		return []netip.Addr{literal}, nil
	}
	if cached, found := n.cache.Get(name); found && time.Now().Before(cached.expires) {
		return cached.addresses, cached.err
	}
	addresses, lifetime, err := n.queryBothFamilies(ctx, name)
	if err == nil || errors.Is(err, ErrNoSuchName) {
		n.cache.Add(name, cachedName{addresses, err, time.Now().Add(lifetime)})
	}
	return addresses, err
}

// queryBothFamilies makes up for the resolver, which hides the failure of the query for
// A records behind the answer for AAAA, or the other way round, even if that is empty.
func (n *nameCache) queryBothFamilies(ctx context.Context, name string) (_ []netip.Addr, lifetime time.Duration, _ error) {
	addresses, err := n.query(ctx, "ip", name)
	for _, family := range []string{"ip4", "ip6"} {
		if errors.Is(err, ErrNoSuchName) {
			addresses, err = n.query(ctx, family, name)
		}
	}
	if len(addresses) == 0 || slices.ContainsFunc(addresses, isIPv4) {
		return addresses, nameLifetime, err
	}
	more, err := n.query(ctx, "ip4", name)
	lifetime = nameLifetime
	if err != nil && !errors.Is(err, ErrNoSuchName) {
		lifetime = partialLifetime
	}
	return slices.Concat(addresses, more), lifetime, nil
}

func noSuchName(name string) error {
	return Permanent(fmt.Errorf("the name %s %w", name, ErrNoSuchName))
}

func isIPv4(address netip.Addr) bool { return address.Unmap().Is4() }

func (n *nameCache) query(ctx context.Context, family, name string) ([]netip.Addr, error) {
	asked := name
	// The machine's search domains mean nothing to another name server.
	if n.hasNameServer && strings.Contains(name, ".") {
		asked = strings.TrimSuffix(name, ".") + "."
	}
	addresses, err := n.network.LookupNetIP(ctx, family, asked)
	// The hosts file gives an AddrError if it has the name only in the other family.
	_, isOtherFamily := errors.AsType[*net.AddrError](err)
	if isOtherFamily {
		return nil, noSuchName(name)
	}
	failure, isDNSError := errors.AsType[*net.DNSError](err)
	if !isDNSError {
		return addresses, err
	}
	if failure.IsNotFound {
		return nil, noSuchName(name)
	}
	// The whole error would name the system's name server, even if another was asked.
	return nil, fmt.Errorf("looking up %s: %s", name, failure.Err)
}
