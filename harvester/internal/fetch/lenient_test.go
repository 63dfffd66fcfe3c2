package fetch

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sheaf-archive/sheaf/internal/testkit"
)

func stored(t *testing.T, r *Recording) string {
	t.Helper()
	wire, err := io.ReadAll(io.NewSectionReader(r.Payload.Fetch.Response, 0, 1<<20))
	testkit.Must(t, err)
	return string(wire)
}

func TestOddResponsesEndOnAConnectionThatStaysOpen(t *testing.T) {
	const chunked = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
	for wire, isCut := range map[string]bool{
		"HTTP/1.1 200 OK\r\nContent-Length: abc\r\n\r\nsome text": false,
		"some text":                                  false,
		chunked + "some text":                        false,
		chunked + "9\nsome text\n0\n\n":              false,
		chunked + "9\r\nsome text\r\nzz\r\nthe rest": true,
	} {
		synctest.Test(t, func(t *testing.T) {
			f, _ := newFetcher(t, Options{}, wire)
			r, err := try(t, f, Request{})
			testkit.Must(t, err)
			body, _ := io.ReadAll(r.Body())
			if string(body) != "some text" || stored(t, r) != wire || (r.Cut != nil) != isCut {
				t.Errorf("%q was stored as %q with the body %q, cut by %v", wire, stored(t, r), body, r.Cut)
			}
		})
	}
}

func TestStrayBytesBeforeTheNextResponseCostOneConnection(t *testing.T) {
	for _, stray := range []string{"\r\n" + ok, "\r\n<close>", "<!-- late output -->" + ok} {
		f, network := newFetcher(t, Options{}, ok, stray, ok)
		for range 3 {
			r, err := try(t, f, Request{})
			testkit.Must(t, err)
			if stored(t, r) != ok || r.Oddities != 0 {
				t.Errorf("after %q: stored %q with %q", stray, stored(t, r), r.Oddities)
			}
		}
		if len(network.dialled) != 3 || len(network.requests) != 4 {
			t.Errorf("after %q: %d requests on %d connections, want 4 on 3", stray, len(network.requests), len(network.dialled))
		}
	}
}

func TestAnIdleConnectionWithStrayBytesIsNotUsed(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer listener.Close()
	socket, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
	testkit.Must(t, err)
	defer socket.Close()
	server, err := listener.Accept()
	testkit.Must(t, err)
	defer server.Close()

	pool := newIdlePool(1)
	c := &connection{socket: socket, in: bufio.NewReader(socket)}
	pool.put(c)
	if pool.take(c.destination) != c {
		t.Fatal("a quiet connection was not reused")
	}
	_, err = io.WriteString(server, "\r\n")
	testkit.Must(t, err)
	testkit.Eventually(t, func() string {
		pool.put(c)
		if pool.take(c.destination) != nil {
			return "the connection is still reused"
		}
		return ""
	})
}

func TestCookiesGoBackAsTheyCame(t *testing.T) {
	for set, want := range map[string]string{
		`a={"b":"c\d"}; Path=/`: `a={"b":"c\d"}`,
		`a="b c"`:               `a="b c"`,
		"n\xE4me=k\xC4\x93a":    "n\xE4me=k\xC4\x93a",
		"a[1] = b,c":            "a[1]=b,c",
		"nameless":              "nameless",
		`a="b; Max-Age=0`:       "",
		`a="b; Path=/elsewhere`: "",
	} {
		f, network := newFetcher(t, Options{}, "HTTP/1.1 204 None\r\nSet-Cookie: "+set+"\r\n\r\n")
		for range 2 {
			_, err := try(t, f, Request{})
			testkit.Must(t, err)
		}
		second, err := http.ReadRequest(bufio.NewReader(strings.NewReader(network.requests[1])))
		testkit.Must(t, err)
		if got := second.Header.Get("Cookie"); got != want {
			t.Errorf("%q came back as %q, want %q", set, got, want)
		}
	}
}

func TestASessionInAnOddHeadIsRedacted(t *testing.T) {
	login, err := ParseLogin("http://site.test=me:password")
	testkit.Must(t, err)
	f, _ := newFetcher(t, Options{Logins: []Login{login}},
		"\r\nHTTP/1.1 200 OK\nset-cookie : a=secret\rSet-Cookie: b=\n secret\nTransfer-Encoding: chunked\n\n2\nok\n0\n\n")
	r, err := try(t, f, Request{})
	testkit.Must(t, err)
	body, err := io.ReadAll(r.Body())
	if err != nil || string(body) != "ok" || strings.Contains(stored(t, r), "secret") {
		t.Errorf("stored %q, whose body is %q, %v", stored(t, r), body, err)
	}
}
