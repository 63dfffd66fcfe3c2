package fetch

import (
	"bufio"
	"context"
	"crypto/x509"
	"errors"
	"net"
	"net/url"
	"time"
)

const connectTimeout = 30 * time.Second

// ErrUnreachable marks a failure to find a server or to connect to it, which
// says nothing about the URL.
var ErrUnreachable = errors.New("the server cannot be reached")

type unreachableError struct{ error }

func (e unreachableError) Unwrap() []error { return []error{e.error, ErrUnreachable} }

// A dialer opens connections, directly or through a proxy.
type dialer struct {
	network   Network
	roots     *x509.CertPool
	proxy     *url.URL
	userAgent string
}

func (d *dialer) connect(ctx context.Context, u *url.URL, to destination) (*connection, error) {
	c, err := d.open(ctx, u, to)
	if err == nil && u.Scheme == "https" {
		c, err = d.secure(ctx, u, c)
	}
	if err != nil {
		return nil, unreachableError{err}
	}
	c.in = bufio.NewReaderSize(c, 4<<10)
	return c, nil
}

// open returns a connection that has no TLS yet.
func (d *dialer) open(ctx context.Context, u *url.URL, to destination) (c *connection, err error) {
	c = &connection{destination: to}
	if to.proxied {
		c.socket, err = d.dialProxy(ctx, u)
	} else {
		c.socket, c.peer, err = d.dialAny(ctx, to.addresses)
	}
	return c, err
}

func (d *dialer) dial(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	return d.network.DialContext(ctx, "tcp", address)
}
