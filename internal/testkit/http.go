package testkit

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"testing"
	"time"
)

// FreeAddress returns a loopback HOST:PORT on which nothing listens.
func FreeAddress(tb testing.TB) string {
	tb.Helper()
	return fmt.Sprint("127.0.0.1:", FreePorts(tb, 1))
}

// FreePorts returns the first of some free ports in a row. They lie below those
// that the system hands out, one of which another test might get meanwhile.
func FreePorts(tb testing.TB, count int) (first int) {
	tb.Helper()
	const lowest, highest = 10_000, 32_000
	for range 100 {
		first, free := lowest+rand.IntN(highest-lowest), 0
		for ; free < count; free++ {
			listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", fmt.Sprint("127.0.0.1:", first+free))
			if err != nil {
				break
			}
			Must(tb, listener.Close())
		}
		if free == count {
			return first
		}
	}
	tb.Fatal("no port is free")
	return 0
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
	const firstScan = 90 * time.Second // of 50,000 files, on a slow machine
	eventuallyWithin(tb, firstScan, func() string {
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
