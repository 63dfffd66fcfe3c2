package fetch

import (
	"context"
	"net"
	"net/netip"
	"time"
)

const (
	// attemptDelay is the Connection Attempt Delay of RFC 8305.
	attemptDelay = 250 * time.Millisecond
	// A name may have dozens of dead addresses.
	maxAddresses = 8
)

type dialResult struct {
	socket net.Conn
	peer   netip.Addr
	err    error
}

// dialAny races addresses as RFC 8305 describes, and returns the first connection.
// The next attempt begins when one fails, or after attemptDelay.
func (d *dialer) dialAny(ctx context.Context, addresses []netip.AddrPort) (socket net.Conn, peer netip.Addr, err error) {
	if len(addresses) == 1 {
		socket, err = d.dial(ctx, addresses[0].String())
		return socket, addresses[0].Addr(), err
	}
	waiting := alternateFamilies(addresses)
	waiting = waiting[:min(maxAddresses, len(waiting))]

	ctx, cancel := context.WithCancel(ctx)
	results := make(chan dialResult)
	running := 0
	defer func() {
		cancel()
		closeLosers(results, running)
	}()
	for len(waiting) > 0 || running > 0 {
		var nextAttempt <-chan time.Time
		if len(waiting) > 0 {
			address := waiting[0]
			waiting = waiting[1:]
			running++
			go func() {
				socket, err := d.dial(ctx, address.String())
				results <- dialResult{socket, address.Addr(), err}
			}()
			nextAttempt = time.After(attemptDelay)
		}
		select {
		case <-nextAttempt:
		case result := <-results:
			running--
			if result.err == nil {
				return result.socket, result.peer, nil
			}
			err = result.err
		}
	}
	return nil, netip.Addr{}, err
}

// closeLosers waits for attempts that have been cancelled, since one may still succeed.
func closeLosers(results <-chan dialResult, running int) {
	for range running {
		if result := <-results; result.err == nil {
			_ = result.socket.Close()
		}
	}
}

// alternateFamilies keeps the resolver's first choice, and its order within IPv4 and IPv6.
func alternateFamilies(addresses []netip.AddrPort) []netip.AddrPort {
	var preferred, others []netip.AddrPort
	for _, address := range addresses {
		if isIPv4(address.Addr()) == isIPv4(addresses[0].Addr()) {
			preferred = append(preferred, address)
		} else {
			others = append(others, address)
		}
	}
	ordered := make([]netip.AddrPort, 0, len(addresses))
	for i := range max(len(preferred), len(others)) {
		if i < len(preferred) {
			ordered = append(ordered, preferred[i])
		}
		if i < len(others) {
			ordered = append(ordered, others[i])
		}
	}
	return ordered
}
