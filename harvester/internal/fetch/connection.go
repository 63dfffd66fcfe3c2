package fetch

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/netip"
	"net/url"
	"os"
	"time"

	"github.com/sheaf-archive/sheaf/internal/weburl"
)

const (
	connectTimeout = 30 * time.Second
	stallTimeout   = 2 * time.Minute
	maxHeadSize    = 1 << 20
)

var errLongHead = errors.New("the response's headers are longer than 1 MiB")

// A connection counts what it receives, and can copy it to a tap.
type connection struct {
	origin string
	peer   netip.Addr
	socket net.Conn
	in     *bufio.Reader

	tap      io.Writer
	received int64 // since the request was sent
	limit    int64
}

func (f *Fetcher) connect(ctx context.Context, u *url.URL) (*connection, error) {
	addresses, err := f.addresses(ctx, u)
	if err != nil {
		return nil, err
	}
	for _, address := range addresses {
		var socket net.Conn
		if socket, err = f.dial(ctx, u, address); err == nil {
			c := &connection{origin: weburl.Origin(u), peer: address.Addr(), socket: socket}
			c.in = bufio.NewReaderSize(c, 32<<10)
			return c, nil
		}
	}
	return nil, err
}

func (f *Fetcher) dial(ctx context.Context, u *url.URL, address netip.AddrPort) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	socket, err := f.Network.DialContext(ctx, "tcp", address.String())
	if err != nil || u.Scheme != "https" {
		return socket, err
	}
	config := &tls.Config{}
	if f.TLS != nil {
		config = f.TLS.Clone()
	}
	config.ServerName, config.NextProtos = u.Hostname(), []string{"http/1.1"}
	secured := tls.Client(socket, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			err = Permanent(err)
		}
		return nil, err
	}
	return secured, nil
}

func (c *connection) close() { _ = c.socket.Close() }

func (c *connection) send(request []byte, tap io.Writer) error {
	c.tap, c.received, c.limit = tap, 0, maxHeadSize
	if err := c.socket.SetWriteDeadline(time.Now().Add(stallTimeout)); err != nil {
		return err
	}
	_, err := c.socket.Write(request)
	return err
}

func (c *connection) headEnded() { c.limit = math.MaxInt64 }

// consumed is how much of what was received has been parsed.
func (c *connection) consumed() int64 { return c.received - int64(c.in.Buffered()) }

func (c *connection) Read(p []byte) (int, error) {
	if c.received > c.limit {
		return 0, errLongHead
	}
	_ = c.socket.SetReadDeadline(time.Now().Add(stallTimeout)) // it fails only when closed, and Read says how
	n, err := c.socket.Read(p)
	if c.received += int64(n); c.tap != nil {
		if _, err := c.tap.Write(p[:n]); err != nil {
			return n, Permanent(err)
		}
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = fmt.Errorf("the server sent nothing for %s", stallTimeout)
	}
	return n, err
}
