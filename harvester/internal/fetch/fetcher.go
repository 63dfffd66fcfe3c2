// Package fetch sends every request of a harvest. It owns politeness, limits, retries,
// the User-Agent and the guard against private addresses.
//
// It speaks HTTP/1.1 over connections of its own, because an archive wants the
// bytes as they crossed the wire, and http.Transport does not show them.
//
// A Fetcher may be shared between goroutines. It keeps only so many requests
// open to a server, so close a response before asking the same one for another.
package fetch

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync"
	"time"

	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/internal/wait"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const (
	maxRedirects = 10
	// Patience is how long one request may be postponed with Retry-After.
	Patience = 10 * time.Minute
)

// Network makes connections and looks up names.
type Network interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Options configure a Fetcher.
type Options struct {
	UserAgent string
	// Delay is the least pause between two requests to a host or a server, and
	// the first pause before a retry. With 0, only Retry-After makes a pause.
	Delay time.Duration
	// Connections is how many requests may be open to one server. Default: 1.
	Connections int
	// MaxSize and MaxTime limit what is recorded, if they are not 0. They do not
	// apply to Do.
	MaxSize int64
	MaxTime time.Duration

	// Pace, Leases and Policy are optional. Fetchers that share Leases must share a Pace.
	Pace   *Pace
	Leases Leases
	Policy Policy
	// Resumes says that another process may have been asking the same servers until now.
	Resumes bool
	// ServersAtOnce is about how many are being crawled at a time.
	ServersAtOnce int

	Logins  []Login
	Cookies []ImportedCookie

	// Proxy and NameServer are optional. A route bypasses both.
	Proxy      *url.URL
	NameServer netip.AddrPort
	ConnectTo  []Route
	// Typed are the URLs that the user gave. Their servers may be private.
	Typed        []*url.URL
	AllowPrivate bool

	Spools *spool.Pool
	// Report is called for every request as it ends, on the caller's goroutine.
	Report func(Event)

	// Network and Roots default to the system's.
	Network Network
	Roots   *x509.CertPool
}

// An Event is a request that has ended, or the decision to repeat one.
type Event struct {
	URL      string
	Status   int   // 0 if no response came
	Received int64 // bytes on the wire
	// Server is as in crawllog.Entry, and Size that of the body as far as it was read.
	Server string
	Size   int64
	// Recorded says that its caller has the bytes, and decides their fate.
	Recorded bool
	// Dropped says that a recording, whose request has been reported, was of no use.
	Dropped          bool
	CertificateFault string

	// Retry, if not nil, is why the request will be made again after Pause.
	Retry error
	Pause time.Duration
}

// A Fetcher makes all the requests of one harvest.
type Fetcher struct {
	Options

	resolver    *resolver
	pacer       *pacer
	dialer      *dialer
	idle        *idlePool
	credentials *credentials
	buffers     sync.Pool
}

// New returns a Fetcher, which must be closed.
func New(options Options) *Fetcher {
	if options.Network == nil {
		options.Network = systemNetwork(options.NameServer)
	}
	if options.Report == nil {
		options.Report = func(Event) {}
	}
	options.Connections = max(options.Connections, 1)
	return &Fetcher{
		Options:     options,
		resolver:    newResolver(options),
		pacer:       newPacer(options),
		dialer:      &dialer{network: options.Network, roots: options.Roots, proxy: options.Proxy, userAgent: options.UserAgent},
		idle:        newIdlePool(max(minIdleCapacity, options.ServersAtOnce)),
		credentials: &credentials{logins: options.Logins, cookies: newCookieStore(options.Cookies), typed: options.Typed, proxy: options.Proxy},
		buffers:     sync.Pool{New: func() any { return new(copyBuffer) }},
	}
}

// Server names the machine behind a URL. Hosts that share one share its pace.
func (f *Fetcher) Server(ctx context.Context, u *url.URL) (string, error) {
	d, err := f.resolver.resolve(ctx, u)
	return d.server, err
}

// SetCrawlDelay slows the requests to u's host, whose robots.txt was fetched at asked.
// The delay is forgotten a minute after the last request's pause, so set it for each visit.
func (f *Fetcher) SetCrawlDelay(u *url.URL, delay time.Duration, asked time.Time) {
	f.pacer.setCrawlDelay(u.Host, delay, asked)
}

// Ready returns from when u's host, and the given server, may be asked again.
func (f *Fetcher) Ready(u *url.URL, server string) (forHost, forServer time.Time) {
	return f.pacer.ready(u, server)
}

// Close closes the idle connections. No request may be open.
func (f *Fetcher) Close() { f.idle.close() }

// Do sends a GET whose reply is streamed rather than kept. It follows redirects
// and waits for a busy server, but leaves other failures to Retry, since only
// the reader can tell whether a reply is sound.
func (f *Fetcher) Do(req *http.Request) (*http.Response, error) { return f.follow(req, streamed) }

// DoInTime is Do within MaxTime, for a reply that is not a list of unknown length.
func (f *Fetcher) DoInTime(req *http.Request) (*http.Response, error) { return f.follow(req, timed) }

func (f *Fetcher) follow(req *http.Request, use use) (*http.Response, error) {
	if req.Method != http.MethodGet && req.Method != "" {
		return nil, Permanent(fmt.Errorf("a reply to %s cannot be streamed; use Try", req.Method))
	}
	target := req.URL
	for range maxRedirects + 1 {
		x, err := f.sendUntilNotBusy(req.Context(), Request{URL: target, Header: req.Header}, use)
		if err != nil {
			return nil, err
		}
		location := x.response.Header.Get("Location")
		if x.response.StatusCode/100 != 3 || location == "" {
			return x.response, nil
		}
		x.discard()
		target, err = weburl.Resolve(target, location)
		if err != nil {
			return nil, Permanent(fmt.Errorf("a redirect cannot be followed: %w", err))
		}
	}
	return nil, Permanent(errors.New("it redirects more than 10 times"))
}

// sendUntilNotBusy sends a GET again for as long as Retry-After asks.
func (f *Fetcher) sendUntilNotBusy(ctx context.Context, req Request, use use) (*exchange, error) {
	var waited time.Duration
	for {
		x, err := f.send(ctx, req, use)
		if err != nil {
			return nil, err
		}
		pause, asked := wait.RetryAfter(x.response)
		if !asked {
			return x, nil
		}
		x.discard()
		pause = cmp.Or(pause, time.Second)
		busy := fmt.Errorf("the server is busy (HTTP %d)", x.response.StatusCode)
		waited += pause
		if waited > Patience {
			return nil, Permanent(fmt.Errorf("%w and asks for a wait of over %s in all; try later", busy, Patience))
		}
		f.Report(Event{URL: req.URL.String(), Retry: busy, Pause: pause})
		if err := wait.For(ctx, pause); err != nil {
			return nil, err
		}
	}
}
