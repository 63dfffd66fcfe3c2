package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/sheaf-archive/sheaf/archive"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/internal/wait"
)

// An exchange is one request and its response, whose Body it is. It has a turn
// until it is closed.
type exchange struct {
	fetcher *Fetcher
	turn    *turn
	conn    *connection
	// ctx ends when the exchange has had its time.
	ctx        context.Context
	cancel     context.CancelFunc
	stopCancel func() bool

	// began is after the wait for a turn, and before connecting.
	began    time.Time
	url      *url.URL
	request  []byte   // with its secrets blanked
	secrets  []string // the names of those fields
	response *http.Response
	body     io.Reader
	size     int64 // of the body so far
	health   outcome
	ended    bool
	closed   bool
	unwanted bool

	// wire has all that was received, if the exchange is recorded. The response
	// begins after any interim ones.
	wire                 *spool.Spool
	headStart, bodyStart int64
}

// use is what a response is wanted for.
type use int

const (
	streamed use = iota
	// timed is streamed, within MaxTime.
	timed
	recorded
)

func (f *Fetcher) send(ctx context.Context, u *url.URL, header http.Header, use use) (*exchange, error) {
	d, err := f.destination(ctx, u)
	if err != nil {
		return nil, err
	}
	x := &exchange{fetcher: f, url: u}
	if x.turn, err = f.awaitTurn(ctx, u, d.server); err != nil {
		return nil, err
	}
	x.began = time.Now()
	if use == recorded {
		x.wire = f.Spools.New()
	}
	if use != streamed && f.MaxTime > 0 {
		x.ctx, x.cancel = context.WithTimeoutCause(ctx, f.MaxTime, limitError{ErrTooSlow, f.MaxTime.String(), "--max-fetch-time"})
	} else {
		x.ctx, x.cancel = context.WithCancel(ctx)
	}
	if x.conn = f.idle.take(d); x.conn != nil {
		// A server may close an idle connection at any time, which is no failure.
		if err = x.begin(header); err != nil && x.conn.received == 0 && x.ctx.Err() == nil {
			x.stopCancel()
			x.conn.close()
			x.conn = nil
		}
	}
	if x.conn == nil {
		if x.conn, err = f.connect(x.ctx, u, d); err == nil {
			err = x.begin(header)
		}
	}
	if err != nil {
		// Many a healthy server has no HTTPS.
		timeout, isNetworks := errors.AsType[net.Error](err)
		isSign := u.Scheme != "https" || !errors.Is(err, ErrUnreachable) || isNetworks && timeout.Timeout()
		x.health.failed, x.health.overloaded, err = isSign, isSign, x.explain(err)
		x.discard()
		return nil, err
	}
	return x, nil
}

// explain prefers the reason for which the connection was closed on this side.
func (x *exchange) explain(err error) error {
	if x.ctx.Err() != nil && !errors.Is(err, ErrUnreachable) {
		return Permanent(context.Cause(x.ctx))
	}
	return err
}

// begin sends the request and reads the head of the response.
func (x *exchange) begin(header http.Header) error {
	x.stopCancel = context.AfterFunc(x.ctx, x.conn.close)
	req := &http.Request{Method: http.MethodGet, URL: x.url, Host: x.url.Host, Header: http.Header{"Accept": {"*/*"}}}
	maps.Copy(req.Header, header)
	x.secrets = x.fetcher.addSecrets(req.Header, x.url, x.conn)
	req.Header.Set("User-Agent", x.fetcher.UserAgent)
	// Within one machine, compressing a reply that is not kept only costs time.
	if req.Header.Get("Accept-Encoding") == "" || x.wire == nil && x.conn.peer.IsLoopback() {
		req.Header.Set("Accept-Encoding", "identity")
	}
	write := req.Write
	if x.conn.proxied && x.url.Scheme == "http" {
		write = req.WriteProxy
	}
	var request bytes.Buffer
	if err := write(&request); err != nil {
		return Permanent(err)
	}
	if x.request = request.Bytes(); x.secrets != nil {
		x.request = blanked(x.request, x.secrets)
	}
	var tap io.Writer
	if x.wire != nil {
		tap = x.wire
	}
	if leases := x.fetcher.Leases; leases != nil {
		if err := leases.Confirm(x.ctx); err != nil {
			return err
		}
	}
	sent := time.Now()
	if err := x.conn.send(request.Bytes(), tap); err != nil {
		return err
	}
	err := x.readHead(req)
	x.health.responseTime = time.Since(sent)
	return err
}

func (x *exchange) readHead(req *http.Request) error {
	for x.response == nil {
		x.headStart = x.conn.consumed()
		response, err := http.ReadResponse(x.conn.in, req) //nolint:bodyclose // Close decides about the connection
		switch {
		case errors.Is(err, errSpool):
			return err
		case err != nil && x.conn.broken:
			return fmt.Errorf("no whole response came: %w", err)
		case err != nil:
			return Permanent(fmt.Errorf("the response's headers are malformed: %.200s", err.Error()))
		case response.StatusCode == http.StatusProxyAuthRequired && x.conn.proxied:
			return proxyRefusal(response.StatusCode)
		case response.StatusCode >= http.StatusOK:
			x.response = response
		}
	}
	x.conn.headEnded()
	x.body, x.bodyStart = x.response.Body, x.conn.consumed()
	x.ended, x.response.Body = x.body == http.NoBody, x
	x.fetcher.cookies.learn(x.url, x.response.Cookies())
	x.health.failed, x.health.overloaded = wait.Transient(x.response.StatusCode), wait.Busy(x.response.StatusCode)
	pause, _ := wait.RetryAfter(x.response)
	x.health.retryAfter = min(pause, Patience)
	return nil
}

func (x *exchange) Read(p []byte) (int, error) {
	n, err := x.body.Read(p)
	x.size += int64(n)
	if x.ended = errors.Is(err, io.EOF); err != nil && !x.ended {
		err = x.explain(err)
	}
	return n, err
}

// Close keeps the connection only if the response was read exactly to its end.
func (x *exchange) Close() error {
	if x.closed {
		return nil
	}
	x.closed = true
	// A short reply that nobody wants has often arrived whole, and need not cost the connection.
	if x.response != nil && !x.ended && x.response.ContentLength > x.size && x.response.ContentLength-x.size <= int64(x.conn.in.Buffered()) {
		_, _ = io.Copy(io.Discard, x) // it cannot block
	}
	event := Event{URL: x.url.String(), Size: x.size, Recorded: x.wire != nil}
	if x.response != nil {
		event.Status, event.Server, event.Recorded = x.response.StatusCode, archive.ServerAt(x.conn.peer), event.Recorded && !x.unwanted
	}
	if c := x.conn; c != nil {
		event.Received, event.CertificateFault, c.tap = c.received, c.certificateFault, nil
		if x.stopCancel() && x.ended && !x.response.Close && c.in.Buffered() == 0 {
			x.fetcher.idle.put(c)
		} else {
			c.close()
		}
	}
	x.cancel()
	x.turn.end(x.health)
	x.fetcher.Report(event)
	return nil
}

// discard ends an exchange of which nothing is kept.
func (x *exchange) discard() {
	x.unwanted = true
	_ = x.Close() // it cannot fail
	if x.wire != nil {
		x.wire.Close()
	}
}
