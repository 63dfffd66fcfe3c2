package browsertest

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// An Option changes the browser that Watch starts.
type Option func(*settings)

type settings struct {
	hosts []string
	flags []chromedp.ExecAllocatorOption
}

// WithHosts lets the browser reach more names, such as "*.replay.test", on
// loopback at the origin's port.
func WithHosts(patterns ...string) Option {
	return func(s *settings) { s.hosts = append(s.hosts, patterns...) }
}

// WithTestCertificate makes the browser accept a certificate whoever signed it.
func WithTestCertificate() Option {
	return func(s *settings) { s.flags = append(s.flags, chromedp.IgnoreCertErrors) }
}

// Watch starts a browser and returns a wide tab. At the origin's port on
// loopback, it reaches the origin's host and every name below localhost. Its
// other requests go to a proxy, which notes and refuses them.
func Watch(tb testing.TB, origin string, options ...Option) *Watched {
	tb.Helper()
	address, err := url.Parse(origin)
	testkit.Must(tb, err)
	if address.Port() == "" {
		tb.Fatalf("the origin %s needs a port", origin)
	}
	s := settings{hosts: []string{address.Hostname(), "*.localhost"}}
	for _, option := range options {
		option(&s)
	}
	var direct []string
	for _, host := range s.hosts {
		direct = append(direct, net.JoinHostPort(host, address.Port()))
	}
	b := &browser{origin: origin, refused: new(refusingProxy)}
	flags := slices.Concat(s.flags, behindProxy(tb, b.refused, direct))
	return b.start(tb, s.hosts, flags)
}

// behindProxy serves a proxy, and returns the flags that send it every request
// except those for the direct HOST:PORT patterns.
func behindProxy(tb testing.TB, proxy http.Handler, direct []string) []chromedp.ExecAllocatorOption {
	tb.Helper()
	server := httptest.NewServer(proxy)
	tb.Cleanup(server.Close)
	// Without the first rule, Chromium bypasses a proxy for all of loopback.
	bypass := append([]string{"<-loopback>"}, direct...)
	return []chromedp.ExecAllocatorOption{
		chromedp.ProxyServer(server.URL),
		chromedp.Flag("proxy-bypass-list", strings.Join(bypass, ";")),
	}
}

var backgroundHosts = regexp.MustCompile(`(?:^|\.)(?:google|googleapis|gstatic|gvt1|duckduckgo)\.com(?::443)?$`)

// isChromiumsOwn reports whether the browser asks a host for things unbidden.
// Pages often load fonts and libraries from the same domains.
func isChromiumsOwn(host string) bool {
	isForPages := strings.HasPrefix(host, "fonts.") || strings.HasPrefix(host, "ajax.")
	return backgroundHosts.MatchString(host) && !isForPages
}

// controlHost is where WantNoEscape goes on purpose.
const controlHost = "control.test"

// A refusingProxy forwards no request, and notes those that pages made.
type refusingProxy struct {
	mu       sync.Mutex
	requests []string
}

func (p *refusingProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !isChromiumsOwn(r.Host) {
		p.mu.Lock()
		p.requests = append(p.requests, r.Host+r.URL.Path)
		p.mu.Unlock()
	}
	// An empty page leaves no misleading error in the console.
	if r.Host == controlHost {
		w.Header().Set("Content-Type", "text/html")
		return
	}
	w.WriteHeader(http.StatusBadGateway)
}

// take returns the requests since the last call.
func (p *refusingProxy) take() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests := p.requests
	p.requests = nil
	return requests
}

// WantNoEscape fails if any request has left the browser since the last call.
// It navigates the tab away, to show that such a request would be seen.
func (w *Watched) WantNoEscape() {
	w.tb.Helper()
	ctx, cancel := context.WithTimeout(w.Tab, stepLimit)
	defer cancel()
	var seen []string
	isControl := func(request string) bool { return strings.HasPrefix(request, controlHost) }
	testkit.Eventually(w.tb, func() string {
		_ = chromedp.Do(ctx, chromedp.Navigate("http://"+controlHost+"/")) // a failure shows below
		seen = append(seen, w.browser.refused.take()...)
		if !slices.ContainsFunc(seen, isControl) {
			return "the proxy did not see the request for " + controlHost
		}
		return ""
	})
	if escaped := slices.DeleteFunc(seen, isControl); len(escaped) > 0 {
		w.tb.Errorf("requests left the archive: %q", escaped)
	}
}
