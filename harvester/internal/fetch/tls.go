package fetch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
)

// secure sets up TLS on c, or on another connection in its place.
func (d *dialer) secure(ctx context.Context, u *url.URL, c *connection) (*connection, error) {
	err := d.startTLS(ctx, c, u.Hostname(), tls.VersionTLS13)
	if err == nil {
		return c, nil
	}
	if failure, ok := errors.AsType[*net.OpError](err); !ok || failure.Op != "remote error" {
		return nil, err
	}
	// A server may choose TLS 1.3, and then find that its key is too short for that.
	older, olderErr := d.open(ctx, u, c.destination)
	if olderErr != nil || d.startTLS(ctx, older, u.Hostname(), tls.VersionTLS12) != nil {
		return nil, err
	}
	return older, nil
}

// startTLS accepts any certificate and any age of TLS, and notes the fault, since old
// and neglected sites are those most in need of an archive. A connection with a
// fault carries no secrets.
func (d *dialer) startTLS(ctx context.Context, c *connection, name string, maxVersion uint16) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	recorder := &handshakeRecorder{Conn: c.socket}
	secured := tls.Client(recorder, &tls.Config{
		ServerName: name, NextProtos: []string{"http/1.1"}, InsecureSkipVerify: true,
		MinVersion: tls.VersionTLS10, MaxVersion: maxVersion, CipherSuites: everyCipherSuite(), Renegotiation: tls.RenegotiateOnceAsClient,
	})
	if err := secured.HandshakeContext(ctx); err != nil {
		c.close()
		return fmt.Errorf("setting up TLS: %w", err)
	}
	c.raw = c.socket
	c.socket = secured
	c.certificateFault = d.faultOf(secured.ConnectionState(), name, recorder.stop())
	return nil
}

// faultOf returns why a server may not be the one that was named, or "".
func (d *dialer) faultOf(state tls.ConnectionState, name string, handshake []byte) string {
	var faults []string
	chain := state.PeerCertificates
	options := x509.VerifyOptions{DNSName: name, Roots: d.roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		faults = append(faults, fmt.Sprintf("%.300s", err))
	}
	if weaknesses := weaknessesOf(state, handshake); len(weaknesses) > 0 {
		faults = append(faults, "it came over obsolete TLS ("+strings.Join(weaknesses, ", ")+")")
	}
	return strings.Join(faults, "; ")
}

// everyCipherSuite has the weak ones too. Go still prefers the strong.
func everyCipherSuite() (ids []uint16) {
	for _, suite := range append(tls.CipherSuites(), tls.InsecureCipherSuites()...) {
		ids = append(ids, suite.ID)
	}
	return ids
}
