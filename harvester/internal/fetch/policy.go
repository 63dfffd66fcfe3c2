package fetch

import (
	"context"
	"errors"
	"net/url"
	"time"
)

// ErrBlocked is a Policy's refusal.
var ErrBlocked = errors.New("its site is blocked by an order")

// A Policy is consulted just before each request. Its answers may change at any
// time. It is asked about a host's name, and about its address.
type Policy interface {
	// Paused returns nil, or a channel that is closed when requests may resume.
	Paused() <-chan struct{}
	Blocks(host string) bool
	// Slows returns the site that the host belongs to, if that has a pause of its own.
	Slows(host string) (site string, pause time.Duration)
}

type allowAll struct{}

func (allowAll) Paused() <-chan struct{}              { return nil }
func (allowAll) Blocks(string) bool                   { return false }
func (allowAll) Slows(string) (string, time.Duration) { return "", 0 }

// A siteDelay is a pause that all hosts of a site keep together. It may be zero.
type siteDelay struct {
	site  string
	pause time.Duration
}

func (p *pacer) blocks(u *url.URL, address string) bool {
	return p.policy.Blocks(u.Hostname()) || p.policy.Blocks(address)
}

func (p *pacer) siteDelay(u *url.URL, address string) siteDelay {
	site, pause := p.policy.Slows(u.Hostname())
	if site == "" {
		site, pause = p.policy.Slows(address)
	}
	return siteDelay{site, pause}
}

// acquire waits for a request slot, as the policy allows. It holds no slot while the
// harvest is paused, since other harvests may share the Pace.
func (p *pacer) acquire(ctx context.Context, u *url.URL, server string) (*slot, error) {
	address := AddressOf(server).String()
	for !p.blocks(u, address) {
		if resumed := p.policy.Paused(); resumed != nil {
			select {
			case <-resumed:
				continue
			case <-ctx.Done():
				return nil, ctx.Err()
			}
		}
		slow := p.siteDelay(u, address)
		s, err := p.await(ctx, u.Host, server, slow)
		if err != nil {
			return nil, err
		}
		// The policy may have changed during the wait.
		if p.policy.Paused() == nil && !p.blocks(u, address) && p.siteDelay(u, address) == slow {
			return s, nil
		}
		s.release()
	}
	return nil, Permanent(ErrBlocked)
}
