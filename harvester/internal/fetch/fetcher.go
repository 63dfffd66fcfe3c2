// Package fetch is a harvest's one way out. It owns politeness, limits, retries,
// the harvester's name and the guard against private addresses.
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

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/internal/wait"
	"github.com/sheaf-archive/sheaf/internal/web/weburl"
)

const (
	maxRedirects = 10
	// Patience is how long one request may be put off with Retry-After.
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

	// Pace, Leases and Warden are optional. Fetchers that share Leases must share a Pace.
	Pace   *Pace
	Leases Leases
	Warden Warden
	// Resumes says that another process may have been asking the same servers until now.
	Resumes bool
	// ServersAtOnce is about how many are being asked in turn.
	ServersAtOnce int

	Logins  []Login
	Cookies []ImportedCookie

	// Proxy and NameServer are optional. A route goes past both.
	Proxy      *url.URL
	NameServer netip.AddrPort
	ConnectTo  []Route
	// Typed are the URLs that the user gave. Their servers may be private.
	Typed        []*url.URL
	AllowPrivate bool

	Spools *spool.Pool
	// Report hears of every request as it ends, on the caller's goroutine.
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
	// Server is as in archive.LogEntry, and Size that of the body as far as it was read.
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

	pacer   pacer
	idle    idlePool
	names   *lru.Cache[string, cachedName]
	cookies *cookieStore
	buffers sync.Pool
}

// New returns a Fetcher, which must be closed.
func New(options Options) *Fetcher {
	if options.Network == nil {
		options.Network = systemNetwork(options.NameServer)
	}
	if options.Report == nil {
		options.Report = func(Event) {}
	}
	if options.Warden == nil {
		options.Warden = noWarden{}
	}
	options.Connections = max(options.Connections, 1)
	f := &Fetcher{
		Options: options, cookies: newCookieStore(options.Cookies),
		pacer:   pacer{Pace: cmp.Or(options.Pace, new(Pace)), leases: options.Leases, delay: options.Delay, connections: options.Connections},
		idle:    idlePool{most: max(leastIdle, options.ServersAtOnce), byServer: map[string][]*connection{}},
		buffers: sync.Pool{New: func() any { return new(copyBuffer) }},
	}
	f.names, _ = lru.New[string, cachedName](max(cachedNames, 4*options.ServersAtOnce)) // it fails only for a bad size
	if options.Resumes {
		f.pacer.restedSince = time.Now()
	}
	return f
}

// Close closes the idle connections. No request may be open.
func (f *Fetcher) Close() { f.idle.close() }

// Do sends a GET whose reply is streamed rather than kept. It follows redirects
// and waits for a busy server, but leaves other failures to Retry, since only
// the reader can tell whether a reply is sound.
func (f *Fetcher) Do(req *http.Request) (*http.Response, error) { return f.follow(req, streamed) }

// DoInTime is Do within MaxTime, for a reply that is no list and so must end.
func (f *Fetcher) DoInTime(req *http.Request) (*http.Response, error) { return f.follow(req, timed) }

func (f *Fetcher) follow(req *http.Request, use use) (*http.Response, error) {
	target := req.URL
	for range maxRedirects + 1 {
		x, err := f.sendPatiently(req.Context(), target, req.Header, use)
		if err != nil {
			return nil, err
		}
		location := x.response.Header.Get("Location")
		if x.response.StatusCode/100 != 3 || location == "" {
			return x.response, nil
		}
		x.discard()
		if target, err = weburl.Resolve(target, location); err != nil {
			return nil, Permanent(fmt.Errorf("a redirect cannot be followed: %w", err))
		}
	}
	return nil, Permanent(errors.New("it redirects more than 10 times"))
}

// sendPatiently sends the same request again for as long as Retry-After asks.
func (f *Fetcher) sendPatiently(ctx context.Context, u *url.URL, header http.Header, use use) (*exchange, error) {
	for waited := time.Duration(0); ; {
		x, err := f.send(ctx, u, header, use)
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
		if waited += pause; waited > Patience {
			return nil, Permanent(fmt.Errorf("%w and asks for a wait of over %s in all; try later", busy, Patience))
		}
		f.Report(Event{URL: u.String(), Retry: busy, Pause: pause})
		if err := wait.For(ctx, pause); err != nil {
			return nil, err
		}
	}
}
