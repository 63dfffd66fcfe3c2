package chromium

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func abort(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestTheHandlerSeesThePagesRequestsAndNoOthers(t *testing.T) {
	t.Parallel()
	for _, scheme := range []string{"http", "https"} {
		t.Run(scheme, func(t *testing.T) {
			// A login form and foreign text are what the browser's own services would ask about.
			s := sitePage(`<html lang=fr><link rel=preconnect href="https://preconnect.test"><link rel=dns-prefetch href="//prefetch.test">
				<form><input name=email autocomplete=email><input name=city><input name=street><input type=password></form>
				<p>Les marées sont fortes.<img src="/a.png?b=%7C&c=|"><iframe src="//other.test:8443/frame"></iframe><script>
				new Worker("/worker.js");
				new SharedWorker("/shared.js");
				new WebSocket(location.origin.replace("http", "ws") + "/socket");
				fetch("/post", {method: "POST", body: "x"});
				setTimeout(() => {}, 1500);
				</script>`)
			s.files["/frame"] = `<img src="/framed.png">`
			s.files["/worker.js"] = `fetch("/of-worker").then(() => postMessage(1))`
			s.files["/shared.js"] = `fetch("/of-shared")`
			result := openWell(t, Visit{URL: scheme + "://site.test/", Handler: s})

			want := []string{"POST " + scheme + "://site.test/post"}
			for _, address := range strings.Fields(`site.test/ site.test/a.png?b=%7C&c=| other.test:8443/frame other.test:8443/framed.png
				site.test/worker.js site.test/of-worker site.test/shared.js site.test/of-shared site.test/socket`) {
				want = append(want, "GET "+scheme+"://"+address)
			}
			wantSet(t, "requests", s.requests(), want...)
			if len(result.Loaded) != len(want) || result.Loaded[0] != (Resource{scheme + "://site.test/", 200, "text/html; charset=utf-8"}) {
				t.Errorf("loaded %v, want each response", result.Loaded)
			}
		})
	}
}

func TestAServiceWorkerGoesThroughTheProxy(t *testing.T) {
	t.Parallel()
	s := sitePage(`<script>navigator.serviceWorker.register("/service.js"); setTimeout(() => {}, 1500)</script>`)
	s.files["/service.js"] = `oninstall = (event) => event.waitUntil(fetch("/of-service"))`
	openWell(t, Visit{URL: "https://site.test/", Handler: s})
	s.wantAsked(t, "GET https://site.test/of-service")
}

func TestNothingGoesRoundTheProxy(t *testing.T) {
	t.Parallel()
	var direct atomic.Int32
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(net.Conn, http.ConnState) { direct.Add(1) }
	server.Start()
	defer server.Close()
	udp, err := new(net.ListenConfig).ListenPacket(t.Context(), "udp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer udp.Close()

	s := sitePage(strings.NewReplacer("STREAM", server.Listener.Addr().String(), "UDP", udp.LocalAddr().String()).Replace(`<body><script>
		fetch("http://STREAM/by-number", {mode: "no-cors"});
		fetch("http://STREAM/by-name".replace("127.0.0.1", "localhost"), {mode: "no-cors"});
		const turn = (urls) => ({urls, username: "a", credential: "b"});
		const peer = new RTCPeerConnection({iceServers: [{urls: "stun:UDP"}, turn("turn:UDP"), turn("turn:STREAM?transport=tcp")]});
		peer.createDataChannel("");
		peer.setLocalDescription().then(() => document.body.append("Offered. "));
		new WebTransport("https://UDP/").ready.catch(() => document.body.append("No transport. "));
		setTimeout(() => {}, 2000);
	</script>`))
	result := openWell(t, Visit{URL: server.URL + "/", Handler: s})
	wantText(t, result, "Offered", "No transport")
	s.wantAsked(t, "/by-number", "/by-name")

	testkit.Must(t, udp.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
	size, _, err := udp.ReadFrom(make([]byte, 2000))
	if !errors.Is(err, os.ErrDeadlineExceeded) || direct.Load() > 0 {
		t.Errorf("a datagram of %d bytes (%v) and %d direct connections, want neither", size, err, direct.Load())
	}
}

func TestVisitsShareNothing(t *testing.T) {
	t.Parallel()
	s := sitePage(`<body><script src="/cached.js"></script><script>
		document.body.append("[" + document.cookie + (localStorage.seen ?? "") + "] " + navigator.userAgent);
		document.cookie = "seen=1; max-age=999";
		localStorage.seen = 1;
	</script>`)
	s.handlers = map[string]http.HandlerFunc{"/cached.js": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Cache-Control", "max-age=999") }}
	for range 2 {
		wantText(t, openWell(t, Visit{Handler: s}), "[] Sheaf test")
	}
	if got := s.count("/cached.js"); got != 2 {
		t.Errorf("the script was requested %d times, want once for each visit", got)
	}
}

func TestAnAbortedRequestFailsAndIsNotRepeated(t *testing.T) {
	t.Parallel()
	s := sitePage(`<body><script>(async () => {
		for (const path of ["/fine", "/abort", "/login", "/proxy-login", "/fine"]) {
			document.body.append(await fetch(path, {method: "POST"}).then((r) => r.text().then(() => r.status), () => "failed"), " ");
		}
	})()</script>`)
	challenge := func(name string, status int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set(name, `Basic realm="Sheaf"`)
			w.WriteHeader(status)
		}
	}
	s.handlers = map[string]http.HandlerFunc{
		"/abort": abort, "/login": challenge("WWW-Authenticate", 401), "/proxy-login": challenge("Proxy-Authenticate", 407),
	}
	wantText(t, openWell(t, Visit{Handler: s}), "200 failed 401 502 200")
	if got := len(s.requests()); got != 6 {
		t.Errorf("requests %q, want each once", s.requests())
	}
}

func TestOpenWaitsForItsHandler(t *testing.T) {
	needBrowser(t)
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var hasReturned atomic.Bool
	s := sitePage(`<img src="/slow">`)
	s.handlers = map[string]http.HandlerFunc{"/slow": func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
		time.Sleep(500 * time.Millisecond)
		hasReturned.Store(true)
	}}
	_, err := shared.Open(ctx, Visit{URL: "https://site.test/", Handler: s})
	if !errors.Is(err, context.Canceled) || !hasReturned.Load() {
		t.Errorf("Open gave %v, and the handler had returned: %t", err, hasReturned.Load())
	}
}

func TestTheProxyNeedsItsPassword(t *testing.T) {
	certificate, err := newCertificate()
	testkit.Must(t, err)
	s := sitePage("secret")
	p, err := startProxy(t.Context(), s, newTraffic(&clock{}, time.Second), certificate)
	testkit.Must(t, err)
	defer p.close()

	get := func(user *url.Userinfo, address string) string {
		transport := &http.Transport{Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: p.address, User: user})}
		defer transport.CloseIdleConnections()
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
		testkit.Must(t, err)
		response, err := transport.RoundTrip(request)
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		body, _ := io.ReadAll(response.Body)
		return fmt.Sprint(response.Status, string(body))
	}
	for _, user := range []*url.Userinfo{nil, url.UserPassword(proxyUser, "guess")} {
		for _, address := range []string{"http://site.test/", "https://site.test/"} {
			if got := get(user, address); !strings.Contains(got, "Proxy Authentication Required") {
				t.Errorf("%s as %q gives %q, want a refusal", address, user, got)
			}
		}
	}
	if got := get(url.UserPassword(proxyUser, p.password), "http://site.test/"); !strings.Contains(got, "secret") || len(s.requests()) != 1 {
		t.Errorf("with the password: %q after %q", got, s.requests())
	}
}
