package testkit

import (
	"io"
	"net"
	"net/http"
	"testing"
)

// FreeAddress returns a loopback HOST:PORT on which nothing listens.
func FreeAddress(tb testing.TB) string {
	tb.Helper()
	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	Must(tb, err)
	Must(tb, listener.Close())
	return listener.Addr().String()
}

// Reply is a whole HTTP response.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Get sends a GET on a connection of its own. It follows no redirect and undoes
// no compression. headers are names and values in turn.
func Get(tb testing.TB, url string, headers ...string) Reply {
	tb.Helper()
	req, err := http.NewRequestWithContext(tb.Context(), http.MethodGet, url, nil)
	Must(tb, err)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := (&http.Transport{DisableKeepAlives: true, DisableCompression: true}).RoundTrip(req)
	Must(tb, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	Must(tb, err)
	return Reply{Status: resp.StatusCode, Header: resp.Header, Body: string(body)}
}
