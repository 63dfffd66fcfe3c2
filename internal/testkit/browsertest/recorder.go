package browsertest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

// quietPeriod is how long a page must make no request to count as loaded.
const quietPeriod = 500 * time.Millisecond

// A Recorder is a browser behind a proxy that records its traffic, as a
// browser-based crawler would. It does not speak HTTPS.
type Recorder struct {
	// Browser is the first tab.
	Browser *Watched
	proxy   *recordingProxy
}

// Record starts a browser whose requests, for any host, all go to the server
// at a loopback HOST:PORT, which can tell them apart by their Host header.
func Record(tb testing.TB, server string) *Recorder {
	tb.Helper()
	host, _, err := net.SplitHostPort(server)
	testkit.Must(tb, err)
	if !net.ParseIP(host).IsLoopback() {
		tb.Fatalf("%s is not a loopback address", server)
	}
	transport := &http.Transport{
		DisableCompression: true,
		DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, server)
		},
	}
	tb.Cleanup(transport.CloseIdleConnections)
	b := &browser{refused: new(refusingProxy)}
	proxy := &recordingProxy{transport: transport, refused: b.refused}
	return &Recorder{Browser: b.start(tb, nil, behindProxy(tb, proxy, nil)), proxy: proxy}
}

// TakeWARC waits for the traffic to pause, and returns the exchanges since the
// last call as the content of a .warc.gz file.
func (r *Recorder) TakeWARC(tb testing.TB) string {
	tb.Helper()
	testkit.Eventually(tb, func() string {
		if !r.proxy.isQuiet() {
			return "the page keeps making requests"
		}
		return ""
	})
	exchanges, err := r.proxy.take()
	testkit.Must(tb, err)
	warc, err := marshalWARC(exchanges)
	testkit.Must(tb, err)
	return warc
}

// An exchange is a request and its response, each as a whole HTTP message.
type exchange struct {
	url      string
	began    time.Time
	request  []byte
	response []byte
}

type recordingProxy struct {
	transport http.RoundTripper
	refused   *refusingProxy

	mu        sync.Mutex
	inFlight  int
	lastEnded time.Time
	exchanges []exchange
	failures  error
}

func (p *recordingProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect || isChromiumsOwn(r.Host) {
		p.refused.ServeHTTP(w, r)
		return
	}
	p.mu.Lock()
	p.inFlight++
	p.mu.Unlock()

	recorded, err := p.forward(w, r)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.inFlight--
	p.lastEnded = time.Now()
	if err != nil {
		p.failures = errors.Join(p.failures, err)
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	p.exchanges = append(p.exchanges, recorded)
}

// forward writes nothing to w if it fails.
func (p *recordingProxy) forward(w http.ResponseWriter, r *http.Request) (exchange, error) {
	recorded := exchange{url: r.URL.String(), began: time.Now()}
	// What a page asks for is recorded even if it stops waiting.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), stepLimit)
	defer cancel()
	request := r.Clone(ctx)
	request.RequestURI = ""
	request.Header.Del("Proxy-Connection")

	// The dump leaves the request a copy of its body.
	var err error
	recorded.request, err = httputil.DumpRequestOut(request, true)
	if err != nil {
		return exchange{}, err
	}
	response, err := p.transport.RoundTrip(request)
	if err != nil {
		return exchange{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return exchange{}, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	recorded.response, err = httputil.DumpResponse(response, true)
	if err != nil {
		return exchange{}, err
	}

	for name, values := range response.Header {
		w.Header()[name] = values
	}
	w.WriteHeader(response.StatusCode)
	_, _ = w.Write(body) // the page may have gone
	return recorded, nil
}

func (p *recordingProxy) isQuiet() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.inFlight == 0 && time.Since(p.lastEnded) > quietPeriod
}

func (p *recordingProxy) take() ([]exchange, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	exchanges, failures := p.exchanges, p.failures
	p.exchanges = nil
	p.failures = nil
	return exchanges, failures
}
