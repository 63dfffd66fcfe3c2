package fetch

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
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
	c := &connection{destination: to}
	var err error
	if to.proxied {
		c.socket, err = d.dialProxy(ctx, u)
	} else {
		c.socket, c.peer, err = d.dialAny(ctx, to.addresses)
	}
	if err == nil && u.Scheme == "https" {
		err = d.startTLS(ctx, c, u.Hostname())
	}
	if err != nil {
		return nil, unreachableError{err}
	}
	c.in = bufio.NewReaderSize(c, 4<<10)
	return c, nil
}

func (d *dialer) dialAny(ctx context.Context, addresses []netip.AddrPort) (socket net.Conn, peer netip.Addr, err error) {
	const tries = 4 // a name may have dozens of dead addresses
	for _, address := range addresses[:min(tries, len(addresses))] {
		socket, err = d.dial(ctx, address.String())
		if err == nil {
			return socket, address.Addr(), nil
		}
	}
	return nil, peer, err
}

func (d *dialer) dial(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	return d.network.DialContext(ctx, "tcp", address)
}

// startTLS accepts any certificate and notes its fault, since old and neglected
// sites are those most in need of an archive.
func (d *dialer) startTLS(ctx context.Context, c *connection, name string) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	secured := tls.Client(c.socket, &tls.Config{
		ServerName: name, NextProtos: []string{"http/1.1"}, InsecureSkipVerify: true,
		MinVersion: tls.VersionTLS10, CipherSuites: everyCipherSuite(), Renegotiation: tls.RenegotiateOnceAsClient,
	})
	if err := secured.HandshakeContext(ctx); err != nil {
		c.close()
		return fmt.Errorf("setting up TLS: %w", err)
	}
	c.raw = c.socket
	c.socket = secured
	chain := secured.ConnectionState().PeerCertificates
	options := x509.VerifyOptions{DNSName: name, Roots: d.roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		c.certificateFault = fmt.Sprintf("%.300s", err)
	}
	return nil
}

// everyCipherSuite has the weak ones too. Go still prefers the strong.
func everyCipherSuite() (ids []uint16) {
	for _, suite := range append(tls.CipherSuites(), tls.InsecureCipherSuites()...) {
		ids = append(ids, suite.ID)
	}
	return ids
}
