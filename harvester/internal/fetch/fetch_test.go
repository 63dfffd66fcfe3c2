package fetch

import (
	"bufio"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/internal/testkit"
)

const ok = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

// fakeNetwork opens no socket. Its servers send the replies in turn, the last
// one again and again. A reply may end in <close> or <hang>.
type fakeNetwork struct {
	replies []string
	// thinking is how long each reply takes.
	thinking time.Duration

	mu       sync.Mutex
	lookups  int
	dialled  []string
	requests []string
	times    []time.Time
}

func (n *fakeNetwork) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lookups++
	names := map[string][]string{"site.test": {"203.0.113.1"}, "localhost": {"127.0.0.1"}, "inside.test": {"10.0.0.1"}, "both.test": {"10.0.0.1", "203.0.113.2"}}
	var found []netip.Addr
	for _, address := range names[host] {
		found = append(found, netip.MustParseAddr(address))
	}
	return found, nil
}

func (n *fakeNetwork) DialContext(_ context.Context, _, address string) (net.Conn, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.dialled = append(n.dialled, address)
	client, server := net.Pipe()
	go n.serve(server)
	return client, nil
}

func (n *fakeNetwork) serve(conn net.Conn) {
	defer conn.Close()
	var request strings.Builder
	for in := bufio.NewReader(io.TeeReader(conn, &request)); ; request.Reset() {
		req, err := http.ReadRequest(in)
		if err != nil {
			return
		}
		if _, err := io.Copy(io.Discard, req.Body); err != nil {
			return
		}
		n.mu.Lock()
		n.requests, n.times = append(n.requests, request.String()), append(n.times, time.Now())
		reply := n.replies[min(len(n.requests), len(n.replies))-1]
		n.mu.Unlock()
		time.Sleep(n.thinking)
		reply, closes := strings.CutSuffix(reply, "<close>")
		if _, err := io.WriteString(conn, strings.TrimSuffix(reply, "<hang>")); err != nil || closes {
			return
		}
	}
}

func (n *fakeNetwork) pauses() (pauses []time.Duration) {
	for i := 1; i < len(n.times); i++ {
		pauses = append(pauses, n.times[i].Sub(n.times[i-1]))
	}
	return pauses
}

func newFetcher(t *testing.T, options Options, replies ...string) (*Fetcher, *fakeNetwork) {
	t.Helper()
	network := &fakeNetwork{replies: replies}
	options.Network, options.Spools, options.UserAgent = network, spool.NewPool(t.TempDir()), "sheaf/test"
	f := New(options)
	t.Cleanup(f.Close)
	return f, network
}

func parse(t *testing.T, text string) *url.URL {
	t.Helper()
	u, err := url.Parse(text)
	testkit.Must(t, err)
	return u
}

func do(t *testing.T, f *Fetcher, target string) error {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, target, nil)
	testkit.Must(t, err)
	req.Header.Set("Accept-Encoding", "gzip")
	resp, err := f.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, err = io.Copy(io.Discard, resp.Body)
	return err
}

func TestGuardDecidesWhereIsDialled(t *testing.T) {
	route := func(text string) Route {
		r, err := ParseRoute(text)
		testkit.Must(t, err)
		return r
	}
	typed := Options{Typed: []*url.URL{parse(t, "http://localhost:8080/"), parse(t, "https://inside.test/")}}
	routed := Options{ConnectTo: []Route{route("*.A.test=127.0.0.2:81"), route("*=::1")}}
	type row struct {
		url     string
		options Options
		want    string
	}
	tests := []row{
		{"http://site.test/", Options{}, "[203.0.113.1:80]"},
		{"http://both.test/", Options{}, "[203.0.113.2:80]"},
		{"http://inside.test/", Options{AllowPrivate: true}, "[10.0.0.1:80]"},
		{"http://inside.test/", typed, "[10.0.0.1:80]"},
		{"http://127.0.0.1:8080/", typed, "[127.0.0.1:8080]"},
		{"http://localhost:2019/", typed, "[]"},
		{"http://inside.test:22/", typed, "[]"},
		{"http://x.a.test/", routed, "[127.0.0.2:81]"},
		{"http://unknown.test:82/", routed, "[[::1]:82]"},
	}
	for _, host := range strings.Fields("localhost inside.test 0.0.0.0 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 [::1] [fe80::1] [fd00::1] [::ffff:10.0.0.1] [64:ff9b::a00:1] [2002:a00:1::]") {
		tests = append(tests, row{"http://" + host + "/", Options{}, "[]"})
	}
	for _, tt := range tests {
		f, network := newFetcher(t, tt.options, ok)
		err := do(t, f, tt.url)
		if got := fmt.Sprint(network.dialled); got != tt.want || errors.Is(err, ErrPrivateAddress) != (tt.want == "[]") {
			t.Errorf("%s: dialled %s with %v, want %s", tt.url, got, err, tt.want)
		}
	}
	for _, bad := range []string{"", "*", "=127.0.0.1", "*=localhost:80", "a.test:80=127.0.0.1", "[=127.0.0.1"} {
		if _, err := ParseRoute(bad); err == nil {
			t.Errorf("the route %q was accepted", bad)
		}
	}
}

func TestRedirectsAreGuardedAndEnd(t *testing.T) {
	for location, want := range map[string]string{"http://inside.test/": "private address", "/again": "more than 10 times", "file:///etc/hosts": "not a web address"} {
		f, network := newFetcher(t, Options{}, "HTTP/1.1 302 Found\r\nContent-Length: 0\r\nLocation: "+location+"\r\n\r\n")
		if err := do(t, f, "http://site.test/"); !strings.Contains(fmt.Sprint(err), want) || len(network.dialled) != 1 {
			t.Errorf("to %s: got %v after dialling %v, want %q", location, err, network.dialled, want)
		}
	}
}

func TestFetchRecordsTheWire(t *testing.T) {
	const head = "HTTP/1.1 200 Fine\r\nx-odd:  spacing\r\nTransfer-Encoding: chunked\r\n\r\n"
	one, two := head+"4\r\nbody\r\n0\r\n\r\n", head+"1;x\r\nb\r\n3\r\nody\r\n0\r\nTrailer: t\r\n\r\n"
	const unframed = "HTTP/1.0 200 OK\r\n\r\nbody"
	f, network := newFetcher(t, Options{}, "HTTP/1.1 103 Early Hints\r\n\r\n"+one, two+"<close>", one+"stray bytes", unframed+"<close>")
	for i, want := range []string{one, two, one, unframed} {
		r, err := f.Fetch(t.Context(), parse(t, "http://site.test/a%20b?c"))
		testkit.Must(t, err)
		wire, err := io.ReadAll(io.NewSectionReader(r.Payload.Fetch.Response, 0, 1<<20))
		r.Close()
		if err != nil || string(wire) != want || string(r.Payload.Fetch.Request) != network.requests[i] || r.Payload.Size != 4 || r.Payload.SHA256 != sha256.Sum256([]byte("body")) ||
			r.Payload.Fetch.HeadLength != int64(strings.Index(want, "\r\n\r\n")+4) || r.Payload.Fetch.Server.String() != "203.0.113.1" {
			t.Errorf("fetch %d recorded %q and %+v, want %q", i, wire, r, want)
		}
	}
	if len(network.dialled) != 3 || !strings.Contains(network.requests[0], "User-Agent: sheaf/test\r\n") {
		t.Errorf("%d connections for %q; want the first one used twice", len(network.dialled), network.requests)
	}
}

func TestPauses(t *testing.T) {
	const busy, broken = "HTTP/1.1 429 Slow\r\nRetry-After: 30\r\nContent-Length: 0\r\n\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut<close>"
	for _, tt := range []struct {
		name    string
		delay   time.Duration
		replies []string
		want    string
	}{
		{"between requests", 2 * time.Second, []string{ok}, "[2s] <nil>"},
		{"Retry-After, even with no delay", 0, []string{busy, ok}, "[30s 0s] <nil>"},
		{"a wait that is too long", 0, []string{strings.Replace(busy, "30", "86400", 1)}, "[] the server is busy (HTTP 429) and asks"},
		{"growing before retries", time.Second, []string{broken}, "[2s 4s 16s] the response was cut off after 3 bytes: unexpected EOF (tried 4 times)"},
		{"none with no delay", 0, []string{"HTTP/1.1 500 Oops\r\n\r\n<close>", broken, ok}, "[0s 0s 0s] <nil>"},
		{"a silent server", 0, []string{"HTTP/1.1 2<hang>"}, "[2m0s 2m0s 2m0s]"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f, network := newFetcher(t, Options{Delay: tt.delay}, tt.replies...)
				var err error
				for i := 0; i < 2 && err == nil; i++ {
					var r *Recording
					if r, err = f.Fetch(t.Context(), parse(t, "http://site.test/")); err == nil {
						r.Close()
					}
				}
				if got := fmt.Sprint(network.pauses(), " ", err); !strings.HasPrefix(got, tt.want) {
					t.Errorf("got %s, want %s", got, tt.want)
				}
			})
		})
	}
}

func TestLimitsApplyToResourcesNotLists(t *testing.T) {
	const long = "HTTP/1.1 200 OK\r\n\r\n0123456789<close>"
	synctest.Test(t, func(t *testing.T) {
		f, _ := newFetcher(t, Options{MaxSize: 5, MaxTime: time.Second}, long, "HTTP/1.1 200 OK\r\n\r\nx<hang>", long)
		for _, flag := range []string{"--max-file-size", "--max-fetch-time"} {
			if _, err := f.Fetch(t.Context(), parse(t, "http://site.test/")); CauseOf(err) == "" || !strings.Contains(err.Error(), flag) {
				t.Errorf("got %v, want the limit of %s", err, flag)
			}
		}
		testkit.Must(t, do(t, f, "http://site.test/"))
	})
}

func TestCompressionIsAskedForOnlyAcrossANetwork(t *testing.T) {
	f, network := newFetcher(t, Options{AllowPrivate: true}, ok)
	testkit.Must(t, errors.Join(do(t, f, "http://site.test/"), do(t, f, "http://localhost/")))
	if !strings.Contains(network.requests[0], "Accept-Encoding: gzip") || !strings.Contains(network.requests[1], "Accept-Encoding: identity") {
		t.Errorf("sent %q", network.requests)
	}
}

func TestHTTPS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	route, err := ParseRoute("*=" + server.Listener.Addr().String())
	testkit.Must(t, err)
	trusted := x509.NewCertPool()
	trusted.AddCert(server.Certificate())
	f := New(Options{ConnectTo: []Route{route}, Roots: trusted, Spools: spool.NewPool(t.TempDir())})
	defer f.Close()
	for host, want := range map[string]string{"example.com": "", "other.test": "x509: certificate is valid for example.com"} {
		r, err := f.Fetch(t.Context(), parse(t, "https://"+host))
		testkit.Must(t, err)
		if got := r.Payload.Fetch.CertificateFault; !strings.HasPrefix(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: the fault is %q, want %q", host, got, want)
		}
		r.Close()
	}
}

func TestARecordingIsDatedWhenItsRequestBegan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, network := newFetcher(t, Options{Delay: time.Minute}, ok)
		network.thinking = 5 * time.Second
		// The second waits for the delay first, which is no part of its capture.
		for i := range 2 {
			r, err := f.Fetch(t.Context(), parse(t, "http://site.test/"))
			testkit.Must(t, err)
			r.Close()
			if !r.Time.Equal(network.times[i]) {
				t.Errorf("request %d came at %s, and is dated %s", i, network.times[i], r.Time)
			}
		}
	})
}
