package fetch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// The system's resolver does not report a record's TTL.
const (
	nameLifetime = 10 * time.Minute
	cachedNames  = 8192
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
	addresses, err := n.query(ctx, name)
	if err == nil || errors.Is(err, ErrNoSuchName) {
		n.cache.Add(name, cachedName{addresses, err, time.Now().Add(nameLifetime)})
	}
	return addresses, err
}

func (n *nameCache) query(ctx context.Context, name string) ([]netip.Addr, error) {
	asked := name
	// The machine's search domains mean nothing to another name server.
	if n.hasNameServer && strings.Contains(name, ".") {
		asked = strings.TrimSuffix(name, ".") + "."
	}
	addresses, err := n.network.LookupNetIP(ctx, "ip", asked)
	failure, isDNSError := errors.AsType[*net.DNSError](err)
	if !isDNSError {
		return addresses, err
	}
	if failure.IsNotFound {
		return nil, Permanent(fmt.Errorf("the name %s %w", name, ErrNoSuchName))
	}
	// The whole error would name the system's name server, even if another was asked.
	return nil, fmt.Errorf("looking up %s: %s", name, failure.Err)
}
