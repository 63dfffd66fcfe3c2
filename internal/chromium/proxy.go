package chromium

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
)

const (
	proxyUser = "sheaf"
	// noBypass makes Chromium use its proxy for loopback too.
	noBypass = "<-loopback>"
)

// A proxy takes the requests of one visit to its handler. Its password keeps the machine's other users out.
type proxy struct {
	address  string
	password string

	handler     http.Handler
	traffic     *traffic
	certificate *certificate
	server      *http.Server
	tunnels     *tunnelListener
	cancel      context.CancelFunc

	mu       sync.Mutex
	isClosed bool
	running  sync.WaitGroup
}

type tunnelKey struct{}

// startProxy gives each request a context that derives from ctx.
func startProxy(ctx context.Context, handler http.Handler, traffic *traffic, certificate *certificate) (*proxy, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	p := &proxy{
		address:     listener.Addr().String(),
		password:    rand.Text(),
		handler:     handler,
		traffic:     traffic,
		certificate: certificate,
		tunnels:     newTunnelListener(listener.Addr()),
		cancel:      cancel,
	}
	p.server = &http.Server{
		Handler:     p,
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, tunnelKey{}, conn)
		},
	}
	// Serve returns an error when the server is closed.
	p.running.Go(func() { _ = p.server.Serve(listener) })
	p.running.Go(func() { _ = p.server.Serve(p.tunnels) })
	return p, nil
}

// refuseRequests cancels the handler's calls, and lets no more begin.
func (p *proxy) refuseRequests() {
	p.mu.Lock()
	p.isClosed = true
	p.mu.Unlock()
	p.cancel()
}

// close returns when the handler's calls have.
func (p *proxy) close() {
	p.refuseRequests()
	p.server.Close()
	p.running.Wait()
}

func (p *proxy) enter() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.isClosed {
		p.running.Add(1)
	}
	return !p.isClosed
}

func (p *proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !p.enter() {
		failRequest(w)
		return
	}
	defer p.running.Done()

	if t, isTunnel := r.Context().Value(tunnelKey{}).(*tunnel); isTunnel {
		r.URL.Scheme = t.scheme
		r.URL.Host = r.Host
		r.RequestURI = t.scheme + "://" + r.Host + r.RequestURI
		p.forward(w, r)
		return
	}
	if !p.isAuthorized(r) {
		w.Header().Set("Proxy-Authenticate", `Basic realm="Sheaf"`)
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	if r.Method == http.MethodConnect {
		p.connect(w, r)
		return
	}
	r.Header.Del("Proxy-Authorization")
	r.Header.Del("Proxy-Connection")
	p.forward(w, r)
}

func (p *proxy) isAuthorized(r *http.Request) bool {
	want := "Basic " + base64.StdEncoding.EncodeToString([]byte(proxyUser+":"+p.password))
	return subtle.ConstantTimeCompare([]byte(r.Header.Get("Proxy-Authorization")), []byte(want)) == 1
}

func (p *proxy) connect(w http.ResponseWriter, r *http.Request) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	keep := context.AfterFunc(r.Context(), func() { conn.Close() })
	defer keep()
	t, err := openTunnel(conn, p.certificate)
	if err != nil {
		conn.Close()
		return
	}
	p.tunnels.add(t)
}

func (p *proxy) forward(w http.ResponseWriter, r *http.Request) {
	if isBrowsersOwn(r) {
		failRequest(w)
		return
	}
	request, isAllowed := p.traffic.begin(r)
	if !isAllowed {
		failRequest(w)
		return
	}
	defer p.traffic.end(request)

	resource := Resource{URL: r.RequestURI}
	reply := &reply{ResponseWriter: w, onHeader: func(status int) {
		resource.Status = status
		resource.ContentType = w.Header().Get("Content-Type")
		p.traffic.answered(request, resource)
	}}
	defer func() {
		failure := recover()
		if failure == nil {
			return
		}
		if err, _ := failure.(error); errors.Is(err, http.ErrAbortHandler) && !reply.hasHeader {
			failRequest(w)
			return
		}
		if reply.hasHeader {
			reply.Flush()
		}
		panic(failure)
	}()
	p.handler.ServeHTTP(reply, r)
}

// isBrowsersOwn recognizes a request to one of Chromium's services, which use
// HTTPS. No page initiates it, and it is not the navigation that opens the page.
func isBrowsersOwn(r *http.Request) bool {
	return r.Header.Get("Sec-Fetch-Site") == "none" && r.Header.Get("Sec-Fetch-Mode") != "navigate"
}

// failRequest causes a network error. If the connection were only closed,
// Chromium would send the request again, even a POST.
func failRequest(w http.ResponseWriter) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer conn.Close()
	_, _ = io.WriteString(conn, "HTTP/1.1 502 Bad Gateway\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n")
}

// A reply is a handler's response on its way to the browser.
type reply struct {
	http.ResponseWriter
	onHeader  func(status int)
	hasHeader bool
}

func (r *reply) WriteHeader(status int) {
	if r.hasHeader || status < http.StatusOK {
		return
	}
	r.hasHeader = true
	header := r.Header()
	// The policy reaches frames in other processes, which the tab's script does not.
	header.Add("Content-Security-Policy", "form-action 'none'")
	// The browser would wait for someone to log in, or forget the proxy's password.
	header.Del("Www-Authenticate")
	if status == http.StatusProxyAuthRequired {
		status = http.StatusBadGateway
	}
	r.onHeader(status)
	r.ResponseWriter.WriteHeader(status)
}

func (r *reply) Write(p []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	return r.ResponseWriter.Write(p)
}

func (r *reply) Flush() {
	r.WriteHeader(http.StatusOK)
	_ = http.NewResponseController(r.ResponseWriter).Flush() // the next write fails too
}

func (r *reply) Unwrap() http.ResponseWriter { return r.ResponseWriter }
