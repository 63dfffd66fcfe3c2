package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/sheaf-archive/sheaf/internal/archive/crawllog"
	"github.com/sheaf-archive/sheaf/internal/store/spool"
	"github.com/sheaf-archive/sheaf/internal/wait"
	"github.com/sheaf-archive/sheaf/internal/web/httpmsg"
)

// An exchange is one request and its response, whose Body it is. It holds a request
// slot until it is closed.
type exchange struct {
	fetcher *Fetcher
	slot    *slot
	conn    *connection
	// ctx ends at the time limit of the exchange.
	ctx        context.Context
	cancel     context.CancelFunc
	stopCancel func() bool
	// announceEnd tells any Watcher.
	announceEnd func()

	// began is after the wait for a slot, and before connecting.
	began    time.Time
	request  Request
	sent     []byte   // the request as it was sent, with its secrets redacted
	secrets  []string // the names of those fields
	response *http.Response
	body     *httpmsg.Body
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

// send returns once the head of the response has been read.
func (f *Fetcher) send(ctx context.Context, req Request, use use) (*exchange, error) {
	if err := req.check(); err != nil {
		return nil, err
	}
	d, err := f.resolver.resolve(ctx, req.URL)
	if err != nil {
		return nil, err
	}
	slot, err := f.pacer.acquire(ctx, req.URL, d.server)
	if err != nil {
		return nil, err
	}
	x := &exchange{fetcher: f, slot: slot, request: req, began: time.Now(), announceEnd: announceStart(ctx)}
	if use == recorded {
		x.wire = f.Spools.New()
	}
	if use != streamed && f.MaxTime > 0 {
		x.ctx, x.cancel = context.WithTimeoutCause(ctx, f.MaxTime, limitError{ErrTooSlow, f.MaxTime.String(), "--max-fetch-time"})
	} else {
		x.ctx, x.cancel = context.WithCancel(ctx)
	}
	liftPageTime := x.limitToPageTime()
	if err := x.start(d); err != nil {
		x.health.failed = suggestsOverload(req.URL, err)
		x.health.overloaded = x.health.failed
		err = x.explain(err)
		x.discard()
		return nil, err
	}
	if x.response.ContentLength >= 0 {
		liftPageTime()
	}
	return x, nil
}

// limitToPageTime has the exchange end after Request.PageTime, unless lift is called.
func (x *exchange) limitToPageTime() (lift func()) {
	limit := x.request.PageTime
	if limit == 0 {
		return func() {}
	}
	ctx, cut := context.WithCancelCause(x.ctx)
	x.ctx = ctx
	timer := time.AfterFunc(limit, func() { cut(limitError{ErrTooSlow, limit.String(), "--max-page-time"}) })
	context.AfterFunc(ctx, func() { timer.Stop() })
	return func() { timer.Stop() }
}

// suggestsOverload is false for a refused HTTPS connection, since many healthy servers have no HTTPS.
func suggestsOverload(u *url.URL, err error) bool {
	if u.Scheme != "https" || !errors.Is(err, ErrUnreachable) {
		return true
	}
	netErr, isNetErr := errors.AsType[net.Error](err)
	return isNetErr && netErr.Timeout()
}

// start sends the request on an idle connection or a new one. A server may close an
// idle connection at any time, so a request that cannot be resent always gets a new one.
func (x *exchange) start(d destination) (err error) {
	x.conn = x.fetcher.idle.take(d)
	if x.conn != nil && x.request.mayRetry() {
		err = x.roundTrip()
		hasStrayBytes := errors.Is(err, errStrayBytes)
		isStale := hasStrayBytes || err != nil && x.conn.received == 0
		if !isStale || x.ctx.Err() != nil {
			return err
		}
		x.stopCancel()
		if hasStrayBytes {
			x.forgetStrayBytes()
		}
	}
	if x.conn != nil {
		x.conn.close()
	}
	x.conn, err = x.fetcher.dialer.connect(x.ctx, x.request.URL, d)
	if err != nil {
		return err
	}
	return x.roundTrip()
}

// forgetStrayBytes keeps them out of the record. Their server's connections are no
// longer reused, or each request to it might be sent twice.
func (x *exchange) forgetStrayBytes() {
	x.fetcher.idle.avoid(x.conn.reuseKey)
	if x.wire != nil {
		x.wire.Close()
		x.wire = x.fetcher.Spools.New()
	}
}

// explain prefers the reason for which the connection was closed on this side.
func (x *exchange) explain(err error) error {
	if x.ctx.Err() != nil && !errors.Is(err, ErrUnreachable) {
		return Permanent(context.Cause(x.ctx))
	}
	return err
}

// encode returns the request's bytes, and keeps a redacted copy for the archive.
func (x *exchange) encode(req *http.Request) ([]byte, error) {
	x.secrets = x.fetcher.credentials.addTo(req.Header, x.request, x.conn)
	req.Header.Set("User-Agent", x.fetcher.UserAgent)
	// Within one machine, compressing a reply that is not kept only costs time.
	if req.Header.Get("Accept-Encoding") == "" || x.wire == nil && x.conn.peer.IsLoopback() {
		req.Header.Set("Accept-Encoding", "identity")
	}
	write := req.Write
	if x.conn.proxied && req.URL.Scheme == "http" {
		write = req.WriteProxy
	}
	var encoded bytes.Buffer
	if err := write(&encoded); err != nil {
		return nil, Permanent(err)
	}
	x.sent = encoded.Bytes()
	if x.secrets != nil {
		head := x.sent[:len(x.sent)-len(x.request.Body)]
		x.sent = append(httpmsg.Redact(head, x.secrets, Blank), x.request.Body...)
	}
	return encoded.Bytes(), nil
}

// roundTrip sends the request and reads the head of the response.
func (x *exchange) roundTrip() error {
	x.stopCancel = context.AfterFunc(x.ctx, x.conn.close)
	req := x.request.toHTTP()
	encoded, err := x.encode(req)
	if err != nil {
		return err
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
	start := time.Now()
	if err := x.conn.send(encoded, tap); err != nil {
		return err
	}
	err = x.readHead(req)
	x.health.responseTime = time.Since(start)
	return err
}

// readFinalHead passes over interim responses.
func (x *exchange) readFinalHead() (httpmsg.Head, error) {
	for {
		x.headStart = x.conn.consumed()
		head, err := httpmsg.ReadHead(x.conn.in)
		beginsOddly := x.conn.received > 0 && head.Oddities.Has(httpmsg.NoStatusLine|httpmsg.LeadingJunk)
		switch {
		case IsPermanent(err):
			return head, err
		case beginsOddly && x.conn.isReused && x.headStart == 0:
			return head, errStrayBytes
		case err != nil:
			return head, fmt.Errorf("no complete response arrived: %w", err)
		case head.Status == http.StatusProxyAuthRequired && x.conn.proxied:
			return head, proxyRefusal(head.Status)
		case !head.IsInterim():
			return head, nil
		}
	}
}

func (x *exchange) readHead(req *http.Request) error {
	head, err := x.readFinalHead()
	if err != nil {
		return err
	}
	x.conn.headEnded()
	x.bodyStart = x.conn.consumed()
	x.body = httpmsg.NewBody(x.conn.in, head, req.Method)
	x.ended = x.body.Ended() // as it is after HEAD, whatever Content-Length says
	x.response = &http.Response{
		Status:        strings.TrimSpace(strconv.Itoa(head.Status) + " " + head.Reason),
		StatusCode:    head.Status,
		Header:        head.Header,
		ContentLength: x.body.Length,
		Body:          x,
		Request:       req,
	}
	if !x.request.IsAnonymous { // or a new session would replace the operator's
		x.fetcher.credentials.cookies.receive(x.request.URL, parseSetCookies(head.Header))
	}
	x.health.failed = wait.Transient(x.response.StatusCode)
	x.health.overloaded = wait.Busy(x.response.StatusCode)
	pause, _ := wait.RetryAfter(x.response)
	x.health.retryAfter = min(pause, Patience)
	return nil
}

func (x *exchange) Read(p []byte) (int, error) {
	if x.body.HasUnknownEnd() {
		x.conn.endsAfter = unknownEndTimeout
	}
	n, err := x.body.Read(p)
	x.size += int64(n)
	x.ended = errors.Is(err, io.EOF)
	if err != nil && !x.ended {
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
	x.drainBuffered()
	event := x.event()
	if x.conn != nil {
		x.releaseConnection()
	}
	x.cancel()
	x.slot.end(x.health)
	x.announceEnd()
	x.fetcher.Report(event)
	return nil
}

// drainBuffered reads the rest of an unwanted body if it has arrived already, so
// that the connection can be reused.
func (x *exchange) drainBuffered() {
	if x.response == nil || x.ended {
		return
	}
	if rest := x.response.ContentLength - x.size; rest > 0 && rest <= int64(x.conn.in.Buffered()) {
		_, _ = io.Copy(io.Discard, x) // it cannot block
	}
}

func (x *exchange) event() Event {
	event := Event{URL: x.request.URL.String(), Size: x.size, Recorded: x.wire != nil}
	if x.response != nil {
		event.Status = x.response.StatusCode
		event.Server = crawllog.ServerAt(x.conn.peer)
		event.Recorded = x.wire != nil && !x.unwanted
	}
	if x.conn != nil {
		event.Received = x.conn.received
		event.CertificateFault = x.conn.certificateFault
	}
	return event
}

func (x *exchange) releaseConnection() {
	x.conn.tap = nil
	isOpen := x.stopCancel()
	if isOpen && x.ended && x.body.AllowsReuse() && x.conn.in.Buffered() == 0 {
		x.fetcher.idle.put(x.conn)
	} else {
		x.conn.close()
	}
}

// discard ends an exchange of which nothing is kept.
func (x *exchange) discard() {
	x.unwanted = true
	_ = x.Close() // it cannot fail
	if x.wire != nil {
		x.wire.Close()
	}
}
