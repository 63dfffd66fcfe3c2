package fetch

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"

	"github.com/sheaf-archive/sheaf/internal/spool"
	"github.com/sheaf-archive/sheaf/internal/weburl"
)

// An exchange is one request and its response, whose Body it is. It has its
// host's turn until it is closed.
type exchange struct {
	fetcher    *Fetcher
	host       *host
	conn       *connection
	stopCancel func() bool

	url      *url.URL
	request  []byte
	response *http.Response
	body     io.Reader
	ended    bool
	closed   bool

	// wire has all that was received, if the exchange is recorded. The response
	// begins after any interim ones.
	wire                 *spool.Spool
	headStart, bodyStart int64
}

func (f *Fetcher) send(ctx context.Context, u *url.URL, header http.Header, record bool) (*exchange, error) {
	h, err := f.awaitTurn(ctx, u.Hostname())
	if err != nil {
		return nil, err
	}
	x := &exchange{fetcher: f, host: h, url: u}
	if record {
		x.wire = f.Spools.New()
	}
	if x.conn = h.takeIdle(weburl.Origin(u)); x.conn != nil {
		// A server may close an idle connection at any time, which is no failure.
		if err = x.begin(ctx, header); err != nil && x.conn.received == 0 {
			x.stopCancel()
			x.conn.close()
			x.conn = nil
		}
	}
	if x.conn == nil {
		if x.conn, err = f.connect(ctx, u); err == nil {
			err = x.begin(ctx, header)
		}
	}
	if err != nil {
		x.discard()
		return nil, err
	}
	return x, nil
}

// begin sends the request and reads the head of the response.
func (x *exchange) begin(ctx context.Context, header http.Header) error {
	x.stopCancel = context.AfterFunc(ctx, x.conn.close)
	req := &http.Request{Method: http.MethodGet, URL: x.url, Host: x.url.Host, Header: http.Header{"Accept": {"*/*"}}}
	maps.Copy(req.Header, header)
	req.Header.Set("User-Agent", x.fetcher.UserAgent)
	// Within one machine, compression only costs time.
	if req.Header.Get("Accept-Encoding") == "" || x.conn.peer.IsLoopback() {
		req.Header.Set("Accept-Encoding", "identity")
	}
	var request bytes.Buffer
	if err := req.Write(&request); err != nil {
		return Permanent(err)
	}
	x.request = request.Bytes()
	var tap io.Writer
	if x.wire != nil {
		tap = x.wire
	}
	if err := x.conn.send(x.request, tap); err != nil {
		return err
	}
	for {
		x.headStart = x.conn.consumed()
		response, err := http.ReadResponse(x.conn.in, req) //nolint:bodyclose // Close decides about the connection
		if err != nil {
			return err
		}
		if response.StatusCode >= http.StatusOK {
			x.conn.headEnded()
			x.response, x.body, x.bodyStart = response, response.Body, x.conn.consumed()
			x.ended, response.Body = response.Body == http.NoBody, x
			return nil
		}
	}
}

func (x *exchange) Read(p []byte) (int, error) {
	n, err := x.body.Read(p)
	x.ended = errors.Is(err, io.EOF)
	return n, err
}

// Close keeps the connection only if the response was read exactly to its end.
func (x *exchange) Close() error {
	if x.closed {
		return nil
	}
	x.closed = true
	event := Event{URL: x.url.String(), Recorded: x.wire != nil}
	if x.response != nil {
		event.Status = x.response.StatusCode
	}
	if c := x.conn; c != nil {
		event.Received, c.tap = c.received, nil
		if x.stopCancel() && x.ended && !x.response.Close && c.in.Buffered() == 0 {
			x.host.idle = c
		} else {
			c.close()
		}
	}
	x.host.endTurn(x.fetcher.Delay)
	x.fetcher.Report(event)
	return nil
}

// discard ends an exchange of which nothing is kept.
func (x *exchange) discard() {
	_ = x.Close() // it cannot fail
	if x.wire != nil {
		x.wire.Close()
	}
}
