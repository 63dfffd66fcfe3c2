package testkit

import (
	"context"
	"fmt"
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
	reply, err := tryGet(tb.Context(), url, headers...)
	Must(tb, err)
	return reply
}

// AwaitEndpoint waits until the site at url has started and made its first scan.
// Around a reload, a connection may still reach the listener that is closing.
func AwaitEndpoint(tb testing.TB, url string) {
	tb.Helper()
	Eventually(tb, func() string {
		if reply, err := tryGet(tb.Context(), url+"/oai?verb=ListSets"); err != nil || reply.Status == http.StatusServiceUnavailable {
			return fmt.Sprint("the endpoint is not ready: ", reply.Body, err)
		}
		return ""
	})
}

func tryGet(ctx context.Context, url string, headers ...string) (Reply, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return Reply{}, err
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := (&http.Transport{DisableKeepAlives: true, DisableCompression: true}).RoundTrip(req)
	if err != nil {
		return Reply{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return Reply{Status: resp.StatusCode, Header: resp.Header, Body: string(body)}, err
}
