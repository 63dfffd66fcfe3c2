package fetch

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sheaf-archive/sheaf/internal/store/spool"
)

// patchyNetwork opens no socket. Only its addresses that end in 9 answer. Those that
// end in 8 refuse at once, and the others are silent.
type patchyNetwork struct {
	fakeNetwork
	addresses string
	attempts  []string
}

func (n *patchyNetwork) LookupNetIP(context.Context, string, string) (found []netip.Addr, _ error) {
	for address := range strings.FieldsSeq(n.addresses) {
		found = append(found, netip.MustParseAddr(address))
	}
	return found, nil
}

func (n *patchyNetwork) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	host := netip.MustParseAddrPort(address).Addr().String()
	n.mu.Lock()
	n.attempts = append(n.attempts, host)
	n.mu.Unlock()
	switch host[len(host)-1] {
	case '9':
		return n.fakeNetwork.DialContext(ctx, network, address)
	case '8':
		return nil, errors.New("refused")
	}
	<-ctx.Done()
	return nil, ctx.Err()
}

func TestAddressesAreRaced(t *testing.T) {
	tests := []struct{ name, addresses, want string }{
		{"four dead IPv6 addresses", "2001:db8::1 2001:db8::2 2001:db8::3 2001:db8::4 203.0.113.9", "[2001:db8::1 203.0.113.9] 250ms 203.0.113.9"},
		{"dead IPv4", "203.0.113.1 203.0.113.2 2001:db8::9", "[203.0.113.1 2001:db8::9] 250ms 2001:db8::9"},
		{"a refusal", "2001:db8::8 203.0.113.9", "[2001:db8::8 203.0.113.9] 0s 203.0.113.9"},
		{"the first answers", "2001:db8::9 203.0.113.9", "[2001:db8::9] 0s 2001:db8::9"},
		{"private addresses among them", "2001:db8::1 10.0.0.9 fd00::9 203.0.113.1", "[2001:db8::1 203.0.113.1] 30.25s unreachable"},
	}
	for _, tt := range tests {
		synctest.Test(t, func(t *testing.T) {
			network := &patchyNetwork{fakeNetwork: fakeNetwork{replies: []string{ok}}, addresses: tt.addresses}
			f := New(Options{Network: network, Spools: spool.NewPool(t.TempDir())})
			defer f.Close()
			start := time.Now()
			r, err := try(t, f, Request{})
			outcome := fmt.Sprint(err)
			if err == nil {
				outcome = r.Payload.Fetch.Server.String()
			} else if errors.Is(err, ErrUnreachable) {
				outcome = "unreachable"
			}
			if got := fmt.Sprint(network.attempts, " ", time.Since(start), " ", outcome); got != tt.want {
				t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
			}
		})
	}
}
