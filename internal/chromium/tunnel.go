package chromium

import (
	"bufio"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"io"
	"net"
	"sync"
	"time"
)

// A certificate serves for every host, since the browser is told to trust its key. The key stays in memory.
type certificate struct {
	config    *tls.Config
	keyDigest string
}

func newCertificate() (*certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Sheaf"},
		DNSNames:  []string{"sheaf.invalid"},
		NotBefore: time.Now().Add(-time.Hour),
		NotAfter:  time.Now().AddDate(1, 0, 0),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	publicKey, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return nil, err
	}
	digest := sha256.Sum256(publicKey)
	return &certificate{
		config:    &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}},
		keyDigest: base64.StdEncoding.EncodeToString(digest[:]),
	}, nil
}

// A tunnel is the inside of a CONNECT request, with any TLS taken off.
type tunnel struct {
	net.Conn
	scheme string
}

// openTunnel answers a CONNECT request. A WebSocket's tunnel may have no TLS.
func openTunnel(conn net.Conn, c *certificate) (*tunnel, error) {
	const tlsHandshake = 0x16
	if _, err := io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n"); err != nil {
		return nil, err
	}
	peeked := &peekedConn{Conn: conn, reader: bufio.NewReader(conn)}
	first, err := peeked.reader.Peek(1)
	if err != nil {
		return nil, err
	}
	if first[0] == tlsHandshake {
		return &tunnel{Conn: tls.Server(peeked, c.config), scheme: "https"}, nil
	}
	return &tunnel{Conn: peeked, scheme: "http"}, nil
}

type peekedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c *peekedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

// A tunnelListener hands tunnels to an HTTP server as new connections.
type tunnelListener struct {
	address net.Addr
	tunnels chan *tunnel
	closed  chan struct{}
	closing sync.Once
}

func newTunnelListener(address net.Addr) *tunnelListener {
	return &tunnelListener{address: address, tunnels: make(chan *tunnel), closed: make(chan struct{})}
}

func (l *tunnelListener) add(t *tunnel) {
	select {
	case l.tunnels <- t:
	case <-l.closed:
		t.Close()
	}
}

func (l *tunnelListener) Accept() (net.Conn, error) {
	select {
	case t := <-l.tunnels:
		return t, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *tunnelListener) Close() error {
	l.closing.Do(func() { close(l.closed) })
	return nil
}

func (l *tunnelListener) Addr() net.Addr { return l.address }
