package caddymodule

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/sheaf-archive/sheaf/caddymodule/internal/governor"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/probe"
	"github.com/sheaf-archive/sheaf/caddymodule/internal/sitepath"
)

type probeKey struct{}

// haltKey marks a probe that is to go no further than this handler.
type haltKey struct{}

func isProbe(r *http.Request) bool {
	return r.Context().Value(probeKey{}) != nil
}

// A prober sends requests through a server's routes inside the process, as an
// anonymous stranger would. Going to the routes directly keeps them out of the
// access log, and keeps an error page from passing for a file.
type prober struct {
	server   *caddyhttp.Server
	routes   caddyhttp.Handler
	address  *address
	governor *governor.Governor
	buffers  sync.Pool
}

func (s *site) newProber(a *address) (*prober, error) {
	// Copies without Caddy's metrics, which would count each probe as a visit.
	routes := slices.Clone(s.server.Routes)
	for i := range routes {
		routes[i].HandlersRaw = nil
	}
	err := routes.ProvisionHandlers(s.caddy, nil)
	unhandled := caddyhttp.HandlerFunc(func(http.ResponseWriter, *http.Request) error { return nil })
	return &prober{server: s.server, routes: routes.Compile(unhandled), address: a, governor: &s.process.governor}, err
}

// Ask implements probe.Site.
func (p *prober) Ask(ctx context.Context, path string, conditions http.Header, body func(probe.Head) io.Writer) (probe.Head, error) {
	answer, err := p.send(ctx, p.request(path, conditions), body)
	return answer.head, err
}

type probeAnswer struct {
	head probe.Head
	root string // as the routes left it
}

// send runs the routes in a goroutine of their own, because nothing can
// interrupt one that has opened a FIFO or a dead network mount.
func (p *prober) send(ctx context.Context, request *http.Request, body func(probe.Head) io.Writer) (probeAnswer, error) {
	giveWay := func() { p.governor.GiveWay(ctx) }
	giveWay()
	// Not derived from ctx, which may carry a harvester's request.
	probeCtx, cancel := context.WithCancel(request.Context())
	defer cancel()
	w := &probeWriter{header: http.Header{"Server": {"Caddy"}}, open: body, buffers: &p.buffers, giveWay: giveWay}
	defer w.detach()
	r := caddyhttp.PrepareRequest(request.WithContext(probeCtx), caddy.NewReplacer(), w, p.server) //nolint:contextcheck // see above

	finished := make(chan error, 1)
	go func() { finished <- p.serve(w, r) }()
	stall := time.NewTicker(probe.Stall)
	defer stall.Stop()
	for {
		select {
		case err := <-finished:
			root, _ := caddyhttp.GetVar(r.Context(), "root").(string)
			head, err := w.finish(err)
			head.Proxied = wasProxied(r)
			return probeAnswer{head: head, root: root}, err
		case <-ctx.Done():
			return probeAnswer{}, ctx.Err()
		case <-stall.C:
			if !w.progressed.Swap(false) {
				return probeAnswer{}, probe.ErrStalled
			}
		}
	}
}

// wasProxied reports whether reverse_proxy has had a request, as for php_fastcgi and forward_auth too.
func wasProxied(r *http.Request) bool {
	repl, _ := r.Context().Value(caddy.ReplacerCtxKey).(*caddy.Replacer)
	_, tried := repl.Get("http.reverse_proxy.duration")
	return tried
}

func (p *prober) request(path string, conditions http.Header) *http.Request {
	ctx, target := context.WithValue(context.Background(), probeKey{}, true), sitepath.Target(path)
	r := &http.Request{
		Method: http.MethodGet, URL: target, RequestURI: target.RequestURI(),
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Host: p.address.probeHost, RemoteAddr: probe.Stranger + ":1024", Body: http.NoBody, Header: probe.RequestHeader(conditions),
	}
	if p.address.secure {
		name := (&url.URL{Host: r.Host}).Hostname()
		r.TLS = &tls.ConnectionState{Version: tls.VersionTLS13, HandshakeComplete: true, ServerName: name}
	}
	if p.address.local != nil {
		ctx = context.WithValue(ctx, http.LocalAddrContextKey, p.address.local)
	}
	return r.WithContext(ctx)
}

func (p *prober) serve(w http.ResponseWriter, r *http.Request) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			if err, _ = cause.(error); !errors.Is(err, http.ErrAbortHandler) {
				err = fmt.Errorf("a handler panicked: %v", cause)
			}
		}
	}()
	return p.routes.ServeHTTP(w, r)
}

var errNoRoot = errors.New("the site has no root directive; add one to the site or to oai_pmh, like: root /var/www")

// findRoot learns the site's root from what its routes do with made-up names.
func (p *prober) findRoot(ctx context.Context) (string, error) {
	const fix = "add a line like this to oai_pmh: root /var/www"
	if len(p.address.roots) == 0 { // which spares a backend the question
		return "", errNoRoot
	}
	var roots []string
	for _, path := range []string{"sheaf-probe-" + rand.Text(), "sheaf-probe/" + rand.Text() + ".html"} {
		root, err := p.rootFor(ctx, path)
		if err != nil && root == "" {
			return "", fmt.Errorf("finding the site's root: %w; %s", err, fix)
		}
		roots = append(roots, root)
	}
	switch {
	case cmp.Or(roots...) == "":
		return "", errNoRoot
	case roots[0] != roots[1] || !slices.Contains(p.address.roots, roots[0]):
		return "", errors.New("the site's root depends on the request; " + fix)
	}
	return roots[0], nil
}

// rootFor spares a backend the request, if the site's only root is set before this handler.
func (p *prober) rootFor(ctx context.Context, path string) (string, error) {
	request := p.request(path, nil)
	if len(p.address.roots) == 1 {
		halted := request.WithContext(context.WithValue(request.Context(), haltKey{}, true))
		if answer, err := p.send(ctx, halted, probe.NoBody); answer.root != "" { //nolint:contextcheck // a probe has its own
			return answer.root, err
		}
	}
	answer, err := p.send(ctx, p.request(path, nil), probe.NoBody)
	return answer.root, err
}
